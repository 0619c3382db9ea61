"""Where a session stands: its runs, stages, approvals and steps."""

from boundline_core.errors import Exit
from boundline_core.journal.events.base import CoreEvent
from boundline_core.journal.events.checkouts import LandingRequested
from boundline_core.journal.events.files import RestoreFinished
from boundline_core.journal.events.sessions import (
    FeedbackGiven,
    FlagsSet,
    GoalRevised,
    PluginSkipped,
    RunStarted,
    SessionAbandoned,
    SessionResumed,
    SessionSetAside,
    SessionStarted,
    StageFinished,
    StageInterrupted,
    StageRouted,
    StageStarted,
    StateChanged,
)
from boundline_core.journal.events.work import (
    ApprovalAnswered,
    ApprovalRequested,
    AttemptFinished,
    AttemptStarted,
    ContextPacked,
    ExtraRoundFinished,
    ExtraRoundStarted,
    FilesSealed,
    OpinionWeighed,
    PlanAdopted,
    PlanningDocumentsNoted,
    PlanRequested,
    RaceDecided,
    WorkReturned,
    WorkTouchedUp,
)
from boundline_core.journal.session import Approval, Session, StepState
from boundline_core.records.findings import Finding
from boundline_core.records.settings import ROUTED
from boundline_core.records.tasks import Owner

_REFUSALS = ("effect_refused", "context_overflow", "limit_reached")  # a replay would end the same way


def fold_runs(session: Session, event: CoreEvent) -> None:
    match event:
        case SessionStarted():
            session.state, session.goal, session.briefs = "goal_captured", event.goal, event.briefs
            session.flags = dict(event.flags)
            session.is_background, session.repository = event.background, event.repository
            session.by_products, session.left_out = list(event.by_products), set(event.by_products)
        case SessionSetAside():
            session.summary = event.summary
        case SessionAbandoned():
            session.abandoned = True
            _reopen(session, "run", event.summary)
        case SessionResumed():
            session.abandoned = session.is_background = False
            if event.damaged:
                _interrupt(session)
            _reopen(session, "run" if session.plan else "plan", event.summary)
        case FlagsSet():
            session.flags = dict(event.flags)
        case RunStarted():
            session.run, session.skipped = event, dict(event.skipped)
            if not event.settings["adapter"]["name"]:
                session.owners |= {name: Owner(stage=name) for name in ROUTED if name not in session.finished}
        case StateChanged():
            _change_state(session, event)
        case PluginSkipped():
            session.skipped[event.plugin] = event.cause


def fold_stages(session: Session, event: CoreEvent) -> None:
    match event:
        case StageStarted():
            session.entered.add(event.stage)
        case StageRouted():
            session.owners |= {owner.stage: owner for owner in event.owners}
        case StageFinished():
            if event.stage not in session.finished:
                session.finished.append(event.stage)
            session.judged[event.stage] = event.tree
        case StageInterrupted():
            session.round += 1
        case FilesSealed():
            session.sealed.update(event.digests)
        case PlanningDocumentsNoted():
            session.planning_documents.update(event.paths)
        case OpinionWeighed():
            session.opinions.pop((event.by, event.on), None)  # the latest stands last
            session.opinions[event.by, event.on] = event.opinion


def fold_approvals(session: Session, event: CoreEvent) -> None:
    match event:
        case ApprovalRequested():
            session.waiting = event.id
            session.approvals[event.id] = Approval(event.id, event.question, event.findings)
        case ApprovalAnswered():
            session.waiting, session.summary, session.next_command = None, event.summary, "boundline run"
            approval = session.approvals[event.id]
            approval.approved, approval.reason = event.approved, event.reason
            if approval.findings and not approval.approved:  # other questions are a choice between two ways
                answer = f"You said no: {approval.reason}" if approval.reason else "You said no."
                session.refused.append(f"{approval.question} {answer}")


def fold_steps(session: Session, event: CoreEvent) -> None:
    match event:
        case GoalRevised():
            _revise_goal(session, event)
        case FeedbackGiven():
            _take_feedback(session, event)
        case PlanRequested():
            session.given_plan = event.plan
            _reopen(session, "plan", "")
        case PlanAdopted():
            session.plan, session.verdict, session.race = event.plan, None, None
            steps = [StepState(number, step) for number, step in enumerate(event.plan.steps, 1)]
            session.steps[session.kept_steps :] = steps[session.kept_steps :]
        case ContextPacked():
            session.context = {key: value for key, value in event.data.items() if key != "elapsed"}
        case AttemptStarted():
            step = session.steps[event.step - 1]
            if step.outcome == "pending":
                step.began = event.seq
            step.outcome, step.serial, session.seen = "running", event.seq, {}
            step.findings += event.warnings
        case AttemptFinished():
            _finish_attempt(session, event)
        case RaceDecided():
            session.race, session.is_race_won = event, False
        case ExtraRoundStarted():
            session.extra_round = event
        case ExtraRoundFinished():
            session.has_had_extra_round = True
        case WorkReturned():
            session.steps[-1].outcome, session.steps[-1].findings = "returned", event.findings
            session.returns += 1
            _rewind(session, "run")
        case WorkTouchedUp():
            session.touch_up_start, session.touch_up_end = session.touch_up_start or event.completed, None
            session.state, session.summary = "running", event.summary
            session.verdict = session.evidence = session.commit = None
            session.round += 1
        case LandingRequested():
            session.state = "running" if session.state == "completed" else session.state
            session.evidence = session.commit = session.branch = None
            session.is_merging = True
        case RestoreFinished():
            session.race = None
            _revert_steps(session, event.steps_passed)
            _reopen(session, "run" if session.plan else "plan", event.summary)


def _change_state(session: Session, event: StateChanged) -> None:
    session.state, session.reason, session.summary = event.state, event.reason, event.summary
    session.next_command, session.exit_code = event.next_command, Exit(event.exit_code)
    if session.exit_code is not Exit.WAITING:
        session.waiting = None
    if session.state == "failed":
        _grant_fresh_attempts(session)
    elif session.reason == "guardian_fault":
        session.round += 1
    elif session.reason in _REFUSALS:
        session.round += 1
        _interrupt(session)


def _revise_goal(session: Session, event: GoalRevised) -> None:
    session.goal, session.briefs = event.goal, event.briefs
    session.feedback, session.change_before_feedback = [], None
    if session.state == "completed" and session.verdict:
        session.earlier_verdicts.append(session.verdict)
        session.touch_up_start = session.touch_up_start or session.verdict.tree
    session.touch_up_end = event.tree or session.touch_up_end
    _drop_plan(session, keep=session.steps_passed)
    _reopen(session, "plan", event.summary)


def _take_feedback(session: Session, event: FeedbackGiven) -> None:
    """Reopen the step that the work stopped at, or the last one, with fresh attempts."""
    session.feedback.append(event.text)
    session.change_before_feedback = dict(session.changed) if session.state == "completed" else None
    session.touch_up_end, session.redoes_conflicts = event.tree or session.touch_up_end, True
    if session.steps and (step := session.current or session.steps[-1]).outcome != "pending":
        step.outcome, step.findings, step.earlier_attempts = "returned", _objections(session), step.attempts
    _reopen(session, "run" if session.plan else "plan", event.summary)


def _objections(session: Session) -> tuple[Finding, ...]:
    """Return what has kept the work from completing."""
    if session.waiting:
        return session.approvals[session.waiting].findings
    if session.current:
        return session.current.findings
    return (
        tuple(each for each in session.verdict.findings if each.severity == "blocker")
        if session.verdict
        else ()
    )


def _finish_attempt(session: Session, event: AttemptFinished) -> None:
    step = session.steps[event.step - 1]
    step.outcome, step.said = event.outcome, event.said
    session.has_had_extra_round = bool(session.extra_round)
    if event.outcome != "interrupted":
        step.attempts += 1
        step.findings = event.findings
    if event.outcome == "passed" and session.verdict:
        session.accepted = step.tree = session.verdict.tree
        session.is_race_won = True


def _revert_steps(session: Session, passed: int) -> None:
    """Steps that served an earlier wording of the goal are not done again: the rest is planned anew."""
    for step in session.steps[:passed]:
        step.outcome, step.findings = "passed", ()
    session.steps[passed:] = [
        StepState(each.number, each.step, began=each.began, tree=each.tree) for each in session.steps[passed:]
    ]
    session.accepted = (passed and session.steps[passed - 1].tree) or session.base
    if passed < session.kept_steps:
        _drop_plan(session, keep=passed)
        session.earlier_verdicts = session.earlier_verdicts if passed else []


def _interrupt(session: Session) -> None:
    if session.current and session.current.outcome == "running":
        session.current.outcome = "interrupted"


def _drop_plan(session: Session, *, keep: int) -> None:
    session.plan = session.given_plan = None
    session.kept_steps, session.steps = keep, session.steps[:keep]


def _reopen(session: Session, stage: str, summary: str) -> None:
    """Go back to a stage. No verdict, approval or ending carries over."""
    _rewind(session, stage)
    session.state = "planned" if "plan" in session.finished else "goal_captured"
    session.summary, session.exit_code, session.returns, session.approvals = summary, Exit.DONE, 0, {}
    session.verdict = session.reason = session.next_command = session.waiting = session.commit = None
    session.evidence = session.branch = session.extra_round = None
    session.has_had_extra_round = False
    if session.is_touched_up:
        session.touch_up_start = None
    standing = [f"step {each.number}" for each in session.steps[: session.steps_passed]]
    if stage != "plan":
        standing.append("the plan")
    session.opinions = {(by, on): each for (by, on), each in session.opinions.items() if on in standing}
    if session.abandoned:
        session.state, session.reason, session.exit_code = "failed", "abandoned", Exit.REJECTED


def _rewind(session: Session, stage: str) -> None:
    session.round += 1
    if stage in session.finished:
        del session.finished[session.finished.index(stage) :]


def _grant_fresh_attempts(session: Session) -> None:
    session.round += 1
    session.returns = 0
    session.approvals = {id: approval for id, approval in session.approvals.items() if approval.approved}
    for step in session.steps:
        step.earlier_attempts = step.attempts
