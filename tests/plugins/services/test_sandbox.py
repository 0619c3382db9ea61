"""With the real bubblewrap, which `nox -s tools` installs."""

import shutil
import subprocess
import sys

import pytest
from support import (
    EDIT,
    FINISH,
    FIX,
    GREP,
    PYTEST,
    answers,
    call,
    configure,
    ending,
    error,
    in_checkout,
    run,
    run_model,
)

real = pytest.mark.real_tools


def reach(model):
    return f"echo > /dev/tcp/127.0.0.1/{model.server_port}"


@real
def test_what_a_command_can_and_cannot_do_inside(calc, model):
    (calc.home / ".ssh").mkdir()
    for name in (".ssh/id_rsa", "diary"):
        (calc.home / name).write_text("private")
    calc.write({".env": "private", ".gitignore": ".env"})
    calc.commit()
    can = [
        "touch made",
        "echo kept > $TMPDIR/note",
        "grep kept $TMPDIR/note",
        "git status && git show HEAD:calc.py",
        "cat .boundline/config.toml",
    ]
    cannot = [
        *(
            "touch /usr/made",
            "touch .git/hooks/pre-commit",
            "rm -rf .boundline",
            "mv .boundline aside",
            reach(model),
            "touch $(cat $(git rev-parse --git-dir)/objects/info/alternates)/../../made",
        ),
        *(
            "cat ~/.ssh/id_rsa",
            "cat ~/diary",
            "grep private .e$(echo nv)",
            'test -n "$(ls .boundline/check$(echo points))"',
        ),
        "grep -a OPENAI_API_KE[Y]= /proc/*/environ",
    ]
    lost = "touch ../outside ~/outside"
    told = answers(
        calc,
        model,
        [call("run_command", command=each) for each in (*can, *cannot, lost)],
        flags=["--sandbox"],
    )
    assert [
        each for each, result in zip([*can, *cannot], told, strict=False) if result.startswith("Exit 0")
    ] == can
    assert (in_checkout(calc) / "made").exists() and not list(calc.root.parent.rglob("outside"))
    assert calc.boundline("inspect", "--verify").exit_code == 0


@real
def test_the_private_store_is_hidden_even_in_a_folder_that_is_readable(calc, model):
    calc.write({".env": "private", ".gitignore": ".env"})
    calc.write({".boundline/config.toml": 'options.services.sandbox.readable = ["~/.local"]'})
    search = call("run_command", command="ls ~/.local/state/boundline && grep -r privat[e] ~/.local")
    (told,) = answers(calc, model, search, flags=["--sandbox", "--shadow=off"])
    assert told.startswith("Exit 1")
    assert "stores" in told


@real
def test_in_a_writable_folder_the_workspace_is_read_only_and_other_checkouts_are_hidden(calc, model):
    other = calc.home / ".cache/boundline/checkouts/another/1/files/.env"
    other.parent.mkdir(parents=True)
    other.write_text("private")
    (calc.root.parent / "sibling").write_text("shown")
    configure(calc, 'options.services.sandbox.writable = [".."]')
    commands = ["cat ../sibling", f"cat {other}", "touch $(dirname $(readlink ../sibling))/project/made"]
    calls = [call("run_command", command=command) for command in commands]
    told = answers(calc, model, calls, flags=["--sandbox", "--shadow=off"])
    assert told[0] == "Exit 0.\nshown"
    assert "No such file" in told[1]
    assert "Read-only" in told[2]


@real
def test_a_cloned_environment_is_writable(calc, model):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", calc.home / "env"], check=True)
    calc.env["VIRTUAL_ENV"] = str(calc.home / "env")
    calc.env["PATH"] = f"{calc.home}/env/bin:{calc.env['PATH']}"
    (calc.home / "env/lib" / f"python3.{sys.version_info.minor}/site-packages/calc.pth").write_text(
        str(calc.root)
    )
    touch = call("run_command", command="touch $VIRTUAL_ENV/made")
    (told,) = answers(calc, model, touch, flags=["--sandbox", "--shadow=off"])
    assert told.startswith("Exit 0")
    assert not (calc.home / "env/made").exists()


@real
def test_the_network_and_more_folders_can_be_allowed(calc, model):
    (shared := calc.home / "shared").mkdir()
    (calc.root / "link").symlink_to(calc.home)
    configure(calc, 'options.services.sandbox = { network = true, writable = ["~/shared", "link"] }')
    model.handle_error = lambda *arguments: None  # the connection sends no request
    told = answers(
        calc,
        model,
        call("run_command", command=f"{reach(model)} && touch ~/shared/made ~/made"),
        flags=["--sandbox"],
    )
    assert told[0].startswith("Exit 0") and (shared / "made").exists() and not (calc.home / "made").exists()


@real
@pytest.mark.parametrize("by_program", [False, True])
def test_a_whole_run_is_proven_inside(calc, model, by_program):
    calc.write({"ruff.toml": ""})
    model.replies = [EDIT, FINISH]
    calc.git("config", "user.name", "Test")
    calc.git("config", "user.email", "test@example.org")
    flags = "--sandbox", "--commit"
    result = run(calc, FIX, *flags, check=PYTEST) if by_program else run_model(calc, *flags, check=PYTEST)
    assert (ending(result), result.json["skipped_plugins"]) == ((0, "completed", "proven"), {})
    assert calc.boundline("probe", "--json").json["sandbox"]["available"]


@real
def test_in_place_removing_what_git_ignores_still_asks(calc, model):
    calc.write({"data/only-copy": "1", ".gitignore": "data/", "old.txt": "old"})
    model.replies = [call("run_command", command=line) for line in ("rm old.txt", "rm -rf data")]
    assert run_model(calc, "--sandbox", "--in-place", check=GREP).exit_code == 3
    assert (calc.root / "data/only-copy").exists() and not (in_checkout(calc) / "old.txt").exists()


def test_a_workflow_that_requires_it_never_runs_without_it(calc):
    (programs := calc.home / "bin").mkdir()
    for name in ("git", "bash", "grep"):
        (programs / name).symlink_to(shutil.which(name))
    calc.env["PATH"] = str(programs)
    calc.write({".boundline/workflows.toml": '[workflow.safe]\nstages = ["plan", "run"]\nsandbox = true'})
    assert error(run(calc, FIX, "--workflow=safe", "--no-sandbox", check=GREP)) == (2, "sandbox_unavailable")
    probed = calc.boundline("probe", "--json").json
    assert (probed["ready"], probed["sandbox"]["available"]) == (False, False)
    assert "n + 2" in calc.read("calc.py")
