"""The files that people write, saved as their editors save them: read alike, or refused with the cause."""

import json

import pytest
from packs import left_out, pack, plan, went_in

from boundline_core.api import BoundlineError, Plan
from boundline_core.checkout.listing import GitListing, PlainListing
from boundline_core.configuration import config
from boundline_core.layout import Layout, personal_config
from boundline_core.records import convert
from boundline_plugins._shared.guardians.rule_files import read_rules
from boundline_plugins.providers import replay
from boundline_plugins.review.judge.rubrics import read_rubrics

pytestmark = pytest.mark.usefixtures("own_home")

HARMLESS = {
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "mixed endings": lambda text: text.replace("\n", "\r\n", 2).encode(),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "spaces and blank lines": lambda text: f"\n{text}\n".replace("\n", " \n\t\n").encode(),
}
REFUSED = {
    "utf-16": (lambda text: text.encode("utf-16"), "not UTF-8"),
    "cp1252": (lambda text: text.encode("cp1252"), "not UTF-8"),
    "curly quotes": (lambda text: text.replace('"Café"', "“Café”").encode(), "line 2"),
    "code fence": (lambda text: f"```\n{text}```\n".encode(), "line 1"),
}
WAIVER = '[[waivers]]\nreason = "Café"\nfinding = "rules:3f9c01ab"\nby = "Zoë"\nexpires = 2030-01-31\n'


def in_force(root, **flags):
    return config.resolve(Layout(root), config.read_rules(Layout(root)), flags)


def guardian_files(root):
    return config.read_rules(Layout(root))["guardians"]


def adopted(file):
    return convert.parse(convert.read_table(file, next_command=""), Plan, origin=file.name, next_command="")


#: Each file's text, and how to get at the word on its second line.
FILES = {
    ".boundline/config.toml": (WAIVER, lambda root: in_force(root).settings.waivers[0].reason),
    "personal": (WAIVER, lambda root: in_force(root).settings.waivers[0].reason),
    ".boundline/workflows.toml": (
        '[workflow.own]\nsummary = "Café"\nstages = ["plan", "run"]\n',
        lambda root: in_force(root, workflow="own").workflow.summary,
    ),
    ".boundline/guardians/Team.TOML": (
        '[rules.own]\nmessage = "Café"\nmax_files = 1\n',
        lambda root: read_rules(guardian_files(root))[0].message,
    ),
    ".boundline/guardians/rubrics.toml": (
        '[rubrics.own.criteria]\nword = "Café"\n',
        lambda root: read_rubrics(guardian_files(root))["own"].criteria["word"].question,
    ),
    "plan.toml": ('[[steps]]\nintent = "Café"\n', lambda root: adopted(root / "plan.toml").steps[0].intent),
    "PLAN.JSON": ('{"steps": [\n"Café"\n]}\n', lambda root: adopted(root / "PLAN.JSON").steps[0].intent),
}


def save(root, name, content):
    file = personal_config() if name == "personal" else root / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    return file


@pytest.mark.parametrize("name", FILES)
def test_how_a_file_was_saved_changes_nothing(tmp_path, name):
    text, read = FILES[name]
    for way, saved in HARMLESS.items():
        save(tmp_path, name, saved(text))
        assert read(tmp_path) == "Café", way


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_cannot_be_read_is_named_with_the_cause_or_the_line(tmp_path, name):
    text, read = FILES[name]
    for saved, cause in REFUSED.values():
        file = save(tmp_path, name, saved(text))
        with pytest.raises(BoundlineError, match=f"{file.name}.*{cause}"):
            read(tmp_path)


@pytest.mark.parametrize("day", ['"31/01/2030"', '"01/02/2030"', '"2030-02-31"', "2030-01-31T12:00:00Z"])
def test_a_waivers_date_is_never_guessed(tmp_path, day):
    save(tmp_path, ".boundline/config.toml", WAIVER.replace("2030-01-31", day).encode())
    with pytest.raises(BoundlineError, match=r"waivers\[1\]\.expires"):
        in_force(tmp_path)


def test_a_recording_is_read_however_it_was_saved(tmp_path):
    recording = {"version": 1, "replies": [{"samples": [{"role": "assistant", "content": "Café"}]}]}
    for saved in HARMLESS.values():
        save(tmp_path, "recording.json", saved(json.dumps(recording, indent=1, ensure_ascii=False)))
        replay.ready("recording.json", tmp_path)


@pytest.mark.parametrize("way", ["windows", "mixed endings", "no final newline"])
def test_an_ignore_file_means_the_same_with_git_and_without(project, way):
    rules = "# Café\n*.log \n\n!kept.log\nbuild/\n"
    project.write({".gitignore": HARMLESS[way](rules), "a.log": "", "kept.log": "", "build/out": ""})
    for listing in (GitListing, PlainListing):
        assert sorted(listing(project.root, []).ignored()) == ["a.log", "build/"]


def test_documents_for_a_model_are_read_alike_or_left_out_with_the_cause(calc):
    windows, (wide, _) = HARMLESS["windows"], REFUSED["utf-16"]
    calc.write(
        {
            "agents.MD": windows("# Café\n\nWhole cents.\n"),
            "docs/project/read.md": windows("# Café\n\nSums are exact.\n"),
            "docs/project/wide.md": wide("# Café\n"),
        }
    )

    assert "docs/project/wide.md" in plan(calc).stderr

    context = pack(calc)
    assert went_in(context, "guidance") == {"agents.MD": "# Café\n\nWhole cents."}
    assert went_in(context, "project")["docs/project/read.md"].strip() == "# Café\n\nSums are exact."
    assert "not UTF-8" in left_out(context, "project")["docs/project/wide.md"]
    refusal = calc.boundline("goal", "Fix it", "--brief=docs/project/wide.md", "--json")
    assert (refusal.exit_code, "wide.md: it is not UTF-8" in refusal.json["error"]["message"]) == (2, True)
