"""The fold that turns a journal's events into a session."""

from collections.abc import Iterable, Mapping

import attrs

from boundline_core.errors import Exit
from boundline_core.journal.events.base import CORE, Event
from boundline_core.journal.ledger import Checkpoint, Deed
from boundline_core.journal.session import Approval, Progress, Session
from boundline_core.layout import is_rule_file
from boundline_core.records import bundles
from boundline_core.records.convert import load
from boundline_core.records.findings import Finding, Verdict
from boundline_core.records.settings import ROUTED
from boundline_core.records.tasks import ContextItem, Owner, Plan
from boundline_core.records.tree import Edit, is_folder

_REFUSALS = ("effect_refused", "context_overflow", "limit_reached")  # a replay would end the same way


def fold(id: str, events: Iterable[Event]) -> Session:
    session = Session(id)
    for event in events:
        apply(session, event)
    return session


def apply(session: Session, event: Event) -> None:
    session.seq = event.seq
    if event.source == CORE:
        for aspect in (_course, _work, _effects, _spending, _files, _checkpoints):
            aspect(session, event)
    elif event.summary and not session.trial:  # what is said of another tree would mislead in `status`
        session.notes[event.source] = event.summary.partition("\n")[0]


def _course(session: Session, event: Event) -> None:
    """Where the session stands in its workflow."""
    data = event.data
    match event.kind:
        case "session.started":
            session.state, session.goal, session.flags = "goal_captured", data["goal"], dict(data["flags"])
            session.briefs = load(data["briefs"], tuple[ContextItem, ...])
            session.by_products, session.left_out = list(data["by_products"]), set(data["by_products"])
        case "session.set_aside":
            session.summary = event.summary
        case "session.abandoned":
            session.abandoned = True
            _reopen(session, "run", event.summary)
        case "flags.set":
            session.flags = dict(data["flags"])
        case "run.started":
            session.started, session.skipped = data, dict(data["skipped"])
            if not data["settings"]["adapter"]["name"]:
                session.owners |= {name: Owner(stage=name) for name in ROUTED if name not in session.finished}
        case "state.changed":
            session.state, session.reason, session.summary = data["state"], data["reason"], event.summary
            session.next_command, session.exit_code = data["next_command"], Exit(data["exit_code"])
            session.waiting = session.waiting if session.exit_code is Exit.WAITING else None
            if session.state == "failed":
                _grant_fresh_attempts(session)
            elif session.reason == "guardian_fault":
                session.round += 1
            elif session.reason in _REFUSALS:
                session.round += 1
                _interrupt(session)
        case "stage.started":
            session.entered.add(data["stage"])
        case "stage.routed":
            session.owners |= {owner.stage: owner for owner in load(data["owners"], list[Owner])}
        case "files.sealed":
            session.sealed.update(data["digests"])
        case "paperwork.noted":
            session.paperwork.update(data["paths"])
        case "stage.finished":
            if data["stage"] not in session.finished:
                session.finished.append(data["stage"])
            session.judged[data["stage"]] = data.get("tree")
        case "stage.interrupted":
            session.round += 1
        case "approval.requested":
            session.waiting = data["id"]
            session.approvals[data["id"]] = Approval(
                data["id"], data["question"], load(data["findings"], tuple[Finding, ...])
            )
        case "approval.answered":
            session.waiting, session.summary, session.next_command = None, event.summary, "boundline run"
            approval = session.approvals[data["id"]]
            approval.approved, approval.reason = data["approved"], data["reason"]
            if approval.findings and not approval.approved:  # other questions are a choice between two ways
                answer = f"You said no: {approval.reason}" if approval.reason else "You said no."
                session.refused.append(f"{approval.question} {answer}")
        case "plugin.skipped":
            session.skipped[data["plugin"]] = data["cause"]


def _work(session: Session, event: Event) -> None:
    """The plan and its attempts."""
    data = event.data
    match event.kind:
        case "goal.revised":
            session.goal, session.briefs = data["goal"], load(data["briefs"], tuple[ContextItem, ...])
            if session.state == "completed" and session.verdict:
                session.spent.append(session.verdict)
                session.touch_up_start = session.touch_up_start or session.verdict.tree
            session.touch_up_end = data.get("tree") or session.touch_up_end
            _drop_plan(session, keep=session.steps_passed)
            _reopen(session, "plan", event.summary)
        case "plan.requested":
            session.given_plan = load(data["plan"], Plan) if data["plan"] else None
            _reopen(session, "plan", "")
        case "plan.adopted":
            session.plan, session.verdict = load(data["plan"], Plan), None
            steps = [Progress(number, step) for number, step in enumerate(session.plan.steps, 1)]
            session.steps[session.settled :] = steps[session.settled :]
        case "context.packed":
            session.context = {key: value for key, value in data.items() if key != "elapsed"}
        case "attempt.started":
            progress = session.steps[data["step"] - 1]
            progress.began = event.seq if progress.outcome == "pending" else progress.began
            progress.outcome, progress.serial, session.seen = "running", event.seq, {}
            progress.findings += load(data["warnings"], tuple[Finding, ...])
        case "attempt.finished":
            progress = session.steps[data["step"] - 1]
            progress.outcome, progress.said = data["outcome"], data["said"]
            if progress.outcome != "interrupted":
                progress.attempts += 1
                progress.findings = load(data["findings"], tuple[Finding, ...])
            if progress.outcome == "passed" and session.verdict:
                session.accepted = progress.tree = session.verdict.tree
        case "opinion.weighed":
            session.opinions.pop((data["by"], data["on"]), None)  # the latest stands last
            session.opinions[data["by"], data["on"]] = data["opinion"]
        case "work.returned":
            session.steps[-1].outcome = "returned"
            session.steps[-1].findings = load(data["findings"], tuple[Finding, ...])
            session.returns += 1
            _rewind(session, "run")
        case "work.touched_up":
            session.touch_up_start, session.touch_up_end = session.touch_up_start or data["completed"], None
            session.state, session.summary = "running", event.summary
            session.verdict = session.evidence = session.commit = None
            session.round += 1
        case "restore.finished":
            _revert_steps(session, data["steps_passed"])
            _reopen(session, "run" if session.plan else "plan", event.summary)
        case "session.resumed":
            session.abandoned = False
            if data["damaged"]:
                _interrupt(session)
            _reopen(session, "run" if session.plan else "plan", event.summary)


def _effects(session: Session, event: Event) -> None:
    data = event.data
    if event.kind == "effect.started":
        session.unfinished[data["key"]] = event
    elif event.kind == "request.failed":
        session.unfinished.pop(data["key"], None)
    elif event.kind == "effect.paused":
        del session.unfinished[data["key"]]
        session.leased.add(data["key"])
    elif event.kind in ("effect.finished", "effect.abandoned"):
        started = session.unfinished.pop(data["key"], None)
        (session.results if event.kind == "effect.finished" else session.cut_short)[data["key"]] = event
        if started and data["effect"] == "run" and "result" in data and not session.trial:
            name = started.data["command"] if started.summary.startswith("$ ") else started.summary
            session.exit_codes[name] = data["result"]["exit_code"]
        session.seen.update(data.get("seen", {}))
        if data["effect"] == "write":
            for path in session.seen.keys() & data.get("edits", {}).keys():
                session.seen[path] = (data["edits"][path]["after"] or {"digest": ""})["digest"]


def _spending(session: Session, event: Event) -> None:
    data, spending = event.data, session.spending
    spending.seconds = data.get("elapsed", spending.seconds)
    spending.attempts += event.kind == "attempt.started"
    spending.calls += event.kind == "effect.started" and data["effect"] == "ask"
    if "tokens" in data:
        spending.tokens += data["tokens"]
        spending.cached_tokens += data["cached_tokens"]
        spending.cost += data["cost"] or 0
        for model, counts in data["unpriced"].items():
            earlier = spending.unpriced.get(model, [0, 0, 0])
            spending.unpriced[model] = [a + b for a, b in zip(earlier, counts, strict=True)]
    elif event.kind == "calls.priced":
        spending.cost += data["cost"]
        del spending.unpriced[data["of"]]


def _files(session: Session, event: Event) -> None:
    """What became of the tree, and by whose doing."""
    data = event.data
    match event.kind:
        case "baseline.taken":
            session.base = session.accepted = data["tree"]
            session.changed, session.unprotected = {}, list(data["unprotected"])
        case "baseline.started" | "baseline.finished":
            session.at_baseline = event.kind == "baseline.started"
            session.caches.update(data.get("caches", ()))
        case "tree.left_out":
            session.left_out.update(data["paths"])
        case "trial.started":
            session.trial = _edits(data["edits"])
        case "trial.finished":
            session.trial = {}
        case "effect.finished" | "effect.paused" | "effect.abandoned" | "edits.found":
            if (own := data.get("key") == bundles.KEY) and "result" in data:
                session.evidence = data["request"]
                session.skipped.pop("services.bundles", None)
            for key in ("edits", "edits_around"):
                for path, edit in _edits(data.get(key)).items():
                    # What anyone but the core does to a bundle is part of the change, to be judged.
                    aside = own or (key == "edits_around" and not bundles.is_bundle(path))
                    doubt = data.get("doubts", {}).get(path, "")
                    _do(session, path, Deed(seq=event.seq, edit=edit, doubt=doubt, aside=aside))
        case "verdict.reached":
            session.verdict = load(data["verdict"], Verdict)
            changed = {**session.changed, **_edits(data["edits"])}
            session.changed = {path: edit for path, edit in changed.items() if edit.before != edit.after}
        case "restore.started" | "restore.abandoned":
            session.restoring = event if event.kind == "restore.started" else None
        case "restore.finished":
            assert session.restoring
            edits, session.restoring = _edits(session.restoring.data["edits"]), None
            session.ledger.add_restore(event.seq, data["position"], edits, data["kept"])
            session.touched = session.ledger.net()
            session.changed = dict(session.touched)
        case "change.committed":
            session.commit, session.committed = data["commit"], event.seq
            session.touch_up_start = session.touch_up_end = None
        case "checkpoints.pruned":
            session.pruned = True


def _checkpoints(session: Session, event: Event) -> None:
    """Each stored tree that differs from the one before it becomes a checkpoint that has a name."""
    data, ledger = event.data, session.ledger
    ledger.trees.update(data[key] for key in ("tree", "around") if data.get(key))
    for edit in (edit for key in ("edits", "edits_around") for edit in data.get(key, {}).values()):
        ledger.digests.update(side["digest"] for side in edit.values() if side)
    match event.kind:
        case "baseline.taken":
            _mark(session, event, data["tree"], "Before the work")
        case "effect.started" if "tree" in data and not session.trial:
            _mark(session, event, data["tree"], f"Before {event.summary}")
        case "effect.finished" | "effect.paused" | "effect.abandoned" if "tree" in data and not session.trial:
            _mark(session, event, data["tree"], f"After {event.summary}")
        case "checkpoint.taken":
            _mark(session, event, data["tree"], event.summary)
        case "restore.started":
            _mark(session, event, data["tree"], f"Before the {event.summary.lower()}")
        case "verdict.reached":
            ledger.trees.add(data["verdict"]["tree"])
        case "attempt.finished" if session.verdict and data["outcome"] in ("passed", "rejected"):
            _mark(session, event, session.verdict.tree, event.summary.rstrip("."), rename=True)


def _mark(session: Session, event: Event, tree: str, label: str, *, rename: bool = False) -> None:
    points, passed, label = session.ledger.checkpoints, session.steps_passed, label.partition("\n")[0]
    if points and points[-1].tree == tree and points[-1].seq >= session.ledger.latest:
        if rename and points[-1].label.startswith(("Before $", "After $")):
            points[-1] = attrs.evolve(points[-1], label=label, steps_passed=passed, plan=session.plan)
        if points[-1].steps_passed == passed:
            return
    points.append(
        Checkpoint(
            id=session.next_checkpoint,
            time=event.time,
            label=label,
            tree=tree,
            seq=event.seq,
            steps_passed=passed,
            plan=session.plan,
        )
    )


def _do(session: Session, path: str, deed: Deed) -> None:
    edit = deed.edit
    if path in session.trial:
        return
    if session.at_baseline and edit.before is None:
        if not is_folder(path):
            session.by_products.append(path)
            session.left_out.add(path)
        return
    if session.at_baseline and not is_rule_file(path):  # no work is done yet, and you may still be typing
        deed = attrs.evolve(
            deed, aside=True, doubt="it changed during the first checks, perhaps by your hand"
        )
    session.ledger.add(path, deed)
    if not (deed.aside or is_folder(path)):
        for edits in (session.touched, session.changed):
            edits[path] = Edit(edits.get(path, edit).before, edit.after)
            if edits[path].before == edit.after:
                del edits[path]


def _edits(data: Mapping[str, object] | None) -> dict[str, Edit]:
    return load(data, dict[str, Edit]) if data else {}


def _revert_steps(session: Session, passed: int) -> None:
    """Steps that served an earlier wording of the goal are not done again: the rest is planned anew."""
    for progress in session.steps[:passed]:
        progress.outcome, progress.findings = "passed", ()
    session.steps[passed:] = [
        Progress(each.number, each.step, began=each.began, tree=each.tree) for each in session.steps[passed:]
    ]
    session.accepted = (passed and session.steps[passed - 1].tree) or session.base
    if passed < session.settled:
        _drop_plan(session, keep=passed)
        session.spent = session.spent if passed else []


def _interrupt(session: Session) -> None:
    if session.current and session.current.outcome == "running":
        session.current.outcome = "interrupted"


def _drop_plan(session: Session, *, keep: int) -> None:
    session.plan = session.given_plan = None
    session.settled, session.steps = keep, session.steps[:keep]


def _reopen(session: Session, stage: str, summary: str) -> None:
    """Go back to a stage. No verdict, approval or ending carries over."""
    _rewind(session, stage)
    session.state = "planned" if "plan" in session.finished else "goal_captured"
    session.summary, session.exit_code, session.returns, session.approvals = summary, Exit.DONE, 0, {}
    session.verdict = session.reason = session.next_command = session.waiting = session.commit = None
    session.evidence = None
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
    for progress in session.steps:
        progress.forgiven = progress.attempts
