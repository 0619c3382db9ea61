"""How the core calls guardians: side by side, within their time, and under the operator's waivers."""

from support import FIX, GREP, ending, error, messages, run, writes

PLUGIN = """
import pathlib, threading, time
from boundline_core.api import Finding, Guardian, hookimpl

both = threading.Barrier(2)

def meet(change, services):
    both.wait(20)

def hang(change, services):
    while (pathlib.Path.home() / "hang").exists():
        time.sleep(0.05)

def wait(change, services):
    services.effects.run("sleep 2", on_resume="rerun")

def object_(change, services):
    yield Finding(message="No.", path="calc.py")

@hookimpl
def boundline_guardians():
    checks = {"one": meet, "two": meet, "hang": hang, "wait": wait, "objector": object_}
    return [Guardian(name, check) for name, check in checks.items()]
"""
RULE = "[rules.frozen]\npaths = ['calc.py']\nprotect = true\n"


def guarded(project, settings):
    project.install(
        "acme", PLUGIN, *(f"guardians.{name}" for name in ["one", "two", "hang", "wait", "objector"])
    )
    project.write({".boundline/config.toml": settings})


def test_guardians_run_side_by_side(calc):
    guarded(calc, 'guardians = ["one", "two"]')
    assert run(calc, FIX, check=GREP).exit_code == 0


def test_a_guardian_that_hangs_is_a_fault_but_its_commands_take_their_own_time(calc):
    guarded(calc, 'guardians = ["hang", "wait"]\nguardian_timeout = 1.5')
    (calc.home / "hang").touch()
    result = run(calc, FIX)
    assert (error(result), result.json["state"]) == ((4, "guardian_fault"), "blocked")
    assert "The guardian hang gave no answer in 1.5 s." in result.json["summary"]
    (calc.home / "hang").unlink()
    assert ending(calc.boundline("run", "--json")) == (0, "completed", "proven")


def test_a_waiver_holds_until_it_expires_and_shows_in_the_evidence(calc):
    settings = 'guardians = ["objector"]\nevidence = "proofs"\n'
    guarded(calc, settings)
    id = run(calc, FIX).json["findings"][0]["id"]
    waiver = f'[[waivers]]\nfinding = "{id}"\nby = "Operator"\nreason = "Agreed"\nexpires = '

    calc.write({".boundline/config.toml": f"{settings}{waiver}2001-01-01"})
    expired = calc.boundline("run", "--json")
    assert (expired.exit_code, expired.json["findings"][0]["fix"]) == (1, "Its waiver expired on 2001-01-01.")

    calc.write({".boundline/config.toml": f"{settings}{waiver}2999-01-01"})
    done = calc.boundline("run", "--json")
    assert ending(done) == (0, "completed", "proven")
    assert "waived by Operator until 2999-01-01: Agreed" in calc.read(f"{done.json['evidence']}/README.md")


def test_a_worker_cannot_change_the_rules_that_judge_it(calc):
    calc.write({".boundline/guardians/team.toml": RULE})
    off = {".boundline/guardians/team.toml": None, ".boundline/config.toml": 'disable = ["guardians.rules"]'}
    for result in (
        run(calc, FIX + writes(off), check=GREP),
        calc.boundline("run", calc.worker("pass"), "--json"),
    ):
        assert (result.exit_code, "the rule frozen protects it" in messages(result)) == (1, True)


def test_findings_on_different_lines_have_different_ids_wherever_the_lines_move(calc):
    source = """
from boundline_core.api import Finding, Guardian, hookimpl

def check(change, services):
    for file in change.files:
        yield from (Finding(message="No.", path=file.path, line=n) for n, text in file.added_lines() if text)

@hookimpl
def boundline_guardians():
    return [Guardian("lines", check)]
"""
    calc.install("acme", source, "guardians.lines")
    one, two = calc.judge("lines", {"a.py": "one\ntwo\n"})
    calc.write({"a.py": None})
    moved, other = calc.judge("lines", {"a.py": "\n\ntwo\nthree\n"})
    assert moved.id == two.id and len({one.id, two.id, other.id}) == 3
