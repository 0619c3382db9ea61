"""`tasks.md`: every checkbox is a task or is reported, and a tick changes one byte."""

import itertools
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from boundline_plugins._shared.kinds import is_code, is_document
from boundline_plugins.speckit.documents import CODE_SPAN, Document

_TASK = re.compile(r"(?P<indent>\s*)(?:[-*+]|\d+[.)])\s+\[(?P<mark>[ xX])\](?!\()\s*(?P<text>\S.*)")
_ID = re.compile(r"[*_`\[]*(T\d+[a-z]?(?:\.\d+)*)(?![a-z0-9])", re.IGNORECASE)
_BOX = re.compile(
    r"""(?<![\w\]])\[[ xX]\](?!\()                     # a sound box, anywhere
    |^[^\w\[☐-☒]*+(?:\d+[.)]\s*)?(?:                   # or, where one would stand,
        \[\s*+(?:[^\w\s\]]{1,2}|[xov]{1,2}|wip|todo|done|skip\w*|blocked|n/a)?\s*\](?![(:])  # another mark,
        |\[[\w\s]{0,12}\]?\s+T\d+\b                    # anything before a task's id,
        |[☐-☒]                                         # or a drawn box
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_BOXLESS = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+(?:\[\w+\]\s*)*[*_`]*(T\d{2,}[a-z]?(?:\.\d+)*)\b")
_HEADING = re.compile(r" {0,3}##\s+(\S.*)")
_PATH = re.compile(r"(?<![\w./:~-])(?:\.?\w[\w.-]*/)*\.?\w[\w.-]*(?:\.[A-Za-z]\w{0,7}\b|/(?![\w.]))")
_DATA = (".txt", ".toml", ".json", ".yml", ".yaml", ".cfg", ".ini", ".csv")


class Task(NamedTuple):
    id: str | None
    intent: str  # its id, tags and text as written, and its phase
    done: bool
    line: int
    offset: int  # of the byte in its box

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


def parse(document: Document) -> Tasks:
    found, phase, seen = Tasks([], [], []), "", Counter[str]()
    lines, boxless, continued = document.lines, dict[int, str](), -1
    starts = itertools.accumulate((len(line.encode()) for line in lines), initial=document.start)
    for index, (line, start) in enumerate(zip(lines, starts, strict=False)):
        task = _TASK.match(line)
        if index in document.inert:
            if task:
                found.quoted.append(index + 1)
        elif task:
            more = _continuation(document, index, _width(task["indent"]))
            words, continued = " ".join([task["text"], *more]).split(), index + len(more)
            intent = " ".join([*words, f"({phase})"] if phase else words)
            seen[intent] += 1
            id = key_of(intent) if _ID.match(intent) else None
            if seen[intent] > 1:
                intent += f" ({seen[intent]})"
            offset = start + len(line[: task.start("mark")].encode())
            found.all.append(Task(id, intent, task["mark"] != " ", index + 1, offset))
        else:
            if heading := _HEADING.match(line):
                phase = " ".join(heading[1].split())
            if _is_box(line):
                found.unread.append((index + 1, line.strip()))
            elif index > continued and (item := _BOXLESS.match(line)):
                boxless[index] = item[1].upper()
    ids = {task.id for task in found.all}  # an item that begins with one of these only speaks of that task
    found.unread.extend((index + 1, lines[index].strip()) for index, id in boxless.items() if id not in ids)
    found.unread.sort()
    return found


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
    """Hints only: a task need not name a file, and what looks like one may not be."""
    words = (word for word in task.intent.split() if len(word) < 200)
    named = dict.fromkeys(path for word in words for path in _PATH.findall(word))
    return [
        path
        for path in named
        if (
            "/" in path
            or path.endswith(_DATA)
            or is_code(path)
            or is_document(path)
            or (root / path).is_file()
        )
        and (root / path).resolve().is_relative_to(root)
    ]


def set_boxes(file: Path, tasks: Tasks, wanted: Mapping[str, bool]) -> None:
    """In place, so that nothing else about the file changes. A tick follows the file's own letter case."""
    changes = [task for task in tasks.all if wanted.get(task.key, task.done) != task.done]
    if changes:
        with file.open("r+b", buffering=0) as stream:
            content = stream.read()
            tick = next((content[task.offset : task.offset + 1] for task in tasks.all if task.done), b"X")
            for task in changes:
                stream.seek(task.offset)
                stream.write(b" " if task.done else tick)
