"""Squaring the journal with the disk after a crash or an interruption."""

from boundline_core.convert import load
from boundline_core.runtime import Runtime
from boundline_core.storage import draft_of
from boundline_core.tree import Edit


def after_crash(runtime: Runtime) -> None:
    settle_effects(runtime, crashed=True)
    end_trial(runtime)


def settle_effects(runtime: Runtime, *, crashed: bool = False) -> None:
    """Close each effect that has an intent but no result, keeping track of what it did to the files."""
    for started in list(runtime.session.unfinished.values()):
        data = started.data
        identity = {key: data[key] for key in ("effect", "key", "request")}
        summary = f"{started.summary} (cut short)"
        if data["effect"] == "write":
            ((path, edit),) = load(data["edits"], dict[str, Edit]).items()
            draft_of(runtime.layout.root / path).unlink(missing_ok=True)
            if runtime.disk.entry(path) == edit.after:
                runtime.record(
                    "effect.finished", started.summary, **identity, result=None, edits={path: edit}
                )
                continue
        elif data["effect"] == "run":
            # Since a crash, anyone may have edited anything. A check is unlikely to have; a worker may have.
            if not (crashed and data["repeatable"]):
                edits = runtime.tree(data["tree"]).edits_to(runtime.checkpoint())
                identity |= {"edits": edits, "after_crash": crashed}
            if not data["repeatable"]:
                runtime.record("effect.finished", summary, **identity, unknown=True)
                continue
        runtime.record("effect.abandoned", summary, **identity)


def end_trial(runtime: Runtime) -> None:
    """Bring back the files that a trial replaced, asking about any that has changed since."""
    if not (trial := runtime.session.trial):
        return
    strays = {}
    for path, edit in trial.items():
        draft_of(runtime.layout.root / path).unlink(missing_ok=True)
        found = runtime.disk.entry(path)
        if found == edit.after:
            runtime.put(path, edit.before)
        elif found != edit.before:
            strays[path] = found
    question = (
        f"{', '.join(strays)} changed while another version was being tried in its place. "
        "Approve to put back what was there before; reject to keep what is there now."
    )
    if strays and runtime.consent(["trial", strays], question) is None:
        runtime.checkpoint()
        for path in strays:
            runtime.put(path, trial[path].before)
    runtime.record("trial.finished", "The files are back.")
