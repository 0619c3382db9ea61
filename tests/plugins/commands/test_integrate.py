"""`boundline integrate`: what it shows, writes, refuses and takes out again."""

import codecs
import functools
import json
import shutil
import sys
import tomllib
from pathlib import Path

import faults
import pexpect
import pytest
from support import error, snapshot

from boundline_plugins.commands.integrate import entries, hosts

FILES = {
    "claude": ".mcp.json",
    "codex": ".codex/config.toml",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/mcp.json",
    "vscode": ".vscode/mcp.json",
}
HOOKS, LOCAL = ".claude/settings.json", ".claude/settings.local.json"
CODEX_HOOKS, CURSOR_HOOKS = ".codex/hooks.json", ".cursor/hooks.json"
VSCODE_HOOKS = ".github/hooks/boundline.json"
LINE = "boundline integrate claude --hook --retries 3 || exit 1"
OTHER = '{\n\t"mcpServers": {\n\t\t"docs": {"command": "dócs"}\n\t}\n}\n'
COMMENTED = """\
// Shared with the team.
{
    "inputs": [],
    "servers": {
        /* Asks for a key. */
        "docs": {"url": "https://example.org/mcp"}, // not for CI
    },
}
"""
TOML = """\
# Ours.
model = "o3"  # quick

[mcp_servers.docs]
command = "docs"

# For CI.
[profiles.ci]
model = "o4"
"""
OWN_HOOK = {"hooks": [{"type": "command", "command": "say done"}]}
SETTINGS = json.dumps({"permissions": {"allow": ["Bash(ls)"]}, "hooks": {"Stop": [OWN_HOOK]}}, indent=2)
GEMINI = "// Ours.\n" + json.dumps(
    {"hooks": {"AfterAgent": [OWN_HOOK]}, "mcpServers": {"docs": {}}}, indent=2
)
LIVED_IN = {
    "claude": {".mcp.json": OTHER, HOOKS: SETTINGS},
    "codex": {FILES["codex"]: TOML, CODEX_HOOKS: json.dumps({"hooks": {"Stop": [OWN_HOOK]}})},
    "gemini": {FILES["gemini"]: GEMINI},
    "cursor": {
        FILES["cursor"]: OTHER,
        CURSOR_HOOKS: json.dumps({"version": 1, "hooks": {"stop": [{"command": "say done"}]}}, indent=2),
    },
    "vscode": {FILES["vscode"]: COMMENTED, ".github/workflows/ci.yml": "on: push\n"},
}


def integrate(project, host, *flags):
    return project.boundline("integrate", host, "--portable", "--yes", "--json", *flags)


def hook_lines(project, name=HOOKS):
    hooks = json.loads(project.read(name))["hooks"]
    return {event: [hook["command"] for group in hooks[event] for hook in group["hooks"]] for event in hooks}


def test_each_host_gets_the_server_in_its_own_format(project):
    assert [integrate(project, host).json["applied"] for host in FILES] == [True] * 5
    plain = {"type": "stdio", "command": "boundline", "args": ["mcp"]}
    placed = {**plain, "args": ["mcp", "--workspace", "${workspaceFolder}"]}
    assert json.loads(project.read(FILES["claude"])) == {"mcpServers": {"boundline": plain}}
    assert json.loads(project.read(FILES["cursor"])) == {"mcpServers": {"boundline": placed}}
    assert json.loads(project.read(FILES["vscode"])) == {"servers": {"boundline": placed}}
    codex = tomllib.loads(project.read(FILES["codex"]))
    assert {"VIRTUAL_ENV", "JAVA_HOME"} < set(codex["mcp_servers"]["boundline"].pop("env_vars"))
    assert codex == {
        "mcp_servers": {"boundline": {"command": "boundline", "args": ["mcp"], "tool_timeout_sec": 3600}}
    }
    gemini = json.loads(project.read(FILES["gemini"]))["mcpServers"]
    assert gemini == {"boundline": {"command": "boundline", "args": ["mcp"], "timeout": 3_600_000}}


def test_each_host_gets_the_hooks_in_its_own_format(project):
    def hook(host, timeout, **fields):
        return [{"type": "command", "command": LINE.replace("claude", host), "timeout": timeout, **fields}]

    for host in FILES:
        integrate(project, host)
    for host, name in ("claude", HOOKS), ("codex", CODEX_HOOKS):
        assert json.loads(project.read(name)) == {
            "hooks": {"UserPromptSubmit": [{"hooks": hook(host, 60)}], "Stop": [{"hooks": hook(host, 3600)}]}
        }
    assert json.loads(project.read(FILES["gemini"]))["hooks"] == {
        "BeforeAgent": [{"hooks": hook("gemini", 60_000)}],
        "AfterAgent": [{"hooks": hook("gemini", 3_600_000)}],
    }
    assert json.loads(project.read(CURSOR_HOOKS)) == {
        "version": 1,
        "hooks": {"beforeSubmitPrompt": hook("cursor", 60), "stop": hook("cursor", 3600, loop_limit=None)},
    }
    assert json.loads(project.read(VSCODE_HOOKS)) == {
        "hooks": {"UserPromptSubmit": hook("vscode", 60), "Stop": hook("vscode", 3600)}
    }


def test_an_editor_starts_a_program_in_the_project_by_a_relative_path():
    line = entries.hook_line(hosts.CURSOR, ["${workspaceFolder}/my env/bin/boundline"], 3)
    assert line.startswith("'./my env/bin/boundline' integrate cursor --hook")


@pytest.mark.parametrize("folder", [".github", ".github/hooks"])
def test_removal_keeps_a_folder_that_was_there_and_empty(project, folder):
    (project.root / folder).mkdir(parents=True)
    before = snapshot(project.root)
    integrate(project, "vscode")
    integrate(project, "vscode", "--remove")
    assert (project.root / folder).is_dir()
    assert snapshot(project.root) == before


def test_with_no_terminal_it_shows_the_diff_and_names_the_command_that_writes_it(project):
    shown = project.boundline("integrate", "claude", "--retries", "1", stdin="y\n")
    assert (shown.exit_code, snapshot(project.root)) == (3, {})
    assert "+++ b/.mcp.json" in shown.stdout and f"+++ b/{HOOKS}" in shown.stdout
    assert shown.stdout.endswith("Next: boundline integrate claude --retries=1 --yes\n")

    answer = project.boundline("integrate", "claude", "--retries", "1", "--json").json
    assert (answer["applied"], [file["action"] for file in answer["files"]]) == (False, ["create"] * 2)
    assert project.boundline(*answer["next_command"].split()[1:]).exit_code == 0
    assert "--retries 1 " in hook_lines(project)["Stop"][0]


def on_a_terminal(project):
    words = ["-m", "boundline_core", "integrate", "cursor"]
    return pexpect.spawn(sys.executable, words, cwd=project.root, env=project.env, encoding="utf-8")


def asked(project, answer, meanwhile=None):
    """The exit status, when a person at a terminal gives this answer to the diff."""
    with on_a_terminal(project) as terminal:
        terminal.expect_exact("Write this?")
        assert '"boundline": {' in terminal.before
        project.write(meanwhile or {})
        terminal.sendline(answer)
        terminal.read()
        return terminal.wait()


def test_the_terminal_of_a_ci_job_is_not_asked(project):
    project.env["CI"] = "true"
    with on_a_terminal(project) as terminal:
        assert terminal.expect(["Write this", "Nothing was changed"]) == 1


def test_a_terminal_is_asked_and_an_edit_made_meanwhile_is_not_overwritten(project):
    assert (asked(project, ""), snapshot(project.root)) == (3, {})
    assert (asked(project, "y", {FILES["cursor"]: OTHER}), project.read(FILES["cursor"])) == (2, OTHER)
    assert asked(project, "y") == 0
    assert list(json.loads(project.read(FILES["cursor"]))["mcpServers"]) == ["docs", "boundline"]


@pytest.mark.parametrize("host", FILES)
@pytest.mark.parametrize("saved", ["absent", "plain", "on Windows"])
def test_a_second_run_changes_nothing_and_removal_restores_every_byte(project, host, saved):
    files = {} if saved == "absent" else {name: text.encode() for name, text in LIVED_IN[host].items()}
    if saved == "on Windows":
        files = {name: codecs.BOM_UTF8 + text.replace(b"\n", b"\r\n") for name, text in files.items()}
    project.write(files)
    for name in files:
        (project.root / name).chmod(0o640)
    before = snapshot(project.root)

    assert integrate(project, host).json["applied"]
    after = snapshot(project.root)
    for name, old in files.items():
        mode, new = after[name]
        rest = iter(new)
        assert mode == before[name][0] and all(byte in rest for byte in old)
        assert new.count(b"\r\n") == (new.count(b"\n") if saved == "on Windows" else 0)
    assert (integrate(project, host).json["files"], snapshot(project.root)) == ([], after)
    assert integrate(project, host, "--remove").json["applied"]
    assert snapshot(project.root) == before
    assert (integrate(project, host, "--remove").json["files"], snapshot(project.root)) == ([], before)


@pytest.mark.parametrize(
    ("host", "name", "text"),
    [
        ("claude", HOOKS, '{"hooks": {"Stop": []}}'),
        ("claude", ".mcp.json", "{}"),
        ("cursor", FILES["cursor"], '{\n  "mcpServers": {}\n}\n'),
        ("cursor", CURSOR_HOOKS, '{"version": 1}'),
        ("cursor", CURSOR_HOOKS, '{"hooks": {"stop": [{"command": "say done"}]}}'),
        ("gemini", FILES["gemini"], '{"hooks": {}, "mcpServers": {}}'),
        ("vscode", FILES["vscode"], ""),
        ("vscode", FILES["vscode"], "// Nothing yet."),
        ("codex", FILES["codex"], 'model = "o3"'),
        ("codex", FILES["codex"], 'mcp_servers = { docs = { command = "docs" } }\n'),
        ("codex", FILES["codex"], 'mcp_servers.docs.command = "docs"\n'),
    ],
)
def test_removal_restores_what_was_empty_or_unusual(project, host, name, text):
    project.write({name: text})
    assert integrate(project, host).json["applied"] and "boundline" in project.read(name)
    integrate(project, host, "--remove")
    assert project.read(name) == text


def test_removal_keeps_what_was_added_since(project):
    for host in ("claude", "codex"):
        integrate(project, host)
    settings, servers = json.loads(project.read(HOOKS)), json.loads(project.read(".mcp.json"))
    settings["hooks"]["Stop"][0]["hooks"] += OWN_HOOK["hooks"]
    servers["mcpServers"]["docs"] = {"command": "docs"}
    later = '# For CI.\n[profiles.ci]\nmodel = "o4"\n'
    codex = project.read(FILES["codex"]) + later
    project.write({HOOKS: json.dumps(settings), ".mcp.json": json.dumps(servers), FILES["codex"]: codex})
    for host in ("claude", "codex"):
        integrate(project, host, "--remove")
    assert json.loads(project.read(HOOKS)) == {"hooks": {"Stop": [OWN_HOOK]}}
    assert json.loads(project.read(".mcp.json")) == {"mcpServers": {"docs": {"command": "docs"}}}
    assert project.read(FILES["codex"]) == later


@pytest.mark.parametrize(
    ("host", "name", "content", "cause"),
    [
        ("claude", HOOKS, '{\n"hooks": {', "not valid JSON at line 2"),
        ("claude", HOOKS, "// Ours.\n{}", "line 1 has a comment"),
        ("claude", HOOKS, '{"hooks": {"Stop": {}}}', "'Stop' is not a list"),
        ("claude", ".mcp.json", '{"mcpServers": {},}', "a trailing comma"),
        ("codex", CODEX_HOOKS, "// Ours.\n{}", "line 1 has a comment"),
        ("gemini", FILES["gemini"], '{"hooks": []}', "'hooks' is not a table"),
        ("cursor", FILES["cursor"], "[]", "does not hold a JSON object"),
        ("cursor", FILES["cursor"], '{"mcpServers": {}, "mcpServers": {}}', "twice"),
        ("vscode", FILES["vscode"], "{}".encode("utf-16"), "not UTF-8"),
        ("vscode", FILES["vscode"], "[" * 5000 + "]" * 5000, "nested too deeply"),
        ("codex", FILES["codex"], "[mcp_servers\n", "not valid TOML"),
        ("codex", FILES["codex"], "[[mcp_servers]]\n", "is not a table"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_does_not_parse_stops_every_write(project, host, name, content, cause):
    project.write({name: content})
    before, result = snapshot(project.root), integrate(project, host)
    assert (error(result), snapshot(project.root)) == ((2, "host_settings_invalid"), before)
    assert name in result.json["error"]["message"] and cause in result.json["error"]["message"]


def test_removal_stops_at_a_file_that_does_not_parse(project):
    integrate(project, "claude")
    project.write({HOOKS: project.read(HOOKS) + "}"})
    before = snapshot(project.root)
    assert error(integrate(project, "claude", "--remove")) == (2, "host_settings_invalid")
    assert snapshot(project.root) == before


def test_if_the_second_file_cannot_be_written_the_first_is_put_back(project):
    project.write({".mcp.json": OTHER})
    before = snapshot(project.root)
    refuse = functools.partial(faults.refuse_to_replace, "settings.json")
    result = project.boundline("integrate", "claude", "--yes", "--json", prepare=refuse)
    assert (error(result), snapshot(project.root)) == ((2, "file_unwritable"), before)


def test_a_link_stays_a_link_and_the_diff_shows_no_key(project):
    key = "ghp_" + "k3J9xQ2mV7bN4cL8zR1tY6wH5sD0fG3aP9eU"
    text = json.dumps({"mcpServers": {"hub": {"env": {"TOKEN": key}}}})
    project.write({"shared.json": text})
    (link := project.root / ".mcp.json").symlink_to("shared.json")
    shown = project.boundline("integrate", "claude", "--yes").stdout
    assert link.is_symlink() and "boundline" in project.read("shared.json")
    assert "Through a link" in shown and "TOKEN" in shown and key not in shown
    integrate(project, "claude", "--remove")
    assert link.is_symlink() and project.read("shared.json") == text


def test_another_run_moves_and_updates_what_it_wrote_but_keeps_the_users_fields(project):
    entry = {"command": "/old/bin/boundline", "args": ["mcp"], "env": {"A": "1"}}
    project.write({".mcp.json": json.dumps({"mcpServers": {"boundline": entry}})})
    integrate(project, "claude", "--retries=5")
    assert json.loads(project.read(".mcp.json"))["mcpServers"]["boundline"] == entry | {
        "command": "boundline"
    }
    integrate(project, "claude")
    assert hook_lines(project)["Stop"] == [LINE]
    integrate(project, "claude", "--local")
    assert hook_lines(project, LOCAL)["Stop"] == [LINE] and not (project.root / HOOKS).exists()
    integrate(project, "claude", "--remove")
    assert not (project.root / ".claude").exists()


def test_a_server_of_the_users_own_making_is_left_alone(project):
    text = '[mcp_servers.boundline]\ncommand = "uvx"\nargs = ["boundline", "mcp"]\n'
    project.write({FILES["codex"]: text})
    for flags in ([], ["--remove"]):
        assert "of your own making" in integrate(project, "codex", *flags).json["notes"][0]
        assert project.read(FILES["codex"]) == text


def test_the_command_is_a_path_unless_it_is_found_with_no_environment_activated(project):
    def command():
        notes = project.boundline("integrate", "claude", "--yes", "--json").json["notes"]
        program = json.loads(project.read(".mcp.json"))["mcpServers"]["boundline"]["command"]
        return program, any("a path on this machine" in note for note in notes)

    script = Path(sys.executable).with_name("boundline")
    (folder := project.home / "bin").mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    project.env["PATH"] = str(folder)
    assert command() == (str(script), True)
    (folder / "boundline").symlink_to(script)
    assert command() == ("boundline", False)


def test_it_says_what_would_keep_the_hook_from_working(project):
    project.write({HOOKS: '{"disableAllHooks": true}'})
    notes = " ".join(integrate(project, "claude").json["notes"])
    assert "disableAllHooks" in notes and "No check is known" in notes
    shutil.rmtree(project.root / ".git")
    assert "git init" in integrate(project, "claude").json["notes"][-1]


@pytest.mark.parametrize(
    ("host", "text"),
    [("codex", "[features]\nhooks = false\n"), ("gemini", '{"hooksConfig": {"enabled": false}}')],
)
def test_it_says_that_a_hosts_hooks_are_off(project, host, text):
    project.write({FILES[host]: text})
    assert "the Stop hook will not run" in " ".join(integrate(project, host).json["notes"])


@pytest.mark.parametrize("words", [["emacs"], ["codex", "--local"], ["claude", "--retries=8"]])
def test_bad_usage_writes_nothing(project, words):
    assert (error(integrate(project, *words)), snapshot(project.root)) == ((2, "usage"), {})


def test_arguments_that_the_user_gave_the_server_stay(project):
    entry = {"command": "/moved/boundline", "args": ["mcp", "--worker", "codex"]}
    project.write(
        {".mcp.json": json.dumps({"mcpServers": {"boundline": entry}}), LOCAL: '{"disableAllHooks": true}'}
    )
    result = project.boundline("integrate", "claude", "--portable", "--yes")
    assert json.loads(project.read(".mcp.json"))["mcpServers"]["boundline"] == entry | {
        "command": "boundline"
    }
    assert f"{LOCAL} sets disableAllHooks" in result.stdout


def test_an_earlier_entry_for_codex_gains_the_variables_of_the_checks_and_keeps_its_own(project):
    entry = '[mcp_servers.boundline]\ncommand = "boundline"\nargs = ["mcp"]\nenv_vars = ["MINE"]\n'
    project.write({FILES["codex"]: entry, ".boundline/config.toml": 'checks = ["pytest $SUITE"]'})
    integrate(project, "codex")
    names = tomllib.loads(project.read(FILES["codex"]))["mcp_servers"]["boundline"]["env_vars"]
    assert (names[0], names[-1]) == ("MINE", "SUITE")
