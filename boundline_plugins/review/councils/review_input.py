"""What every reviewer is shown. It holds nothing that the worker says of its own work."""

from collections.abc import Iterable, Iterator

import attrs

from boundline_core.api import Change, Checks, Finding, Services, Verdict
from boundline_plugins._shared.commands.sessionless import proof_of
from boundline_plugins._shared.prompts import excerpts
from boundline_plugins._shared.prompts.excerpts import Material
from boundline_plugins._shared.prompts.purpose import purpose
from boundline_plugins._shared.prompts.submissions import key_of
from boundline_plugins._shared.prompts.tasks import fenced
from boundline_plugins._shared.runners import results
from boundline_plugins._shared.text.wording import gist, one_line, some

MOST_FINDINGS = 30


@attrs.frozen
class ReviewInput:
    preamble: str
    material: Material
    subject: str  # a key that changes with the goal and the diff, and with nothing else


def compose(change: Change, verdict: Verdict, services: Services, *, more: str = "") -> ReviewInput:
    goal = purpose(services)
    sections = [goal, "# The checks\n\n" + fenced("\n".join(_checks(verdict, services))), more]
    if found := [each for each in verdict.findings if each.severity != "observation"]:
        sections.insert(2, f"# What the guardians found\n\n{listing(found)}")
    material = excerpts.of_change(change.files, services)
    return ReviewInput("\n\n".join(filter(None, sections)), material, key_of([goal, material.content]))


def listing(findings: Iterable[Finding]) -> str:
    lines = [f"{each.severity} from {each.guardian}: {gist(one_line(str(each)), 400)}" for each in findings]
    if len(lines) > MOST_FINDINGS:
        lines[MOST_FINDINGS:] = [f"and {len(lines) - MOST_FINDINGS:,} more"]
    return fenced("\n".join(lines))


def _checks(verdict: Verdict, services: Services) -> Iterator[str]:
    for check in services.settings.checks:
        result = services.get(Checks).recorded(check, verdict.tree)
        failed = results.ids(result, "failed", "unloadable") if result else []
        said = results.counts(result) if result else "not run"
        if failed:
            said += f" ({some(failed)})"
        yield one_line(f"{check.line}: {said}")
    yield one_line(f"The change is {proof_of(verdict)}.")
