"""When the breaker warns, opens and closes, on records."""

import attrs
import pytest
from recorded import Recorded, result
from support import call

from boundline_core import api
from boundline_plugins.guardians import breaker
from boundline_plugins.guardians.breaker import signatures
from boundline_plugins.guardians.breaker.circuit import BreakerSwitched, Circuit
from boundline_plugins.guardians.breaker.decisions import Options
from boundline_plugins.guardians.breaker.tally import IDLE, Tally

TOOL = api.ToolSpec(name="any", description="", parameters={})
BLOCKER = api.Finding(message="It fails.")


class Session(Recorded):
    """A session in its first attempt, whose worker asks the breaker as the real one does."""

    def __init__(self, *, baseline="", steps=1, cooldown=0, **settings):
        super().__init__("guardians.breaker", **settings)
        self.options = Options(cooldown=cooldown)
        self.circuit = Circuit(allow_old_failures=self.settings.allow_old_failures)
        self.findings, self.replies, self._unsent, self._files = [], 0, (), {}
        self.run()
        self.check(baseline)
        self.add(api.PlanAdopted, plan=api.Plan(steps=(api.Step(intent="Work"),) * steps))
        self.attempt()

    def get(self, protocol):
        return self.circuit

    @property
    def switches(self):
        return [each.state for each in self.events_of(BreakerSwitched)]

    @property
    def warnings(self):
        return [each.message for each in self.findings if not each.pause]

    def allows(self, kind="attempt", **fields):
        found = list(breaker.check(api.Action(kind=kind, summary="", **fields), self))
        self.findings += found
        return not any(each.pause for each in found)

    def run(self, model="one"):
        self.add(api.RunStarted, worker="model", model=model)

    def attempt(self):
        if is_allowed := self.allows():
            self.add(api.AttemptStarted, step=1)
        return is_allowed

    def finish(self, outcome="rejected", findings=(BLOCKER,)):
        self.add(api.AttemptFinished, step=1, outcome=outcome, findings=findings)

    def reply(self, tool, answer="", *, is_error=False, role="work", **arguments):
        """Have the model make one call, unless the breaker stops the request. Return whether it did."""
        if not self.allows("ask", request=api.Request(messages=self._unsent, role=role)):
            return False
        self.replies += 1
        key = f"ask#{self.replies}"
        self.add(api.RequestStarted, key=key, role=role, messages=self._unsent, continues="it", tools=(TOOL,))
        self.add(api.RequestFinished, effect="ask", key=key)
        self._unsent = (
            api.Message(role="assistant", tool_calls=(api.ToolCall(id="1", **call(tool, **arguments)),)),
            api.Message(role="tool", tool_call_id="1", content=answer, is_error=is_error),
        )
        return True

    def write(self, path, text):
        edit = api.Edit(api.Entry(self._files.get(path, "old"), 0), api.Entry(text, 0))
        self._files[path] = text
        self.add(api.WriteFinished, effect="write", key="write", edits={path: edit})

    def check(self, tests, message="", partial=False):
        ran = result(tests)
        named = tuple(attrs.evolve(test, message=message) for test in ran.tests)
        ran = attrs.evolve(ran, report=api.TestReport(tests=named))
        self.add(api.CheckRan, check="check", partial=partial, result=ran)

    # What a model does in one reply

    def misses(self, **fields):
        return self.reply("edit_file", "No such text.", is_error=True, **fields)

    def reads(self, path):
        return self.reply("read_file", self._files.get(path, "old"), path=path)

    def edits(self, path, text):
        if is_allowed := self.reply("edit_file", "Done.", path=path, old=self._files.get(path), new=text):
            self.write(path, text)
        return is_allowed

    def tests(self, tests, message=""):
        if is_allowed := self.reply("run_command", tests + message):
            self.check(tests, message)
        return is_allowed

    def misses_until_stopped(self):
        before = self.replies
        while self.misses():
            assert self.replies < 50
        return self.replies - before

    def fails_until_stopped(self):
        """Return the number of attempts, the current one included, that fail in the same way."""
        for attempts in range(1, 50):
            self.finish()
            if not self.attempt():
                return attempts
        raise AssertionError("it never stopped")


def stopped(**options):
    session = Session(**options)
    session.misses_until_stopped()
    return session


def test_it_warns_once_before_it_opens():
    session = stopped()
    assert session.warnings == [IDLE]
    assert session.switches == ["open"]


def test_it_stays_open_within_the_run():
    assert not stopped().attempt()


def test_it_stays_open_until_the_cooldown_is_over():
    session = stopped(cooldown=300)
    session.run()
    assert not session.attempt()
    assert "one trial attempt in 300 s" in session.findings[-1].fix


@pytest.mark.parametrize(
    ("trial", "switch"),
    [
        (lambda session: session.misses_until_stopped(), "open"),
        (lambda session: session.finish("failed", findings=()), "open"),
        (lambda session: session.finish("interrupted"), "half_open"),
        (lambda session: session.reads("new.py"), "closed"),
        (lambda session: [session.check("-a -b"), session.check("-a")], "closed"),
        (lambda session: session.finish("passed"), "closed"),
    ],
    ids=["more of the same", "failed", "interrupted", "new information", "fewer failures", "passed"],
)
def test_a_new_run_gets_one_trial(trial, switch):
    session = stopped()
    session.run()
    assert session.attempt()
    trial(session)
    session.reads("any.py")
    assert session.switches[:2] == ["open", "half_open"]
    assert session.switches[-1] == switch


@pytest.mark.parametrize(
    "change",
    [
        lambda session: session.run(model="another"),
        lambda session: session.add(api.GoalRevised),
        lambda session: session.add(api.RestoreFinished),
    ],
    ids=["model", "goal", "restore"],
)
def test_a_fresh_start_closes_it_without_a_cooldown(change):
    session = stopped(cooldown=300)
    change(session)
    assert session.attempt()
    assert session.switches == ["open", "closed"]


def test_a_resumed_run_finds_it_as_it_was():
    session = stopped()
    resumed = Circuit()
    resumed.follow(session.journal)
    assert (resumed.state, resumed.cause) == ("open", IDLE)


def test_the_same_rejection_opens_it_and_the_trial_is_one_attempt():
    session = Session()
    assert session.fails_until_stopped() == 4
    assert session.warnings[0] == "The same failure keeps coming back, 2 times by now: It fails."
    session.run()
    assert session.attempt()
    assert session.fails_until_stopped() == 1


@pytest.mark.parametrize(("approved", "more"), [(True, 4), (False, 2)])
def test_an_approval_forgives_idle_replies(approved, more):
    session = Session()
    for _ in range(4):
        session.misses()
    session.add(api.ApprovalAnswered, approved=approved)
    assert session.misses_until_stopped() == more


def test_a_reviewers_requests_are_no_part_of_the_work():
    session = Session()
    assert all(session.misses(role="review") for _ in range(20))
    assert session.misses_until_stopped() == 6


def test_each_candidate_may_repeat_the_one_before():
    session = Session()
    for candidate in range(5):
        assert all(session.misses() for _ in range(4))
        session.add(api.WriteStarted, key=f"move#{candidate}", moved=True)


@pytest.mark.parametrize("other", ["AssertionError: 9 != 10", "NameError: oops"])
def test_two_failing_patches_in_turn(other):
    session = Session(baseline="-five")
    for text, message in [("one", "AssertionError: 8 != 10"), ("other", other)] * 10:
        session.reads("calc.py")
        session.edits("calc.py", text)
        session.tests("-five", message)
    assert session.replies == 9
    assert session.warnings


def test_many_similar_reads_and_edits_are_progress():
    session, paths = Session(), [f"{n}.txt" for n in range(12)]
    assert all(map(session.reads, paths))
    assert all(session.edits(path, "new") for path in paths)
    assert session.findings == []


def test_fewer_failures_each_time_is_progress():
    failing = [f"-test{n}" for n in range(6)]
    session = Session(baseline=" ".join(failing))
    for n in range(1, 6):
        session.edits(f"part{n}.py", "")
        session.tests(" ".join(failing[n:]))
    assert session.attempt()
    assert session.findings == []


@pytest.mark.parametrize(
    ("options", "in_trial", "partial", "counts"),
    [
        ({}, False, False, True),
        ({}, True, False, False),
        ({}, False, True, False),
        ({"steps": 2}, False, False, False),
        ({"allow_old_failures": True}, False, False, False),
    ],
    ids=["the last step", "another tree", "a rerun", "an earlier step", "tolerated"],
)
def test_which_returns_of_an_old_failure_count(options, in_trial, partial, counts):
    session = Session(baseline="-old", **options)
    for n in range(3):
        session.write("calc.py", f"{n}")
        if in_trial:
            session.add(api.TrialStarted, edits={"a.py": api.Edit(None, None)})
        session.check("-old", partial=partial)
        session.add(api.TrialFinished)
    session.attempt()
    assert bool(session.warnings) == counts


@pytest.mark.parametrize(("on_resume", "counts"), [("ask", True), ("rerun", False)])
def test_a_command_of_the_workers_that_keeps_failing_counts(on_resume, counts):
    session = Session()
    for n in range(2):
        session.write("calc.py", f"{n}")
        session.add(api.CommandStarted, key="run", command="make", on_resume=on_resume)
        failure = api.CommandResult(exit_code=2, output=f"error at line {n}")
        session.add(api.CommandFinished, effect="run", key="run", result=failure)
    session.attempt()
    assert bool(session.warnings) == counts


@pytest.mark.parametrize(
    ("reply", "allowed"),
    [
        (lambda session, n: session.reply("run_command", "abcdefghijklmnop"[n:], command="fortune"), 6),
        (lambda session, n: session.reply("edit_file", "Done.") and not session.write("calc.py", f"{n}"), 6),
        (lambda session, n: session.reply("search", "Nothing matches.", query=f"zzz{n}"), 11),
    ],
    ids=["noise", "growth", "nothing"],
)
def test_what_only_seems_new(reply, allowed):
    session = Session()
    assert next(n for n in range(16) if not reply(session, n)) == allowed
    assert session.circuit.cause == IDLE


@pytest.mark.parametrize(("results", "is_stuck"), [([1, 2, 3, 4, 5], False), ([5, 4, 3, 2, 1], True)])
def test_a_test_may_stay_red_while_the_work_closes_in(results, is_stuck):
    tally = Tally()
    for moment, number in enumerate(results):
        test = api.TestResult(id="test_count", outcome="failed", message=f"AssertionError: {number} != 6")
        for failure in signatures.of_tests([test]):
            tally.failures.add(failure, moment, files=1)
    assert bool(tally.stuck(repeats=5, failures=4)) == is_stuck
