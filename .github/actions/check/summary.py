"""The job's summary: Boundline's report, and how to answer it on GitHub."""

from collections.abc import Sequence

from answers import Answers
from comments import COMMAND

MOST_BYTES = 1024 * 1024  # GitHub shows nothing of a larger summary
MOST_RISKS = 400  # their lines fit in one comment
MOST_IGNORED = 20
_CUT = "The report below is cut short. The action's output `markdown` names a file with all of it."


def of_result(report: str, risks: Sequence[str], answers: Answers) -> str:
    instructions = _instructions(risks, answers) if risks else ""
    whole = f"{report}\n{instructions}"
    if len(whole.encode()) <= MOST_BYTES:
        return whole
    # The report goes last, as it may then end inside a code block.
    return f"{instructions}\n{_CUT}\n\n{report}".encode()[:MOST_BYTES].decode(errors="ignore")


def of_failure(log: str) -> str:
    return f"## Boundline could not check this change\n\n{_as_code(log[-10_000:])}\n"


def _instructions(risks: Sequence[str], answers: Answers) -> str:
    blocks = [
        "### How to accept a risk",
        "Someone with write access, other than the author, posts its line in a new comment or review. "
        "If the check does not start again by itself, re-run it.",
        _as_code("\n".join(f"{COMMAND} {id}" for id in risks[:MOST_RISKS])),
    ]
    if len(risks) > MOST_RISKS:
        blocks.append(f"These are the first {MOST_RISKS} of {len(risks)}.")
    if answers.error:
        blocks.append("**No risk counts as accepted, as the comments could not be read.** Re-run the check.")
        blocks.append(_as_code(answers.error))
    if ignored := list(answers.ignored.items())[-MOST_IGNORED:]:
        blocks.append("\n".join(f"- [This comment](<{url}>) does not count. {why}" for url, why in ignored))
    return "\n\n".join(blocks) + "\n"


def _as_code(text: str) -> str:
    """Indent the text, as nothing in it can end such a block."""
    return "\n".join(f"    {line}" for line in text.splitlines())
