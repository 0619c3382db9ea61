"""Outside packages: what they can add or replace, and what happens when they are broken."""

import pytest
from support import (
    BROKEN,
    EDIT,
    FINISH,
    FIX,
    FIXED,
    call,
    ending,
    events,
    in_checkout,
    messages,
    run,
    run_model,
    writes,
)

HEADER = "from boundline_core.api import *\nimport attrs, pathlib\n"


def guardian(project, body, *, on="change", more="", name="mine"):
    source = f"""{HEADER}
def check(subject, services):
    {body}

@hookimpl
def boundline_guardians():
    return [Guardian(name={name!r}, check=check, on={on!r}, {more})]
"""
    project.install(f"acme_{name}", source, f"guardians.{name}")


def test_a_package_replaces_the_planner_and_adds_a_stage(calc):
    source = f"""{HEADER}
def plan(task, services):
    return Plan(steps=(Step(intent="Prepare"), Step(intent=f"Then: {{task.goal}}")))

def changelog(flow, services):
    services.effects.edit("CHANGES", lambda text: (text or "") + "Mended double()\\n")
    services.record("written", "The changelog has a new line.")

@hookimpl
def boundline_planners():
    return [Planner(name="direct", plan=plan)]

@hookimpl
def boundline_stages():
    return [Stage(name="changelog", run=changelog)]
"""
    calc.install("acme", source, "planners.direct", "stages.changelog")
    calc.write(
        {".boundline/workflows.toml": '[workflow.change]\nstages = ["plan", "run", "verify", "changelog"]'}
    )

    clash = run(calc, FIX).json["error"]
    assert "acme and boundline" in clash["message"]
    assert calc.boundline(*clash["next_command"].split()[1:]).exit_code == 0

    result = calc.boundline("run", "--json")
    assert ending(result) == (0, "completed", "proven")
    assert [step["intent"] for step in result.json["steps"]] == ["Prepare", "Then: Make double() right"]
    assert result.json["changed"] == ["CHANGES", "calc.py"]  # so the gate judged the stage's edit too
    assert "stages.changelog: The changelog has a new line." in calc.boundline("status").stdout
    calc.boundline("undo", "--yes")
    assert not (calc.root / "CHANGES").exists()


def test_no_stage_gets_round_the_gate(calc):
    source = f"""{HEADER}
@hookimpl
def boundline_stages():
    def spoil(flow, services):
        services.effects.edit("calc.py", lambda _: {BROKEN!r})

    return [Stage(name="spoil", run=spoil)]
"""
    calc.install("acme", source, "stages.spoil")
    calc.write(
        {".boundline/workflows.toml": '[workflow.change]\nstages = ["plan", "run", "verify", "spoil"]'}
    )
    result = run(calc, FIX, attempts=2)
    assert ending(result) == (1, "failed", "work_rejected")
    assert len(events(calc, "work.returned")) == 2


def test_a_guardian_is_off_until_it_is_turned_on(calc):
    guardian(
        calc, "yield from (Finding(message='Frozen.', path=f.path) for f in subject.files if not f.is_new)"
    )
    result = run(calc, FIX, "--guardian=mine")
    assert ending(result) == (1, "failed", "attempts_exhausted")
    assert [(f["guardian"], f["path"]) for f in result.json["findings"]] == [
        ("mine", "calc.py"),
        ("gate", None),
    ]
    calc.boundline("undo", "--yes")
    assert run(calc, FIX).exit_code == 0


@pytest.mark.parametrize("body", ["raise KeyError('oops')", "raise SystemExit(0)", "return ['oops']"])
def test_a_required_guardian_that_crashes_blocks_until_it_is_mended(calc, body):
    guardian(calc, body)
    result = run(calc, FIX, "--guardian=mine")
    assert ending(result) == (4, "blocked", "guardian_fault")
    assert "guardians.mine (from acme_mine)" in result.json["summary"]
    guardian(calc, "return []  # mended")
    assert calc.boundline("run").exit_code == 0


def test_advisory_guardians_only_warn(calc):
    guardian(calc, "yield Finding(message='No.')")
    guardian(calc, "raise KeyError('oops')", name="shaky")
    calc.write({".boundline/config.toml": 'advisory = ["mine", "shaky"]'})
    result = run(calc, FIX)
    assert (result.exit_code, result.json["findings"][0]["severity"]) == (0, "warning")
    assert list(result.json["skipped_plugins"]) == ["guardians.shaky"]


def test_a_guardian_gets_its_checked_options_and_can_pause(calc):
    options = "options=attrs.make_class('Options', {'word': attrs.field(type=str)})"
    guardian(calc, "yield Finding(message=services.options.word, pause=True)", more=options)
    calc.write({".boundline/config.toml": 'guardians = ["mine"]\n[options.guardians.mine]\nword = "Halt."'})
    result = run(calc, FIX)
    assert ending(result) == (4, "blocked", "guardian_paused")
    assert "Halt." in result.json["summary"]


def test_guardians_run_in_name_order_behind_their_after(calc):
    guardian(calc, "yield Finding(message='a', severity='observation')", name="a", more="after=('z',)")
    guardian(calc, "yield Finding(message='z', severity='observation')", name="z")
    guardian(calc, "yield Finding(message='m', severity='observation')", name="m")
    assert messages(run(calc, FIX, "--guardian=a", "--guardian=z", "--guardian=m")) == "m z a"


def test_an_action_waits_for_approval_and_a_rejection_goes_back_to_the_model(calc, model):
    guardian(
        calc, "if subject.kind == 'write': yield Finding(message='A write.', severity='risk')", on="action"
    )
    model.replies = [call("delete_file", path="test_calc.py"), EDIT, FINISH]

    result = run_model(calc, "--guardian=mine")
    assert ending(result) == (3, "blocked", "approval_needed")
    assert calc.boundline("run").exit_code == 3
    assert calc.boundline("approve", "wrong-id").exit_code == 2
    calc.boundline("reject", "--reason=Keep the tests.")
    assert calc.boundline("run").exit_code == 3
    assert "Keep the tests." in model.last_said(1)
    assert calc.read("calc.py") == BROKEN

    calc.write({"calc.py": f"# mine\n{BROKEN}"})
    calc.boundline("approve")
    assert calc.boundline("run").exit_code == 3  # the approval was for other bytes
    assert calc.boundline(*calc.boundline("next", "--json").json["next_command"].split()[1:]).exit_code == 0
    assert calc.boundline("run").exit_code == 0
    assert (calc.read("calc.py"), len(model.requests)) == (f"# mine\n{FIXED}", 3)


def test_a_plan_guardian_can_ask_first(calc):
    guardian(calc, "yield Finding(message=f'{len(subject.steps)} step.', severity='risk')", on="plan")
    assert "1 step." in run(calc, FIX, "--guardian=mine").json["waiting"]["question"]
    calc.boundline("approve")
    assert calc.boundline("run").exit_code == 0


def test_a_package_that_fails_to_import_is_named_and_contained(calc):
    kinds = (
        "commands.shiny",
        "commands.run.shine",
        "runners.shiny",
        "observers.shiny",
        "context_sources.shiny",
    )
    calc.install("acme", "print('banner')\nraise RuntimeError('no licence')", *kinds, "guardians.shiny")
    calc.write({".boundline/config.toml": 'observers = ["shiny"]\ncontext_sources = ["shiny"]'})

    assert "Unavailable" in calc.boundline("--help").stdout
    assert "no licence" in calc.boundline("shiny", "--json").json["error"]["message"]
    assert "guardians.shiny (from acme)" in run(calc, FIX, "--guardian=shiny").json["error"]["message"]
    result = run(calc, FIX)
    assert ending(result) == (0, "completed", "proven")
    assert sorted(result.json["skipped_plugins"]) == [
        "context_sources.shiny",
        "observers.shiny",
        "runners.shiny",
    ]
    assert "Without  runners.shiny" in calc.boundline("status").stdout
    listed = calc.boundline("plugins", "--json").json["plugins"]
    assert {plugin["package"] for plugin in listed if plugin["state"] == "broken"} == {"acme"}


def test_a_contested_command_is_the_preferred_packages(calc):
    source = f"""{HEADER}
@hookimpl
def boundline_commands():
    return [Command(name="stats", command=command("stats")(lambda: Output({{}}, ["By acme."])))]
"""
    calc.boundline("init")
    calc.install("acme", source, "commands.stats")
    clash = calc.boundline("stats", "--json").json["error"]
    assert clash["code"] == "plugin_clash"
    calc.boundline(*clash["next_command"].split()[1:])
    assert calc.boundline("stats").stdout == "By acme.\n"


def test_a_misspelt_hook_is_reported(calc):
    calc.install("acme", f"{HEADER}@hookimpl\ndef boundline_guardian():\n    return []", "guardians.mine")
    assert "unknown hook 'boundline_guardian'" in run(calc, FIX, "--guardian=mine").json["error"]["message"]


def test_a_failing_observer_or_runner_changes_nothing(calc):
    source = f"""{HEADER}
@hookimpl
def boundline_event(event):
    if event.kind == "attempt.started":
        raise ValueError("oops")

@hookimpl
def boundline_runners():
    return [Runner(name="mine", instrument=lambda invocation: 1 / 0, is_test=lambda path: 1 / 0)]
"""
    calc.install("acme", source, "observers.mine", "runners.mine")
    calc.write({".boundline/config.toml": 'observers = ["mine"]'})
    result = run(calc, FIX)
    assert ending(result) == (0, "completed", "proven")
    assert result.json["skipped_plugins"]["observers.mine"] == "ValueError: oops"
    assert "ZeroDivisionError" in result.json["skipped_plugins"]["runners.mine"]


def test_a_worker_a_service_a_flag_and_parallel_branches_from_outside(calc):
    source = f"""{HEADER}
from concurrent.futures import ThreadPoolExecutor

class Greeter:
    def close(self):
        (pathlib.Path.home() / "closed").touch()

def work(task, services):
    services.get(Greeter)
    def note(name):
        services.branch(name).effects.edit(name, lambda text: (text or "") + services.options.word)
    with ThreadPoolExecutor() as pool:
        list(pool.map(note, "abcd"))
    if not (pathlib.Path.home() / "closed").exists():
        raise RuntimeError("not yet")
    services.effects.edit("calc.py", lambda _: {FIXED!r})
    return Outcome()

@hookimpl
def boundline_workers():
    options = attrs.make_class("Options", {{"word": attrs.field(type=str)}})
    return [Worker(name="mine", work=work, options=options)]

@hookimpl
def boundline_services():
    return [Service(name="greeter", build=lambda services: Greeter())]

@hookimpl
def boundline_commands():
    return [Flag(name="run.word", setting="options.workers.mine.word", help="A word.")]
"""
    calc.install("acme", source, "workers.mine", "services.greeter", "commands.run.word")
    result = calc.boundline("run", "Fix", "--worker=mine", "--word=once", "--json")
    assert ending(result) == (4, "blocked", "plugin_fault")
    assert "workers.mine (from acme) failed: RuntimeError: not yet" in result.json["summary"]
    assert calc.boundline("run").exit_code == 0
    assert [calc.read(name) for name in "abcd"] == ["once"] * 4


def test_a_guardian_that_keeps_writing_never_passes(calc):
    guardian(calc, "services.effects.edit('stamp', lambda text: (text or '') + '.')")
    result = run(calc, writes({"calc.py": FIXED}), "--guardian=mine")
    assert result.exit_code == 1
    assert "Files change whenever the checks run: stamp" in messages(result)


def test_a_hook_with_a_wrong_argument_is_named_by_its_cause(project):
    source = "from boundline_core.api import hookimpl\n@hookimpl\ndef boundline_guardians(extra): return []"
    project.install("acme", source, "guardians.odd")
    (odd,) = (
        each for each in project.boundline("plugins", "--json").json["plugins"] if each["name"] == "odd"
    )
    assert "'extra'" in odd["problem"]


@pytest.mark.parametrize("style", ["wrapper", "hookwrapper"])
def test_a_hook_wrapper_is_refused_by_name(project, style):
    source = f"{HEADER}@hookimpl({style}=True)\ndef boundline_guardians():\n    return (yield)\n"
    project.install("acme", source, "guardians.odd")
    plugins = {each["name"]: each for each in project.boundline("plugins", "--json").json["plugins"]}
    assert "acme.boundline_guardians is a hook wrapper" in plugins["odd"]["problem"]
    assert plugins["checks"]["problem"] is None


def test_only_the_observer_that_is_on_hears_events(calc):
    observer = "\n@hookimpl\ndef boundline_event(event):\n    pathlib.Path.home().joinpath({!r}).touch()\n"
    guardian = "@hookimpl\ndef boundline_guardians():\n    return [Guardian('quiet', lambda *_: ())]\n"
    calc.install("on", HEADER + observer.format("on"), "observers.on")
    calc.install("off", HEADER + guardian + observer.format("off"), "guardians.quiet", "observers.off")
    calc.write({".boundline/config.toml": 'observers = ["on"]\n'})

    assert run(calc, FIX, "--guardian=quiet").exit_code == 0
    assert (calc.home / "on").exists()
    assert not (calc.home / "off").exists()


def test_a_worker_gets_its_argument_from_its_task(calc):
    source = f"""{HEADER}
@hookimpl
def boundline_workers():
    return [Worker(name="mine", work=lambda task, services: Outcome(status="gave_up", summary=task.argument))]
"""
    calc.install("acme", source, "workers.mine")
    assert calc.boundline("run", "Fix", "--worker=mine:a:b c", "--json").json["summary"].endswith(": a:b c")


def test_a_stage_may_write_its_own_task_for_the_worker(calc):
    source = f"""{HEADER}
def stage(flow, services):
    step = Step(intent="Note it")
    with services.calling(flow.worker) as theirs:
        flow.worker.work(Task(goal="Note it", step=step, plan=Plan(steps=(step,))), theirs)
    raise BoundlineError("Enough.", code="enough", next_command="boundline status", exit_code=Exit.PAUSED)

@hookimpl
def boundline_stages():
    return [Stage(name="first", run=stage)]
"""
    calc.install("acme", source, "stages.first")
    calc.write({".boundline/workflows.toml": '[workflow.change]\nstages = ["plan", "first", "run"]\n'})
    assert ending(run(calc, writes({"note": "done"}))) == (4, "blocked", "enough")
    assert (in_checkout(calc) / "note").read_text() == "done"
