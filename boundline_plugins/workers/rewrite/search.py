"""Sampling rewrites of the suspects, and trying each under the checks."""

import difflib
import functools
import itertools
from collections.abc import Iterator, Sequence

import attrs

from boundline_core.api import (
    CheckResult,
    Checks,
    EffectError,
    Message,
    Outcome,
    PluginEvent,
    Request,
    Services,
    Task,
)
from boundline_plugins._shared.prompts.tasks import fenced
from boundline_plugins._shared.runners.results import counts, ids
from boundline_plugins._shared.text.wording import count, gist
from boundline_plugins.workers.rewrite.functions import Function, rewrite_in, shape
from boundline_plugins.workers.rewrite.suspects import Suspect, find_suspects

PROMPT = """\
{goal}

This function has a bug:

{function}

A test fails with:

{failure}

Fix the bug so that the test passes. Reply with only the corrected function in a python code block."""
_MOST_UNUSABLE = 5  # replies in a row that hold no function
_HOTTEST = 1.4
_PATIENCE = 5  # times as long as the checks took before; a rewrite may loop for ever


class RewriteTried(PluginEvent, kind="candidate"):
    """The checks have run on one rewrite of a function. It has `passed` if it completes the work."""

    path: str
    rewrite: str


@attrs.frozen(kw_only=True)
class Score:
    mended: int  # failing tests that now pass; 0 if anything else broke. Journals store this name.
    complete: bool


def work(task: Task, services: Services) -> Outcome:
    try:
        return _search(task, services)
    except EffectError as refusal:
        return Outcome(status="failed", summary=str(refusal))


def _search(task: Task, services: Services) -> Outcome:
    suspects = services.remember("suspects", tuple[Suspect, ...], functools.partial(_suspects, task))
    if not suspects:
        reason = "no failing test leads to a Python function. Write such a test, or use --worker model."
        return Outcome(status="gave_up", summary=reason)
    best: tuple[Score, Function, str] | None = None
    before, tried = _results(services.branch("before")), 0
    for tried, (function, rewrite) in enumerate(_candidates(task, suspects, services), 1):
        score = services.remember(
            f"candidate {tried}", Score, functools.partial(_try, tried, function, rewrite, before)
        )
        if score.complete or score.mended > (best[0].mended if best else 0):
            best = score, function, rewrite
        if score.complete:
            break
    if best is None:
        return Outcome(
            status="failed", summary=f"None of {count(tried, 'rewrite')} mended a test without harm."
        )
    _, function, rewrite = best  # if it fixes only part, the next attempt goes on from it
    services.effects.edit(function.path, lambda text: function.splice(text or "", rewrite))
    return Outcome(summary=f"Rewrote {function}.")


def _suspects(task: Task, services: Services) -> tuple[Suspect, ...]:
    suspects = find_suspects(task, [test for result in _results(services) for test in result.tests], services)
    if suspects:
        services.record("suspects", f"Suspects: {', '.join(str(each.function) for each in suspects)}")
    return suspects


def _results(services: Services) -> list[CheckResult]:
    checks, tree = services.get(Checks), services.change().tree
    return [checks.recorded(check, tree) or checks.run(check) for check in services.settings.checks]


def _candidates(
    task: Task, suspects: Sequence[Suspect], services: Services
) -> Iterator[tuple[Function, str]]:
    """New rewrites, the smallest change of each batch first. The likeliest suspect gets every other batch."""
    options = services.options
    turns = [each for other in suspects[1:] for each in (suspects[0], other)] or suspects
    seen = {(each.function, shape(each.function.source)) for each in suspects}
    sampled, unusable, temperature = 0, 0, options.temperature
    draw = task.attempt + 10 * task.candidate
    for number, suspect in enumerate(itertools.cycle(turns)):
        if sampled >= options.samples or unusable >= _MOST_UNUSABLE:
            return
        function = suspect.function
        request = attrs.evolve(
            _request(task.goal, function, suspect.failures[number // len(turns) % len(suspect.failures)]),
            samples=min(options.batch, options.samples - sampled),
            temperature=temperature,
            max_tokens=_reply_cap(function, str(services.settings.model)),
            seed=None if options.seed is None else (options.seed * 1000 + draw) * 1000 + number,
        )
        samples = services.effects.ask(request).samples
        sampled += len(samples)
        new, unusable = {}, unusable + 1
        for sample in samples:
            if rewrite := rewrite_in(sample.content, function):
                unusable = 0
                if (key := (function, shape(rewrite))) not in seen:
                    new[key] = rewrite
        seen.update(new)
        if 2 * len(new) < len(samples):  # small models mostly copy what they are shown
            temperature = max(temperature, min(round(temperature + 0.2, 2), _HOTTEST))
        for rewrite in sorted(new.values(), key=functools.partial(_distance, function.source)):
            yield function, rewrite


def _request(goal: str, function: Function, failure: str) -> Request:
    prompt = PROMPT.format(goal=goal, function=fenced(function.source, "python"), failure=fenced(failure))
    return Request(
        messages=(Message(role="user", content=prompt),),
        prefill=f"```python\n{function.head.rstrip()}",
        stop=("```", "\ndef ", "\nprint(", "\n#"),
    )


def _reply_cap(function: Function, model: str) -> int | None:
    """Return the most tokens that a reply may have.

    Only a `local` model is known to write the function and no more. Any other may think first, at a
    length that has nothing to do with the function's, so the budget alone bounds it.
    """
    return 48 + len(function.source) // 2 if model.startswith("local:") else None


def _distance(old: str, new: str) -> float:
    return 1 - difflib.SequenceMatcher(None, old, new).ratio()


def _try(
    number: int, function: Function, rewrite: str, before: Sequence[CheckResult], services: Services
) -> Score:
    checks = services.get(Checks)
    text = (services.root / function.path).read_bytes().decode(errors="surrogateescape")
    candidate = {function.path: function.splice(text, rewrite).encode(errors="surrogateescape")}
    notice = f"Candidate {number}: {_new_lines(function, rewrite)}"
    with services.effects.trial(candidate, notice):
        after = [
            checks.run(attrs.evolve(check, timeout=min(check.timeout, 5 + _PATIENCE * result.seconds)))
            for check, result in zip(services.settings.checks, before, strict=True)
        ]
    passed, passing = _passed(before), _passed(after)
    harmless = passed <= passing and all(
        new.passed or not old.passed for old, new in zip(before, after, strict=True)
    )
    fixed = len(passing - passed) if harmless else 0
    complete = fixed > 0 and (services.settings.allow_old_failures or all(result.passed for result in after))
    verdict = "rejected"
    if fixed:
        verdict = "chosen" if complete else "kept in reserve"
    summary = f"Candidate {number} {verdict}: {'; '.join(map(counts, after))}"
    services.emit(RewriteTried(summary=summary, passed=complete, path=function.path, rewrite=rewrite))
    return Score(mended=fixed, complete=complete)


def _passed(results: Sequence[CheckResult]) -> set[str]:
    return {id for result in results for id in ids(result, "passed")}


def _new_lines(function: Function, rewrite: str) -> str:
    old = {line.strip() for line in function.source.splitlines()}
    lines = (line.strip() for line in rewrite.splitlines())
    new = [line for line in lines if line and line not in old and not line.startswith("#")]
    return gist(" / ".join(new), 70) or "fewer or reordered lines"
