"""`README.md`: a receipt as a page that could be a pull request's description.

It lies in `docs/`, where site generators pick it up, so it must be valid in their dialects of Markdown too.
"""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator

from boundline_core.api import printable
from boundline_plugins._shared.prompts.tasks import fenced
from boundline_plugins._shared.text.markdown import code, item, plain
from boundline_plugins._shared.text.wording import count, some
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
# Keeps the page out of the navigation of Sphinx, Docusaurus and Jekyll, in that order.
# Where front matter is unknown, as in a pull request, the blank line keeps it from becoming a heading.
_FRONT_MATTER = "---\norphan: true\nunlisted: true\npublished: false\n\n---"


def page_of(receipt: Receipt) -> str:
    authors = {"adapter": receipt.adapter, "worker": receipt.worker}
    author = " and ".join(f"the {code(name)} {kind}" for kind, name in authors.items() if name)
    author += f" with {code(receipt.model)}" if receipt.model else ""
    proof, colon, clauses = receipt.summary.partition(": ")
    tree = receipt.tree
    changed = (f"{code(path)} ({what})" for path, what in receipt.changed.items())
    proving = map(_proving_test, receipt.proven_by[:_MOST_TESTS])
    blocks = [
        _FRONT_MATTER,
        *_heading(receipt),
        f"**{plain(proof + colon)}** {plain(clauses)}".rstrip(),
        *_section("Changed", changed, receipt.changed_count),
        *_section("Policies", (code(str(policy)) for policy in receipt.policies)),
        *_section("Checks", map(_check, receipt.checks)),
        *_section("Tests that fail without the change and pass with it", proving, receipt.proven_by_count),
        *_section("Measured", map(_measurement, receipt.measurements)),
        *_section("Second opinions", map(_opinion, receipt.opinions)),
        *_section("Warnings", map(_remark, receipt.warnings), receipt.warnings_count),
        *_section("Waivers", map(_remark, receipt.waivers)),
        *_section("Approvals", map(_approval, receipt.approvals)),
        *_section("Edited, but ignored by git and so not in the hash", map(code, tree.ignored)),
        "**Verify:**",
        f"Boundline judged the work of {author} on {receipt.completed[:10]}: {count(tree.files, 'file')} "
        f"with the tree hash `{tree.hash[:12]}`.\n"
        f"Guardians that were asked: {plain(', '.join(receipt.guardians)) or 'none'}.",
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
    yield f"# {plain(title)} ({receipt.folder.rpartition('-')[2]})"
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
    line = code(check.line) + (f", after {code(check.prepare)}" if check.prepare else "")
    line += f": {plain(after.summary) if after else 'not run'}"
    line += f" (before the work: {plain(before.summary)})" if before else ""
    return line + "".join(f"\n  - fails: {code(id)}" for id in (after.failing if after else ()))


def _proving_test(test: ProvingTest) -> str:
    return f"{code(test.id)} (new)" if test.baseline == "absent" else code(test.id)


def _measurement(record: MeasurementRecord) -> str:
    """Return its counts, and the lines under each label. Its summary is in the verdict's sentence."""
    counts = [
        f"{plain(name)} {'not measured' if n is None else f'{n:,}'}" for name, n in record.counts.items()
    ]
    lines = [f"{code(record.name)}: {', '.join(counts) or plain(record.summary)}"]
    places = defaultdict(list)
    for mark in record.marks:
        span = f"{mark.line}-{mark.end_line}" if mark.end_line > mark.line else mark.line
        places[mark.label].append(code(f"{mark.path}:{span}"))
    lines += [f"{item(label)}: {some(found, _MOST_PLACES)}" for label, found in reversed(places.items())]
    if record.marks_count > len(record.marks):
        lines.append(f"and {count(record.marks_count - len(record.marks), 'more mark')}")
    return "\n  - ".join(lines)


def _approval(approval: Approval) -> str:
    answer = "Approved" if approval.approved else "Rejected"
    line = f"{answer} on {approval.time[:10]}: {plain(approval.question)}"
    return f"{line} Reason: {plain(approval.reason)}" if approval.reason else line


def _opinion(opinion: OpinionRecord) -> str:
    lines = (f"\n  - {item(line)}" for line in (opinion.summary, *opinion.basis))
    return item(opinion.headline) + "".join(lines)


def _remark(remark: Remark) -> str:
    place = ":".join(str(part) for part in (remark.path, remark.line) if part)
    line = code(remark.guardian) + (f" at {code(place)}" if place else "")
    if remark.severity == "risk":
        line += " (approved)"
    line += f": {plain(remark.message)}"
    if waiver := remark.waiver:
        term = f"by {plain(waiver.by)} until {waiver.expires}"
        line += f"\n  - {code(remark.id)} is waived {term}: {plain(waiver.reason)}"
    return line
