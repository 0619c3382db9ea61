"""`tasks.md`: whatever looks like a task is one or is reported, and a tick changes only its mark."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from boundline_plugins._shared.source.kinds import is_code, is_document
from boundline_plugins.adapters.speckit import entries
from boundline_plugins.adapters.speckit.documents import CODE_SPAN, Document, read
from boundline_plugins.adapters.speckit.entries import Entry, Mark

_TASK = re.compile(r"(?P<indent>\s*)(?:[-*+]|\d+[.)])\s+\[(?P<mark>[ xX])\](?!\()\s*(?P<text>\S.*)")
_ID = re.compile(rf"[*_`\[]*({entries.ID})", re.IGNORECASE)
_BOX = re.compile(
    r"""(?<![\w\]])\[[ xX]\](?!\()                     # a sound box, anywhere
    |^[^\w\[☐-☒]*+(?:\d+[.)]\s*)?(?:                   # or, where one would stand,
        \[\s*+(?:[^\w\s\]]{1,2}|[xov]{1,2}|wip|todo|done|skip\w*|blocked|n/a)?\s*\](?![(:])  # another mark,
        |\[[\w\s]{0,12}\]?\s+T\d+\b                    # anything before a task's id,
        |[☐-☒]                                         # or a drawn box
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_BOXLESS = re.compile(
    r"\s*(?:(?:[-*+]|\d+[.)]|#+)\s+|\|\s*)?(?:\[\w+\]\s*)*[*_`]*(T\d{2,}[a-z]?(?:\.\d+)*)\b"
)
_HEADING = re.compile(r" {0,3}##\s+(\S.*)")
_PATH = re.compile(r"(?<![\w./:~-])(?:\.?\w[\w.-]*/)*\.?\w[\w.-]*(?:\.[A-Za-z]\w{0,7}\b|/(?![\w.]))")
_DATA = (".txt", ".toml", ".json", ".yml", ".yaml", ".cfg", ".ini", ".csv")


class Task(NamedTuple):
    id: str | None
    intent: str  # its id, tags and text as written, and its phase
    done: bool
    line: int
    offset: int  # of its mark, in bytes
    mark: Mark

    @property
    def key(self) -> str:
        return key_of(self.intent)


class Tasks(NamedTuple):
    all: list[Task]
    unread: list[tuple[int, str]]  # lines that look like tasks, and have no sound box
    quoted: list[int]  # the lines of those in code blocks and comments

    @property
    def open(self) -> list[Task]:
        return [task for task in self.all if not task.done]

    @property
    def repeated(self) -> list[Task]:
        times = Counter(task.id for task in self.all)
        return [task for task in self.all if task.id and times[task.id] > 1]


def key_of(intent: str) -> str:
    """What tells a task from the others: its id, or else its words."""
    return found[1].upper() if (found := _ID.match(intent)) else intent


def listed_in(root: Path, path: str) -> Tasks:
    """Return the tasks of a file, or none if it is missing."""
    document = read(root, path)
    return parse(document) if document else Tasks([], [], [])


def parse(document: Document) -> Tasks:
    found, lines = Tasks([], [], []), document.lines
    listed = _entries(document)
    starts = list(itertools.accumulate((len(line.encode()) for line in lines), initial=document.start))
    ids = {entry.id.upper() for entry in listed.values() if entry.id}
    ids |= {re.split(r"(?<=\d)[.A-Z]", id)[0] for id in ids}  # T001 may head T001a and T001.1
    phase, seen, end_of_task = "", Counter[str](), 0
    for index, line in enumerate(lines):
        if index in document.inert:
            if _TASK.match(line):
                found.quoted.append(index + 1)
        elif entry := listed.get(index):
            words, mark = entry.text.split(), entry.mark
            intent = " ".join([*words, f"({phase})"] if phase else words)
            seen[intent] += 1
            if seen[intent] > 1:
                intent += f" ({seen[intent]})"
            offset = starts[mark.row] + len(lines[mark.row][: mark.column].encode())
            found.all.append(Task(entry.id and entry.id.upper(), intent, mark.done, index + 1, offset, mark))
            end_of_task = max(end_of_task, entry.lines.stop)
        elif index >= end_of_task:
            if heading := _HEADING.match(line):
                phase = " ".join(heading[1].split())
            item = _BOXLESS.match(line)  # one that begins with a known id only speaks of that task
            is_known = item is not None and item[1].upper() in ids
            if (item and not is_known) or (_is_box(line) and not (is_known and "|" in line)):
                found.unread.append((index + 1, line.strip()))
    return found


def _entries(document: Document) -> dict[int, Entry]:
    """Return the tasks by the index of their first lines.

    A heading or a row with the id of a list's task, as in an overview, only speaks of that task.
    """
    items = list(_items(document))
    ids = {item.id.upper() for item in items if item.id}
    chosen: dict[str, Entry] = {}
    found = {}
    for entry in (*entries.headings(document), *entries.rows(document)):
        id = (entry.id or "").upper()
        if not id:
            found[entry.lines.start] = entry
        elif id not in ids:
            chosen[id] = _merged(chosen[id], entry) if id in chosen else entry
    found |= {entry.lines.start: entry for entry in chosen.values()}
    inside = {index for entry in found.values() for index in entry.lines}  # such as acceptance criteria
    return found | {item.lines.start: item for item in items if item.lines.start not in inside}


def _merged(first: Entry, second: Entry) -> Entry:
    """Return one task for two mentions of an id: the words of both, and the mark of the one that has any."""
    mark = second.mark if second.mark.text and not first.mark.text else first.mark
    return first._replace(text=first.text + second.text[len(str(second.id)) :], mark=mark)


def _items(document: Document) -> Iterator[Entry]:
    for index, line in enumerate(document.lines):
        if index not in document.inert and (task := _TASK.match(line)):
            more = _continuation(document, index, _width(task["indent"]))
            id = _ID.match(task["text"])
            mark = entries.box_at(index, task.start("mark"), task["mark"])
            text = " ".join([task["text"], *more])
            yield Entry(id[1] if id else None, text, range(index, index + 1 + len(more)), mark)


def _continuation(document: Document, index: int, indent: int) -> list[str]:
    """The lines that are indented under a task, or that plainly go on with its sentence."""
    found: list[str] = []
    for later in range(index + 1, len(document.lines)):
        line = document.lines[later]
        if later not in document.inert and (_TASK.match(line) or _is_box(line)):
            break
        is_wrapped = (
            document.lines[later - 1].strip()
            and (line[0].islower() or line[0] in "(`")
            and later not in document.inert
        )
        if line.strip() and not (is_wrapped or _width(line[: len(line) - len(line.lstrip())]) > indent):
            break
        found.append(line)
    return found


def _is_box(line: str) -> bool:
    return bool(_BOX.search(CODE_SPAN.sub("code", line)))


def _width(indent: str) -> int:
    return len(indent.expandtabs(4))


def paths_in(task: Task, root: Path) -> list[str]:
    """Return the paths that a task seems to name. They are hints: what looks like a file may not be one."""
    named: list[str] = []
    for word in task.intent.split():
        if len(word) < 200:
            named += _PATH.findall(word)
    paths = []
    for path in dict.fromkeys(named):
        looks_like_one = "/" in path or path.endswith(_DATA) or is_code(path) or is_document(path)
        if (looks_like_one or (root / path).is_file()) and (root / path).resolve().is_relative_to(root):
            paths.append(path)
    return paths


def set_boxes(file: Path, tasks: Tasks, wanted: Mapping[str, bool]) -> None:
    """Tick or clear boxes in place, so that nothing else changes. A tick follows the file's letter case."""
    changes = [task for task in tasks.all if wanted.get(task.key, task.done) != task.done]
    if not changes:
        return
    tick = next((task.mark.text for task in tasks.all if task.mark.text in ("x", "X")), "X")
    with file.open("r+b", buffering=0) as stream:
        content = bytearray(stream.read())
        for task in sorted(changes, key=lambda task: -task.offset):
            end = task.offset + len(task.mark.text.encode())
            content[task.offset : end] = task.mark.opposite.replace("X", tick).encode()
        stream.seek(0)
        stream.write(content)
        stream.truncate()
