"""The Speckit adapter, over the bridge. Only the `real_speckit` tests have Spec Kit's own scripts."""

import json
import shutil
import signal
import subprocess
import types

import pytest
from adapters import DOCUMENTS, FEATURE, POINTER, SPEC_KIT, TASKS, owner, write_config
from hypothesis import given
from hypothesis import strategies as st
from panel import seated
from schemas import validate_events
from support import (
    FINISH,
    FIX,
    FIXED,
    GREP,
    UNITTEST,
    call,
    ending,
    error,
    in_checkout,
    messages,
    wait_for,
    writes,
)

from boundline_plugins.adapters.speckit import tasks
from boundline_plugins.adapters.speckit.answers import Stop
from boundline_plugins.adapters.speckit.documents import Document
from boundline_plugins.adapters.speckit.plan_stage import Planner
from boundline_plugins.adapters.speckit.questions import open_questions

PROVEN, CHECKED = (0, "completed", "proven"), (0, "completed", "checked")
BLOCKED = (3, "blocked", "adapter_blocked")
NOTES = writes({"notes.txt": "Doubling.\n"})
SPEC = f"{FEATURE}/spec.md"
UNSURE = "# Doubling\n\nOf [NEEDS CLARIFICATION: what?]\nRound [NEEDS CLARIFICATION: how?]\n"
OTHER = {
    path.replace("001-double", "002-other"): text.replace("T003", "T030") for path, text in DOCUMENTS.items()
}
TICK_ALL = f"""
import pathlib
file = pathlib.Path({TASKS!r})
file.write_text(file.read_text().replace("[ ]", "[x]"))
"""


def by_step(*scripts):
    return f"import os; exec({scripts!r}[int(os.environ['BOUNDLINE_STEP']) - 1])"


def drafting(documents, otherwise=""):
    """A worker that writes whichever of these it is asked for."""
    texts = {path.rpartition("/")[2]: text for path, text in documents.items()}
    return f"""
import pathlib, re, sys
task = sys.stdin.read()
if asked := re.search(r"Write (\\S+/(\\w+\\.md)), and no other", task):
    pathlib.Path(asked[1]).write_text({texts!r}[asked[2]])
else:
    exec({otherwise!r})
"""


def answering(otherwise):
    """A worker that puts an answer such as `1: text` in place of that question's marker."""
    return f"""
import pathlib, re, sys
task = sys.stdin.read()
if answer := re.search(r"answered:\\s+(\\d): (.*)", task):
    path, marker = re.search(answer[1] + r"\\. (\\S+):\\d+: .*(\\[NEEDS.*)", task).groups()
    file = pathlib.Path(path)
    file.write_text(file.read_text().replace(marker, answer[2]))
else:
    exec({otherwise!r})
"""


def select(project, files, check=GREP):
    project.write(files)
    write_config(project, check, adapter={"name": "speckit"})
    project.commit()
    project.boundline("goal", "Make double() right")
    return project


@pytest.fixture
def kit(calc):
    return select(calc, SPEC_KIT | DOCUMENTS | POINTER)


def go(project, worker=None, *flags, command="run"):
    return project.boundline(
        command, *([project.worker(worker)] if worker is not None else []), *flags, "--json"
    )


@pytest.fixture
def plan(project, monkeypatch):
    """Plan in this process, for a host with no worker, once these files are written over the feature."""
    monkeypatch.delenv("SPECIFY_FEATURE_DIRECTORY", raising=False)
    problem = {"message": "No model is configured.", "next_command": "boundline models"}
    lease = types.SimpleNamespace(status=lambda: {"worker_problem": problem})

    def plan(files, setting=None):
        project.write(SPEC_KIT | DOCUMENTS | POINTER)
        project.write(files)
        context = {"goal": "Make double() right", "plan_file": "plan.json", "steps": []}
        try:
            return Planner(project.root, context, lease).plan(setting)
        except Stop as stop:
            return stop.answer

    return plan


def boxes(project, path=TASKS, *, unlanded=False):
    folder = in_checkout(project) if unlanded else project.root
    return [task.done for task in tasks.parse(Document((folder / path).read_bytes())).all]


def test_open_tasks_become_steps_with_the_documents_as_context(calc):
    kit = select(calc, SPEC_KIT | DOCUMENTS | POINTER, check=UNITTEST)
    kit.write({".specify/memory/constitution.md": "# Calc Constitution\n\nIntegers stay integers.\n"})

    planned = go(kit, command="plan")  # with no worker at all

    assert [(step["intent"], step["files"]) for step in planned.json["steps"]] == [
        ("T002 [P] Write notes.txt (Phase 1: Setup)", ["notes.txt"]),
        ("T003 [US1] Fix double() in calc.py (Phase 2: User Story 1)", ["calc.py"]),
    ]
    assert ending(go(kit)) == BLOCKED and boxes(kit) == [True, False, False]
    reads = "task = open(0).read(); assert all(map(task.count, ['FR-001', 'Multiply', 'stay int']))"
    result = go(kit, f"{reads}\n{by_step(NOTES, FIX)}")
    assert ending(result) == PROVEN and owner(result, "run") == ("adapter", "declared_override", "completed")
    assert kit.read(TASKS) == DOCUMENTS[TASKS].replace("[ ]", "[x]") and not result.json["findings"]
    assert kit.boundline("undo", "--yes").exit_code == 0 and kit.read(TASKS) == DOCUMENTS[TASKS]


def test_a_box_waits_for_its_checks_and_a_rerun_starts_there(kit):
    result = go(kit, f"{TICK_ALL}\n{by_step(NOTES, '')}", "--attempts=1")

    assert ending(result) == (1, "failed", "attempts_exhausted")
    assert boxes(kit, unlanded=True) == [True, True, False]
    assert ending(go(kit, by_step("raise SystemExit(1)", FIX))) == CHECKED and boxes(kit) == [True] * 3


def test_work_that_a_council_sends_back_reopens_its_box(kit, model):
    kit.boundline("config", "set", "evidence", "proofs")
    says = f"import pathlib; open('../home/seen', 'a').write(pathlib.Path({TASKS!r}).read_text()[-45:])"
    more = "open('calc.py', 'a').write('# Attempt ' + os.environ['BOUNDLINE_ATTEMPT'])"

    result = go(kit, by_step(NOTES, f"{FIX}\n{says}\n{more}"), *seated(model, "BA"))

    assert ending(result) == CHECKED and all(boxes(kit))
    assert (kit.home / "seen").read_text().count("[ ] T003") == 2
    page = kit.read(f"{result.json['evidence']}/README.md")
    assert "the `speckit` adapter and the `command` worker" in page
    validate_events(kit.root)


def test_a_new_session_plans_only_what_is_open(kit):
    go(kit, by_step(NOTES, ""), "--attempts=1")
    kit.boundline("land", "--unverified")
    result = kit.boundline("run", "Finish it", kit.worker(FIX), "--json")
    assert ending(result) == CHECKED and [step["intent"][:4] for step in result.json["steps"]] == ["T003"]


def test_a_tick_does_not_land_before_its_work(kit):
    go(kit, by_step(NOTES, ""), "--attempts=1")
    assert go(kit, command="plan").json["state"] == "planned"
    assert boxes(kit) == [True, False, False]


def test_an_idle_worker_ticks_nothing(calc):
    select(calc, SPEC_KIT | DOCUMENTS | POINTER, check="true")

    result = go(calc, TICK_ALL)

    assert ending(result) == (3, "blocked", "approval_needed") and "Nothing was changed" in messages(result)
    assert boxes(calc) == [True, False, False]


def test_the_last_tick_does_not_ask_a_question_again(kit):
    worker = by_step(NOTES, FIX + writes({"test_calc.py": "", ".boundline/workflows.toml": ""}))
    assert ending(go(kit, worker))[0] == 3 and boxes(kit, unlanded=True) == [True, True, False]
    kit.boundline("approve")
    assert ending(go(kit)) == CHECKED and boxes(kit) == [True] * 3


def test_a_task_that_a_person_ticks_is_verified_without_the_worker(kit):
    go(kit, command="plan")
    kit.write({TASKS: DOCUMENTS[TASKS].replace("[ ] T002", "[X] T002")})
    assert ending(go(kit, by_step("open('twice', 'w')", FIX))) == CHECKED
    assert not (kit.root / "twice").exists()


def test_the_feature_stays_as_its_author_wrote_it(kit):
    meddling = writes({TASKS: "- [x] T009 Security audit\n", f"{FEATURE}/spec.md": None})

    result = go(kit, by_step(NOTES + meddling, FIX))

    assert ending(result) == CHECKED and "spec.md is taken back" in result.stderr
    assert kit.read(TASKS) == DOCUMENTS[TASKS].replace("[ ]", "[x]")
    assert result.json["changed"] == ["calc.py", "notes.txt", TASKS]


@pytest.mark.parametrize("words", [["plan"], ["run", "Another goal"]])
def test_an_interrupted_workers_ticks_are_taken_back_and_a_persons_stay(kit, words):
    three = DOCUMENTS[TASKS] + "\n## Phase 3\n- [ ] T004 Tidy up\n"
    kit.write({TASKS: three})
    ticks = (
        f"open({TASKS!r}, 'w').write({three.replace('[ ] T002', '[x] T002')!r})\nimport time; time.sleep(900)"
    )
    with kit.start("run", kit.worker(ticks), "--in-place") as process:
        wait_for(lambda: "[x] T002" in kit.read(TASKS))
        process.send_signal(signal.SIGINT)
    kit.write({TASKS: kit.read(TASKS).replace("[ ] T004", "[x] T004")})

    result = kit.boundline(*words, kit.worker("raise SystemExit(127)"), "--in-place", "--json")

    assert [step["intent"][:4] for step in result.json["steps"]] == ["T002", "T003"]
    assert boxes(kit) == [True, False, False, True]
    validate_events(kit.root)


def test_a_task_that_a_person_reopens_is_not_ticked_again(kit):
    go(kit, NOTES, "--max-steps=1", "--in-place")
    kit.write({TASKS: DOCUMENTS[TASKS]})
    result = go(kit, FIX, "--max-steps=2")
    assert ending(result) == BLOCKED and "T002" in result.json["summary"] and not boxes(kit)[1]


@pytest.mark.parametrize("is_planned", [False, True])
def test_open_clarifications_are_questions_that_revise_answers(kit, is_planned):
    if is_planned:
        assert "does not choose the work" not in kit.boundline("plan").stdout
    kit.write({SPEC: UNSURE})

    asked = go(kit, answering(by_step(NOTES, FIX)))

    assert ending(asked) == BLOCKED and asked.json["next_command"] == 'boundline revise "ANSWERS"'
    assert f"\n  2. {SPEC}:4: Round [NEEDS CLARIFICATION: how?]" in asked.json["summary"]
    partly = kit.boundline("revise", "1: floats", "--json")
    assert ending(partly) == BLOCKED and f"\n  1. {SPEC}:4: Round" in partly.json["summary"]
    assert ending(kit.boundline("revise", "1: down", "--json")) == CHECKED
    assert kit.read(SPEC) == "# Doubling\n\nOf floats\nRound down\n"
    validate_events(kit.root)


def test_a_worker_that_fails_to_write_the_answers_in_loses_neither_them_nor_the_spec(kit):
    kit.write({SPEC: UNSURE.partition("Round")[0]})
    go(kit, writes({SPEC: None}), command="plan")

    assert ending(kit.boundline("revise", "1: floats", "--json")) == (1, "failed", "adapter_runtime")
    assert "NEEDS CLARIFICATION" in kit.read(SPEC)
    assert go(kit, answering(""), command="plan").json["state"] == "planned"


def test_a_task_that_changed_nothing_is_retried_at_once(kit):
    when_told = f"if 'No file was changed' in open(0).read(): exec({NOTES!r})"

    result = go(kit, by_step(when_told, FIX))

    assert ending(result) == CHECKED and (kit.root / "notes.txt").exists()
    assert [(step["id"], step["attempts"]) for step in result.json["steps"]] == [("T002", 2), ("T003", 1)]


def test_a_task_that_stays_idle_is_named_when_the_last_one_fails(kit):
    tells = "open('../home/task', 'w').write(open(0).read()); open('notes.txt', 'a').write('More.')"
    result = go(kit, by_step("", tells), "--attempts=2")

    assert ending(result) == (1, "failed", "attempts_exhausted")
    for told in ((kit.home / "task").read_text(), result.json["owners"][-1]["warnings"][-1]):
        assert "Step 1 changed no file, and may be the cause: T002" in told


def test_a_new_goal_starts_a_new_feature_once_the_active_one_is_finished(kit):
    kit.write({TASKS: DOCUMENTS[TASKS].replace("[ ]", "[x]")})
    result = go(kit, drafting(DOCUMENTS), command="plan")
    assert result.json["steps"][0]["documents"][0] == "specs/002-double/spec.md"
    assert "002-double" in kit.read(*POINTER)


def test_a_session_keeps_to_its_feature_when_the_pointer_moves_on(kit):
    go(kit, command="plan")
    kit.write(OTHER | {".specify/feature.json": '{"feature_directory": "specs/002-other"}'})
    assert ending(go(kit, by_step(NOTES, FIX))) == CHECKED and all(boxes(kit))


def test_a_feature_is_chosen_for_one_session(kit):
    kit.write(OTHER)
    assert error(go(kit, None, "--adapter-value=feature=9")) == (2, "invalid_config")

    go(kit, None, "--adapter-value=feature=2", command="plan")

    assert ending(go(kit, by_step(NOTES, FIX))) == CHECKED
    assert all(boxes(kit, "specs/002-other/tasks.md")) and not all(boxes(kit))
    kit.boundline("goal", "The next one")
    assert go(kit, command="plan").json["steps"][1]["id"] == "T003"


def test_a_chosen_feature_that_is_finished_starts_no_other(plan):
    answer = plan({TASKS: "- [x] T001 Done\n"}, setting="1")
    assert (answer["status"], answer["next_action"]) == ("blocked", "boundline run --adapter-value feature=")


def test_an_unrelated_goal_and_a_long_feature_are_pointed_out(kit):
    kit.boundline("goal", "Add an exporter")
    said = kit.boundline("plan", "--max-steps=1").stdout
    assert "does not choose the work" in said and said.endswith("Next: boundline run --max-steps 2\n")


def test_the_summary_and_the_evidence_name_the_feature_that_was_worked_on(kit):
    kit.boundline("config", "set", "evidence", "proofs")
    kit.write(
        {TASKS: "### T001: Fix double()\n\n**Acceptance**:\n- [ ] It doubles\n\n## Later\n- [?] T002 More\n"}
    )

    result = kit.boundline("run", "Add an exporter", kit.worker(FIX), "--json")

    page = kit.read(f"{result.json['evidence']}/README.md")
    for told in (result.json["summary"], page):
        assert "the feature 001-double" in told
        assert "The goal did not choose it" in told
    assert "tasks.md:7 is not planned" in page
    assert kit.read(TASKS).startswith("### [X] T001: Fix")


def test_tasks_that_have_changed_since_the_plan_are_planned_again(kit):
    go(kit, command="plan")
    kit.write({TASKS: DOCUMENTS[TASKS].replace("- [ ] T002 [P] Write notes.txt", "- [ ] T009 More")})

    result = go(kit, FIX)

    assert ending(result) == BLOCKED and result.json["next_command"] == "boundline plan"
    assert "since it was planned: T009, T002." in result.json["summary"]
    go(kit, command="plan")
    assert ending(go(kit)) == CHECKED and all(boxes(kit))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("spec.md", "# Doubling\n\nRound [NEEDS CLARIFICATION: up\nor down?]\n", "up or down?]"),
        ("plan.md", "# Doubling\n\n**Testing**: NEEDS CLARIFICATION\n", "plan.md:3"),
        (
            "spec.md",
            SPEC_KIT[".specify/templates/spec-template.md"],
            "still the template, and there is no worker",
        ),
        ("plan.md", "# Implementation Plan: [FEATURE]\n\nSome of it.\n", "still the template"),
        ("plan.md", None, "plan.md is missing"),
        ("tasks.md", "\n", "tasks.md is empty"),
        ("tasks.md", "- [x] T001 Done\n", "needs a new feature, and there is no worker"),
        ("tasks.md", "# Tasks\n\n- [?] T001 Perhaps\n", "tasks.md:3 is not planned"),
        ("tasks.md", "- [ ] T001 One\n- [x] T001 Two\n", "T001 on line 1, T001 on line 2"),
        ("tasks.md", "- [ ] T001 One\n".encode("utf-16"), "not UTF-8"),
        ("tasks.md", "- [ ] T001 One\n" * 70_000, "larger than"),
    ],
    ids=range(11),
)
def test_what_is_not_settled_blocks_the_plan(plan, name, content, cause):
    answer = plan({f"{FEATURE}/{name}": content})
    assert answer["status"] == "blocked" and cause in " ".join([answer["summary"], *answer["questions"]])


def test_talk_about_markers_is_no_open_question_and_an_unread_box_is_reported(plan):
    talk = "No [NEEDS CLARIFICATION] markers. `[NEEDS CLARIFICATION: x]`\n<!-- [NEEDS CLARIFICATION] -->\n"
    files = {
        f"{FEATURE}/spec.md": talk,
        TASKS: f"{DOCUMENTS[TASKS]}- [~] T004 Half done\n",
        f"{FEATURE}/checklists/ux.md": "- [ ] CHK001 Is it clear?\n",
    }

    unread, unchecked = (each["summary"] for each in plan(files)["planning_findings"])

    assert "tasks.md:9 is not planned" in unread and "1 unchecked item" in unchecked


@pytest.mark.parametrize(
    ("text", "is_open"),
    [
        ("- **FR-001**: Users MUST use [NEEDS CLARIFICATION]", True),
        ("- **FR-005**: It MUST export formats such as [NEEDS CLARIFICATION: which?]", True),
        ("- **FR-007**: A cart MUST hold at most [NEEDS CLARIFICATION] items", True),
        ("- What if a user adds a sold-out item? [NEEDS CLARIFICATION]", True),
        ("Sign in with [NEEDS CLARIFICATION]", True),
        ("Mark the order as paid [NEEDS CLARIFICATION: by whom?]", True),
        ("- [ ] T001 Use `x` [NEEDS CLARIFICATION: which\n  version?]", True),
        ("| a | b |\n|---|---|\n| Storage | NEEDS CLARIFICATION |", True),
        ("No markers, <!-- hardly --> but [NEEDS CLARIFICATION: how many?]", True),
        ("1. **Mark all ambiguities**: Use [NEEDS CLARIFICATION: specific question] for any guess", False),
        ("Mark unclear aspects with [NEEDS CLARIFICATION].", False),
        ("- [x] No [NEEDS CLARIFICATION] remain", False),
        ("- [ ] Free of [NEEDS CLARIFICATION]", False),
        ("All [NEEDS CLARIFICATION] were settled in research.md", False),
        ("**Output**: NEEDS CLARIFICATION items resolved", False),
        ("Ask, e.g. [NEEDS CLARIFICATION: which login?]", False),
        ("Text <!-- and\n[NEEDS CLARIFICATION: why?] --> more", False),
        ("``[NEEDS CLARIFICATION: `x`?]`` and ~~[NEEDS CLARIFICATION: why?]~~", False),
        ("Like so:\n\n    [NEEDS CLARIFICATION: why?]", False),
    ],
)
def test_only_a_real_question_is_open(text, is_open):
    assert bool(open_questions(Document(text.encode()))) == is_open


def test_a_setting_selects_the_feature_in_a_fresh_clone(calc):
    select(calc, SPEC_KIT | DOCUMENTS)

    result = go(calc, FIX, command="plan")

    assert ending(result) == BLOCKED
    assert result.json["next_command"] == "boundline plan --adapter-value feature=001-double"
    assert error(calc.boundline("adapter", "set", "feature=002", "--json")) == (2, "preflight_blocked")
    assert calc.boundline("adapter", "set", "feature=1").exit_code == 0
    assert (
        len(go(calc, command="plan").json["steps"]) == 2
        and not (calc.root / ".specify/feature.json").exists()
    )


def test_the_variable_wins_and_the_pointer_stays(kit):
    kit.write(OTHER)
    kit.env["SPECIFY_FEATURE_DIRECTORY"] = "specs/002-other"
    assert go(kit, command="plan").json["steps"][1]["intent"].startswith("T030")
    assert json.loads(kit.read(".specify/feature.json")) == {"feature_directory": FEATURE}


def test_a_feature_outside_the_workspace_is_refused(project, plan, monkeypatch):
    monkeypatch.setenv("SPECIFY_FEATURE_DIRECTORY", str(project.home))
    assert "outside the workspace" in plan({})["summary"]


def test_the_worker_drafts_what_is_missing_and_its_questions_block(calc):
    select(calc, SPEC_KIT)
    assert ending(go(calc)) == BLOCKED and not (calc.root / "specs").exists()
    unsure = {f"{FEATURE}/spec.md": "# Doubling\n\nOf floats [NEEDS CLARIFICATION: too?]\n"}

    assert (
        ending(go(calc, drafting(DOCUMENTS | unsure))) == BLOCKED
        and not (calc.root / FEATURE / "plan.md").exists()
    )
    calc.write({f"{FEATURE}/spec.md": "# Doubling\n\nOf floats too.\n"})
    result = go(calc, drafting(DOCUMENTS, by_step("", NOTES, FIX)))
    assert ending(result) == CHECKED
    assert [step["intent"][:4] for step in result.json["steps"]] == ["T001", "T002", "T003"]
    assert "floats too" in calc.read(f"{FEATURE}/spec.md") and all(boxes(calc))


def test_ignored_documents_and_the_pointer_land_and_outlast_the_checkout(calc):
    select(calc, SPEC_KIT | {".gitignore": "specs/\nfeature.json\n"})
    spec, (pointer,) = f"{FEATURE}/spec.md", POINTER
    unsure = {spec: "# Doubling\n\nOf floats [NEEDS CLARIFICATION: too?]\n"}
    blocked = go(calc, drafting(DOCUMENTS | unsure), command="plan")
    assert ending(blocked) == BLOCKED
    assert FEATURE in calc.read(pointer)

    calc.write({spec: "# Doubling\n\nOf floats too.\n"})
    shutil.rmtree(blocked.json["checkout"])
    result = go(calc, drafting(DOCUMENTS, by_step("", NOTES, FIX)))

    assert ending(result) == CHECKED
    assert "Reset before the checks" not in result.stderr
    assert "floats too" in calc.read(spec)
    assert all(boxes(calc))


def test_undo_takes_back_the_documents_and_the_pointer(calc):
    select(calc, SPEC_KIT | {".gitignore": "feature.json\n"})
    assert go(calc, drafting(DOCUMENTS), command="plan").json["state"] == "planned"
    assert all((calc.root / path).exists() for path in (TASKS, *POINTER))
    assert calc.boundline("undo", "--yes").exit_code == 0
    assert not any((calc.root / path).exists() for path in (TASKS, *POINTER))


def test_a_worker_that_drafts_nothing_fails_the_plan(calc):
    result = go(select(calc, SPEC_KIT), "print('No idea.')")
    assert ending(result) == (1, "failed", "adapter_runtime") and "No idea." in result.json["summary"]


def test_a_model_drafts_unasked_but_may_touch_nothing_else_while_planning(calc, model):
    select(calc, SPEC_KIT | POINTER | {f"{FEATURE}/spec.md": DOCUMENTS[f"{FEATURE}/spec.md"]})
    plan = f"{FEATURE}/plan.md"
    template = SPEC_KIT[".specify/templates/plan-template.md"]
    model.replies = [
        call("delete_file", path=plan),
        call("create_file", path=f"{FEATURE}/contracts/api.yaml", content="paths: {}\n"),
        [call("create_file", path=plan, content=DOCUMENTS[plan]), FINISH],
        call("create_file", path=TASKS, content=DOCUMENTS[TASKS]),
        call("create_file", path="early.py", content=FIXED),
        FINISH,
    ]

    result = go(calc, None, "--model=openai:scripted", command="plan")

    assert ending(result) == (3, "blocked", "approval_needed")
    assert "early.py while planning" in messages(result)
    assert template.strip() in model.said(0) and "FR-001" in model.said(0)
    assert "A sample task" in model.said(3)
    calc.boundline("reject")
    assert go(calc, command="plan").json["state"] == "planned" and not (calc.root / "early.py").exists()
    assert calc.read(f"{FEATURE}/contracts/api.yaml") == "paths: {}\n"


@pytest.mark.real_tools
def test_it_works_in_the_sandbox(calc):
    result = go(select(calc, SPEC_KIT), drafting(DOCUMENTS, by_step("", NOTES, FIX)), "--sandbox")
    assert ending(result) == CHECKED and all(boxes(calc))


# tasks.md


def read(text):
    return tasks.parse(Document(text.encode()))


def test_tasks_as_people_write_them():
    found = read(
        """\
---
description: "[ ] is not a box in `code`"
---
## Phase 1: Setup
* [X] T001 Done
+ [ ] **T002a** [P] [SC-001] Wraps
  onto an indented line,
and onto a lazy one
**Checkpoint**: not part of it
### A subheading
1. [ ] No id
   - [ ] No id
- [P] A note, [a link](x), items[x] and `[ ]`
- [x](a link)
- [] T003 Broken
[ ] T004 No bullet
- [P] T005 Lost its box
- [\u00a0] T010 A space that does not break
- [ T011 Half a box
- [wip] A word
- ☐ Drawn
```
- [ ] T006 An example
```
<!--
- [ ] T007 Dropped
-->
"""
    )
    assert [(task.id, task.done, task.intent) for task in found.all] == [
        ("T001", True, "T001 Done (Phase 1: Setup)"),
        (
            "T002A",
            False,
            "**T002a** [P] [SC-001] Wraps onto an indented line, and onto a lazy one (Phase 1: Setup)",
        ),
        (None, False, "No id (Phase 1: Setup)"),
        (None, False, "No id (Phase 1: Setup) (2)"),
    ]
    assert ([line for line, _ in found.unread], found.quoted) == ([2, *range(15, 22)], [23, 26])


def test_an_item_that_lost_its_box_is_reported_unless_it_speaks_of_another_task():
    lost = ["- T002 Second", "- **T003** Third", "- [P] [US1] T004 Fourth"]
    others = [
        "- [ ] T001 First",
        "  - T001a Part of it",
        "## Notes",
        "- T001 comes first",
        "- t3.micro will do",
    ]
    assert read("\n".join(others + lost)).unread == list(enumerate(lost, 6))


TABLE = "| ID | Task | Status |\n|---|---|---|\n"


@pytest.mark.parametrize(
    ("text", "intents", "ticked"),
    [
        (
            "## Core\n### T001: One\nHow.\n- [ ] It works\n### Task T002 - Two ✅\n",
            ["T001 One How. - It works (Core)"],
            "## Core\n### [X] T001: One\nHow.\n- [ ] It works\n### Task T002 - Two ✅\n",
        ),
        ("## [ ] **T001** One\n## [x] T002 Two\n", ["T001 One"], "## [x] **T001** One\n## [x] T002 Two\n"),
        ("### T001 One\n**Status**: Pending\n", ["T001 One"], "### T001 One\n**Status**: Done\n"),
        ("### Task 1: One\nHow.\n", ["Task 1: One How."], "### [X] Task 1: One\nHow.\n"),
        ("### Task 1: One\n- [ ] Step\n", ["Step"], "### Task 1: One\n- [X] Step\n"),
        ("### T001 All\n- [ ] T001a Part\n", ["T001a Part"], "### T001 All\n- [X] T001a Part\n"),
        (
            f"{TABLE}| T001 | Één | todo |\n| T002 | Two | Done |\n| T003 | Three | |\n",
            ["T001 Één", "T003 Three"],
            f"{TABLE}| T001 | Één | Done |\n| T002 | Two | Done |\n| T003 | Three | Done|\n",
        ),
        (f"{TABLE}| T001 | One | ⬜ |\n", ["T001 One"], f"{TABLE}| T001 | One | ✅ |\n"),
        ("| | Task |\n|-|-|\n| [ ] | One |\n", ["One"], "| | Task |\n|-|-|\n| [X] | One |\n"),
        (
            "ID | Task | File\n--|--|--\nT001 | One | a.py\n",
            ["T001 One (File: a.py)"],
            "ID | Task | File\n--|--|--\n[X] T001 | One | a.py\n",
        ),
        (
            f"{TABLE}| T001 | One | [ ] |\n\n### T001\nHow.\n",
            ["T001 How. One"],
            f"{TABLE}| T001 | One | [X] |\n\n### T001\nHow.\n",
        ),
        (
            "- [ ] T001 One\n\n### T001-T002 notes\n| Task | Needs |\n|-|-|\n| T001 | none |\n",
            ["T001 One"],
            "- [X] T001 One\n\n### T001-T002 notes\n| Task | Needs |\n|-|-|\n| T001 | none |\n",
        ),
    ],
)
def test_headings_and_rows_are_planned_and_ticked(tmp_path, text, intents, ticked):
    file, found = tmp_path / "tasks.md", read(text)
    file.write_text(text, "utf-8")
    assert [task.intent for task in found.open] == intents
    assert not found.unread

    tasks.set_boxes(file, found, {task.key: True for task in found.all})

    assert file.read_text("utf-8") == ticked
    assert [(task.intent, task.done) for task in read(ticked).all] == [
        (task.intent, True) for task in found.all
    ]


def test_a_task_in_another_form_is_reported():
    found = read(
        f"**T001**: One\n\n{TABLE}| T002 | Two | Cancelled |\n\n## T003\nStatus: dropped\n## T5 models"
    )
    assert [line for line, _ in found.unread] == [1, 5, 7]
    assert not found.all


def test_paths_are_hints(tmp_path):
    (task,) = read(
        "- [ ] T001 In `src/a.py`, docs/ and/or b.rs (e.g. 0.4.1), not ../c.py, /d.py or http://e.org/f.py"
    ).all
    assert tasks.paths_in(task, tmp_path) == ["src/a.py", "docs/", "b.rs"]


ROWS = st.tuples(
    st.sampled_from("-*+"), st.sampled_from(" xX"), st.text("aé🎯 []\u2028", max_size=8), st.booleans()
)


@given(
    st.lists(ROWS, min_size=1, max_size=8),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\ufeff"]),
    st.data(),
)
def test_however_it_is_saved_no_task_is_lost_and_a_tick_is_one_byte(
    tmp_path_factory, rows, newline, bom, data
):
    lines = [
        f"{bullet} [{mark}] T{n:03} {text}" + "\n  more" * wraps
        for n, (bullet, mark, text, wraps) in enumerate(rows)
    ]
    clean = "\n".join(lines)
    file = tmp_path_factory.getbasetemp() / "tasks.md"
    file.write_bytes(before := (bom + clean.replace("\n", newline)).encode())

    found = tasks.parse(Document(before))

    assert [task[:4] for task in found.all] == [task[:4] for task in read(clean).all]
    assert [task.done for task in found.all] == [mark != " " for _, mark, _, _ in rows] and not found.unread
    chosen = data.draw(st.sampled_from(found.all))
    tasks.set_boxes(file, found, {chosen.key: not chosen.done})
    after = file.read_bytes()
    assert sum(a != b for a, b in zip(before, after, strict=True)) == 1
    assert [task.done for task in tasks.parse(Document(after)).all] == [
        task.done != (task is chosen) for task in found.all
    ]


def test_a_new_feature_goes_on_a_branch_with_no_approval_for_its_ignored_pointer(calc):
    calc.git("config", "user.name", "Test")
    calc.git("config", "user.email", "test@example.org")
    worker = drafting(DOCUMENTS, by_step("", NOTES, FIX))
    assert ending(go(select(calc, SPEC_KIT), worker, "--branch=double")) == CHECKED
    assert TASKS in calc.git("ls-tree", "-r", "double")


# The real Spec Kit


def specify(project):
    flags = "--here", "--force", "--non-interactive", "--ignore-agent-tools", "--script=sh"
    subprocess.run(
        ["specify", "init", *flags], cwd=project.root, env=project.env, check=True, capture_output=True
    )
    return select(project, {}, check=UNITTEST)


@pytest.mark.real_speckit
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_real_feature_is_planned_interrupted_and_proven(calc, stop):
    create = [
        "bash",
        ".specify/scripts/bash/create-new-feature.sh",
        "--short-name",
        "double",
        "Double numbers",
    ]
    subprocess.run(create, cwd=specify(calc).root, env=calc.env, check=True, capture_output=True)
    result = go(calc, command="plan")
    assert ending(result) == BLOCKED and "spec.md is still the template" in result.json["summary"]
    untouched = {TASKS: DOCUMENTS[TASKS].replace("- [x] T001 Create calc.py\n", "")}
    assert len(go(calc, drafting(DOCUMENTS | untouched), command="plan").json["steps"]) == 2

    waits = "import pathlib, time; (pathlib.Path.home() / 'midway').touch(); time.sleep(900)"
    with calc.start("run", calc.worker(by_step(NOTES, waits))) as process:
        wait_for((calc.home / "midway").exists)
        process.send_signal(stop)
    assert boxes(calc, unlanded=True) == [True, False]

    assert ending(go(calc, by_step("raise SystemExit(1)", FIX))) == PROVEN and all(boxes(calc))
    assert calc.boundline("evidence", "verify").exit_code == 0
    assert calc.boundline("adapter", "test", "--project=.").exit_code == 0


@pytest.mark.real_speckit
def test_two_real_features_in_a_row_are_proven(calc, model):
    assert ending(go(specify(calc), drafting(DOCUMENTS, by_step("", NOTES, FIX)))) == PROVEN
    calc.commit()
    first, second = "specs/001-make-double-right", "specs/002-triple-numbers"
    spec, plan, listed = (f"{second}/{name}.md" for name in ("spec", "plan", "tasks"))
    marker = "[NEEDS CLARIFICATION: floats too?]"
    test = "import unittest\n\nimport calc\n\n\nclass TripleTest(unittest.TestCase):\n"
    test += "    def test_five(self):\n        self.assertEqual(calc.triple(5), 15)\n"
    triple = "n * 2\n\n\ndef triple(n):\n    return n * 3"
    model.replies = [
        call("delete_file", path=spec),
        [call("create_file", path=spec, content=f"# Tripling\n\nOf integers. {marker}\n"), FINISH],
        [call("edit_file", path=spec, old=marker, new="Of floats too."), FINISH],
        call("delete_file", path=plan),
        call("create_file", path=f"{second}/research.md", content="Nothing to look up.\n"),
        [call("create_file", path=plan, content="# Tripling\n\nMultiply.\n"), FINISH],
        [call("create_file", path=listed, content="- [ ] T001 Add triple()\n- [ ] T002 Test it\n"), FINISH],
        [call("edit_file", path="calc.py", old="n * 2", new=triple), FINISH],
        [call("create_file", path="test_triple.py", content=test), FINISH],
    ]

    asked = calc.boundline("run", "Triple numbers", "--model=openai:scripted", "--json")
    assert ending(asked) == BLOCKED and "floats too?" in asked.json["summary"]
    result = calc.boundline("revise", "Yes, floats too.", "--json")

    assert ending(result) == PROVEN
    assert json.loads(calc.read(".specify/feature.json"))["feature_directory"] == second
    assert all(boxes(calc, f"{first}/tasks.md")) and boxes(calc, listed) == [True, True]
    assert calc.boundline("evidence", "verify").exit_code == 0


@pytest.mark.real_speckit
def test_the_adapter_conforms_in_a_real_project_with_no_feature(calc):
    said = specify(calc).boundline("adapter", "test", "--project=.").stdout
    assert "After a draft, a resume." in said and said.endswith("It conforms.\n")


@pytest.mark.real_speckit
@pytest.mark.parametrize("name", ["plan", "tasks"])
def test_the_real_templates_are_never_taken_for_documents(calc, name):
    template = specify(calc).read(f".specify/templates/{name}-template.md")
    retitled = template.replace("[FEATURE NAME]", "Doubling").replace("[FEATURE]", "Doubling")
    calc.write(DOCUMENTS | POINTER | {f"{FEATURE}/{name}.md": retitled})
    assert f"{name}.md is still the template" in go(calc, command="plan").json["summary"]
