"""`README.md`: a receipt as a page that could be a pull request's description.

It lies in `docs/`, where site generators pick it up, so it must be valid in their dialects of Markdown too.
"""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator

from boundline_core.api import printable
from boundline_plugins._shared.prompts.tasks import fenced
from boundline_plugins._shared.wording import count, some
from boundline_plugins.services.evidence.receipt import (
    Approval,
    CheckRecord,
    MeasurementRecord,
    OpinionRecord,
    ProvingTest,
    Receipt,
    Remark,
)

_LONGEST_TITLE = 100
_MOST_TESTS = _MOST_PLACES = 10
_PIECE = re.compile(r"(?<!\S)`([^`]+)`(?=[.,;:]?(?!\S))|[^\s\[]*\[[^\[\]]{0,200}\]\S*|\S+")
# Markup, and what a forge would turn into a link, a mention or an order to close an issue.
_MARKUP = re.compile(
    r"[\\`*\[\]{}<>|&~#$@]|(?<![^\W_])_|_(?![^\W_])|://|www\.|GH-\d|:[\w+-]+:", re.IGNORECASE
)
# A first word that could open a block: a rule, a list, a comment, a directive.
_BLOCK_OPENER = re.compile(r"^(?:[^\w`]|\d+[.)])\S*")
# Keeps the page out of the navigation of Sphinx, Docusaurus and Jekyll, in that order.
# Where front matter is unknown, as in a pull request, the blank line keeps it from becoming a heading.
_FRONT_MATTER = "---\norphan: true\nunlisted: true\npublished: false\n\n---"


def page_of(receipt: Receipt) -> str:
    authors = {"adapter": receipt.adapter, "worker": receipt.worker}
    author = " and ".join(f"the {_code(name)} {kind}" for kind, name in authors.items() if name)
    author += f" with {_code(receipt.model)}" if receipt.model else ""
    proof, colon, clauses = receipt.summary.partition(": ")
    tree = receipt.tree
    changed = (f"{_code(path)} ({what})" for path, what in receipt.changed.items())
    proving = map(_proving_test, receipt.proven_by[:_MOST_TESTS])
    blocks = [
        _FRONT_MATTER,
        *_heading(receipt),
        f"**{_text(proof + colon)}** {_text(clauses)}".rstrip(),
        *_section("Changed", changed, receipt.changed_count),
        *_section("Checks", map(_check, receipt.checks)),
        *_section("Tests that fail without the change and pass with it", proving, receipt.proven_by_count),
        *_section("Measured", map(_measurement, receipt.measurements)),
        *_section("Second opinions", map(_opinion, receipt.opinions)),
        *_section("Warnings", map(_remark, receipt.warnings), receipt.warnings_count),
        *_section("Waivers", map(_remark, receipt.waivers)),
        *_section("Approvals", map(_approval, receipt.approvals)),
        *_section("Edited, but ignored by git and so not in the hash", map(_code, tree.ignored)),
        "**Verify:**",
        f"Boundline judged the work of {author} on {receipt.completed[:10]}: {count(tree.files, 'file')} "
        f"with the tree hash `{tree.hash[:12]}`.\n"
        f"Guardians that were asked: {_text(', '.join(receipt.guardians)) or 'none'}.",
        "In any clone, this compares the files with the receipt and repeats the checks:",
        fenced(printable(f"boundline evidence verify {shlex.quote(receipt.folder)} --rerun"), "text"),
    ]
    return "\n\n".join(blocks) + "\n"


def _heading(receipt: Receipt) -> Iterator[str]:
    """Yield a title, and the whole goal if the title is less.

    Sphinx can require headings to be unique in a project. So the title ends in the bundle's id, and the
    page has no other heading.
    """
    lines = receipt.goal.splitlines()
    title = lines[0] if len(lines[0]) <= _LONGEST_TITLE else f"{lines[0][:_LONGEST_TITLE]}…"
    yield f"# {_text(title)} ({receipt.folder.rpartition('-')[2]})"
    if title != receipt.goal:
        yield fenced(printable("\n".join(lines)), "text")


def _section(title: str, items: Iterable[str], total: int = 0) -> Iterator[str]:
    if lines := [f"- {item}" for item in items]:
        if total > len(lines):
            lines.append(f"- and {total - len(lines):,} more")
        yield f"**{title}:**"
        yield "\n".join(lines)


def _check(record: CheckRecord) -> str:
    check, before, after = record.check, record.before, record.after
    line = _code(check.line) + (f", after {_code(check.prepare)}" if check.prepare else "")
    line += f": {_text(after.summary) if after else 'not run'}"
    line += f" (before the work: {_text(before.summary)})" if before else ""
    return line + "".join(f"\n  - fails: {_code(id)}" for id in (after.failing if after else ()))


def _proving_test(test: ProvingTest) -> str:
    return f"{_code(test.id)} (new)" if test.baseline == "absent" else _code(test.id)


def _measurement(record: MeasurementRecord) -> str:
    """Return its counts, and the lines under each label. Its summary is in the verdict's sentence."""
    counts = [
        f"{_text(name)} {'not measured' if n is None else f'{n:,}'}" for name, n in record.counts.items()
    ]
    lines = [f"{_code(record.name)}: {', '.join(counts) or _text(record.summary)}"]
    places = defaultdict(list)
    for mark in record.marks:
        span = f"{mark.line}-{mark.end_line}" if mark.end_line > mark.line else mark.line
        places[mark.label].append(_code(f"{mark.path}:{span}"))
    lines += [f"{_item(label)}: {some(found, _MOST_PLACES)}" for label, found in reversed(places.items())]
    if record.marks_count > len(record.marks):
        lines.append(f"and {count(record.marks_count - len(record.marks), 'more mark')}")
    return "\n  - ".join(lines)


def _approval(approval: Approval) -> str:
    answer = "Approved" if approval.approved else "Rejected"
    line = f"{answer} on {approval.time[:10]}: {_text(approval.question)}"
    return f"{line} Reason: {_text(approval.reason)}" if approval.reason else line


def _opinion(opinion: OpinionRecord) -> str:
    lines = (f"\n  - {_item(line)}" for line in (opinion.summary, *opinion.basis))
    return _item(opinion.headline) + "".join(lines)


def _remark(remark: Remark) -> str:
    place = ":".join(str(part) for part in (remark.path, remark.line) if part)
    line = _code(remark.guardian) + (f" at {_code(place)}" if place else "")
    if remark.severity == "risk":
        line += " (approved)"
    line += f": {_text(remark.message)}"
    if waiver := remark.waiver:
        term = f"by {_text(waiver.by)} until {waiver.expires}"
        line += f"\n  - {_code(remark.id)} is waived {term}: {_text(waiver.reason)}"
    return line


def _item(text: str) -> str:
    """Return `text` fit to begin a list item."""
    line = _text(text)
    return _BLOCK_OPENER.sub(lambda word: _code(word[0]), line)


def _text(text: str) -> str:
    """Return one line that shows as it was written: a word that could be markup is set as code."""

    def piece(match: re.Match[str]) -> str:
        return _code(match[1] or match[0]) if _MARKUP.search(match[0]) else match[0]

    return _PIECE.sub(piece, printable(" ".join(text.split())))


def _code(text: str) -> str:
    line = printable(" ".join(text.splitlines()))
    ticks = "`" * (max(map(len, re.findall("`*", line))) + 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"
