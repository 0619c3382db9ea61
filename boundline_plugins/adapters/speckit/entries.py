"""The tasks that are written as headings or table rows, and the marks that say whether they are done."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from boundline_plugins.adapters.speckit.documents import Document

ID = r"T\d+[a-z]?(?:\.\d+)*(?![a-z0-9])"

_HEADING = re.compile(r" {0,3}(?P<level>#{1,6})[ \t]+(?P<title>\S.*?)[ \t#]*$")
_TITLE = re.compile(
    rf"(?:\[[ x]\]|\[(?:P|US\d+)\]|\W|\d+[.)])*?"
    rf"(?:(?:Task\W+)?(?P<id>{ID})|(?P<numbered>Task \d+(?:\.\d+)*\b))",
    re.IGNORECASE,
)
_SEVERAL = re.compile(rf"\W*(?:and|to|through)?\W*{ID}", re.IGNORECASE)  # as in "T001-T003"
_BOX = re.compile(r"(?<![\w\]`])\[(?P<mark>[ xX])\](?!\()|(?P<drawn>[☐☑⬜✅])")
_ITEM = re.compile(rf"\s*(?:[-*+]|\d+[.)])\s+\[(?P<mark>[ xX])\](?!\()\W*(?P<id>{ID})?", re.IGNORECASE)
_STATUS_LINE = re.compile(r"\W*Status\W*:[*_ ]*(?P<status>[^\r\n]*?)[*_ ]*$", re.IGNORECASE)
_STATUS_COLUMN = re.compile(r"\W*(status|state|done|completed?|progress)\W*|\W*[✓✔☑✅]\W*", re.IGNORECASE)
_DONE = re.compile(r"\W*(done|completed?|finished|yes|x)\b.*|\W*[✓✔☒].*", re.IGNORECASE)
_DROPPED = re.compile(r"\W*(skip|cancel|drop|won'?t|n/a|defer|obsolete)", re.IGNORECASE)
_SAYS_DONE = re.compile(r"[✓✔]|^~~|(?:[(\[]|[-—] )(?:done|completed?)[)\]]?$", re.IGNORECASE)
_CRITERIA = re.compile(r"acceptance|criteria|done when|definition of done|verif", re.IGNORECASE)
_CELL = re.compile(r"(?:\\.|[^|\\\r\n])+")
_OPPOSITE = {" ": "X", "x": " ", "X": " ", "☐": "☑", "☑": "☐", "⬜": "✅", "✅": "⬜"}


class Mark(NamedTuple):
    """The text that says whether a task is done. It is empty where a box is yet to be put."""

    done: bool
    row: int  # the index of its line
    column: int
    text: str
    opposite: str  # what takes its place when the task is ticked or reopened


class Entry(NamedTuple):
    id: str | None
    text: str  # without its mark
    lines: range  # their indexes
    mark: Mark


def box_at(index: int, column: int, text: str) -> Mark:
    return Mark(_OPPOSITE[text] in " ☐⬜", index, column, text, _OPPOSITE[text])


def headings(document: Document) -> Iterator[Entry]:
    """Yield each heading that is a task, with its section, unless that lists the task's parts."""
    found = {}
    for index, line in enumerate(document.lines):
        if index not in document.inert and (heading := _HEADING.match(line.rstrip())):
            found[index] = heading
    for index, heading in found.items():
        title = _title(heading["title"])
        if title or re.match(r"\[[ xX]\] |[☐☑]", heading["title"]):
            id = title["id"] if title else None
            end = _end_of_section(document, index, found)
            if not _has_parts(document, id, range(index + 1, end + 1), found):
                section = _section(document, id, range(index, end), heading)
                if not _DROPPED.match(section.mark.text):
                    yield section


def _title(text: str) -> re.Match[str] | None:
    """Match the start of one task's title: not of "T001-T003", and not of "T5 models"."""
    title = _TITLE.match(text)
    if not title or _SEVERAL.match(text, title.end()):
        return None
    is_a_name = len(title["id"] or "...") < 3 and re.match(r" \w|\.[a-z]", text[title.end() :])
    return None if is_a_name else title


def _end_of_section(document: Document, start: int, headings: dict[int, re.Match[str]]) -> int:
    """Return the index of the next heading of the same rank, or of the next task that has an id."""
    for index in range(start + 1, len(document.lines)):
        if heading := headings.get(index):
            if len(heading["level"]) <= len(headings[start]["level"]) or _title(heading["title"]):
                return index
        elif index not in document.inert and (item := _ITEM.match(document.lines[index])) and item["id"]:
            return index
    return len(document.lines)


def _has_parts(document: Document, id: str | None, lines: range, headings: dict[int, re.Match[str]]) -> bool:
    """Return whether a heading only groups tasks: T001.1 under T001, or any checkboxes under "Task 1"."""
    for index in lines:
        if index >= len(document.lines) or index in document.inert:
            continue
        line = document.lines[index]
        part = _TITLE.match(headings[index]["title"]) if index in headings else _ITEM.match(line)
        if id:
            if part and re.match(rf"{re.escape(id)}[.a-z]", part["id"] or "", re.IGNORECASE):
                return True
        elif _ITEM.match(line):
            return True
        elif _CRITERIA.search(line):
            return False
    return False


def _section(document: Document, id: str | None, lines: range, heading: re.Match[str]) -> Entry:
    title, start = heading["title"], heading.start("title")
    mark = _box_in(title, lines[0], start)
    body, boxes = [], []
    for index in lines[1:]:
        line = document.lines[index].rstrip()
        if index not in document.inert:
            if status := _STATUS_LINE.match(line):
                mark = mark or _status(status["status"], index, status.start("status"))
                continue
            if item := _ITEM.match(line):
                boxes.append(item["mark"] != " ")
                line = f"- {line[item.end('mark') + 1 :]}"
        body.append(line)
    is_done = bool(_SAYS_DONE.search(title)) or (bool(boxes) and all(boxes))
    text = " ".join([_from_id(_BOX.sub("", title), id), *body])
    return Entry(id, text, lines, mark or _no_box(is_done, lines[0], start))


def rows(document: Document) -> Iterator[Entry]:
    """Yield each table row that begins with a task's id, or has a box in its first or its status column."""
    for table in document.tables:
        names = [cell[0].strip() for cell in _cells(document.lines[table[0]])]
        for index in table[2:]:
            cells = list(zip(names, _cells(document.lines[index]), strict=False))
            if entry := _row(index, cells):
                yield entry


def _row(index: int, cells: list[tuple[str, re.Match[str]]]) -> Entry | None:
    id, box, status, start, texts = None, None, None, 0, list[str]()
    for name, cell in cells:
        text, column = cell[0].strip(), cell.end() - len(cell[0].lstrip() or cell[0][1:])
        is_status = bool(_STATUS_COLUMN.fullmatch(name))
        if is_status or not texts or _BOX.fullmatch(text):
            box = box or _box_in(text, index, column)
        if is_status:
            if _DROPPED.match(text):
                return None
            status = _status(text, index, column)
        elif (text := _BOX.sub("", text).strip()) and not texts:
            if title := _title(text):
                id = title["id"]
            if not text.isdecimal():
                start, texts = column, [_from_id(text, id)]
        elif text.strip("-—"):
            texts.append(text if len(texts) == 1 else f"({name}: {text})")
    is_checkbox = box is not None and box.text in " xX☐☑"
    if not (texts and (id or is_checkbox)):
        return None
    is_done = bool(_SAYS_DONE.search(texts[0])) or any("~~" in cell[0] for _, cell in cells[:1])
    return Entry(
        id, " ".join(texts), range(index, index + 1), box or status or _no_box(is_done, index, start)
    )


def _cells(line: str) -> list[re.Match[str]]:
    start = len(line) - len(line.lstrip())
    return list(_CELL.finditer(line.rstrip(), start))


def _box_in(text: str, index: int, column: int) -> Mark | None:
    if not (box := _BOX.search(text)):
        return None
    group = "mark" if box["mark"] else "drawn"
    return box_at(index, column + box.start(group), box[group])


def _status(text: str, index: int, column: int) -> Mark:
    is_done = bool(_DONE.fullmatch(text))
    return _box_in(text, index, column) or Mark(is_done, index, column, text, "Todo" if is_done else "Done")


def _no_box(is_done: bool, index: int, column: int) -> Mark:
    return Mark(is_done, index, column, "", "[ ] " if is_done else "[X] ")


def _from_id(title: str, id: str | None) -> str:
    """Return a title with its id in front, which is where a step is known by it."""
    if id is None:
        return title.strip()
    before, _, after = title.partition(id)
    tags = re.findall(r"\[\w+\]", before)
    return " ".join([id, *tags, after.lstrip("*_`]~: ")])
