"""JavaScript, TypeScript, Go and Rust as tokens: enough to tell code from comments, and to pair brackets."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_QUOTED = r'"(?:\\.|[^"\\\n])*+"?' + r"|'(?:\\.|[^'\\\n])*+'?"
_STRINGS = {
    "js": _QUOTED + r"|`(?:\\.|[^`\\])*+`?",
    "go": _QUOTED + r"|`[^`]*`?",
    "rust": r'r(?P<fence>#{0,9})".*?(?:"(?P=fence)|\Z)|"(?:\\.|[^"\\])*+"?' + r"|'(?:\\.[^']{0,8}|[^'\\])'",
}
_REST = r"|\d[\w]*(?:\.\d\w*)?|[\w$]+|[=!]==?|[=-]>|[<>:+*/-]=|&&|\|\||::|\?[.?]|\S"
_REGEX = re.compile(r"/(?:\\.|\[(?:\\.|[^]\\\n]){0,200}+]|[^[/\\\n]){1,500}+/")
_TEST_ATTRIBUTE = re.compile(r"\[ (cfg \( (all \( )?|\w+ :: )?test\b")
_BEFORE_REGEX = {"", "=>", "&&", "||", "return", *"(,=:[!?{;"}
_CONTROL = {"if", "for", "while", "switch", "catch", "with", "function", "async", "await", "return"}
_FUNCTION_KEYWORDS = {"js": "function", "go": "func", "rust": "fn"}
_OPENERS = {")": "(", "]": "[", "}": "{"}
_LONGEST_SIGNATURE = 60


class Function(NamedTuple):
    name: str
    start: int
    body: int  # the place of its opening brace


class Tokens:
    """`tokens[n]` is a token's text, with its quotes if it has any, and is empty beyond either end."""

    def __init__(self, text: str, language: str) -> None:
        self.language = language
        self.words: list[str] = []
        self.lines: list[int] = []
        self.comments: list[tuple[int, str]] = []
        self._closers: dict[int, int] = {}
        pattern = re.compile(
            r"(?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))|" + _STRINGS[language] + _REST, re.DOTALL
        )
        opened: list[int] = []
        line, counted, position = 1, 0, 0
        while match := pattern.search(text, position):
            line += text.count("\n", counted, match.start())
            if language == "js" and match[0] == "/" and self[len(self) - 1] in _BEFORE_REGEX:
                match = _REGEX.match(text, match.start()) or match
            word, counted, position = match[0], match.start(), match.end()
            if match.lastgroup == "comment":
                self.comments += enumerate(word.split("\n"), line)
                continue
            if word in _OPENERS.values():
                opened.append(len(self))
            elif opened and self[opened[-1]] == _OPENERS.get(word):
                self._closers[opened.pop()] = len(self)
            self.words.append(word)
            self.lines.append(line)

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, place: int) -> str:
        return self.words[place] if 0 <= place < len(self.words) else ""

    def after(self, place: int) -> int:
        """The next place, beyond the closing bracket if this is an opening one."""
        return self._closers.get(place, place) + 1

    def inside(self, place: int) -> range:
        return range(place + 1, self.after(place) - 1)

    def level(self, place: int, most: int) -> Iterator[int]:
        """Up to `most` places from here, stepping over brackets, until the enclosing one closes."""
        for _ in range(most):
            if not self[place] or self[place] in _OPENERS:
                return
            yield place
            place = self.after(place)

    def text(self, start: int, stop: int) -> str:
        """These tokens, with one space between each two."""
        return " ".join(self.words[max(start, 0) : stop])

    def begins_line(self, place: int) -> bool:
        return not 0 < place < len(self) or self.lines[place] != self.lines[place - 1]

    def functions(self) -> Iterator[Function]:
        """The named functions and methods that have a body in braces."""
        for place, word in enumerate(self.words):
            if word == _FUNCTION_KEYWORDS[self.language]:
                method = self.language == "go" and self.begins_line(place) and self[place + 1] == "("
                name = self.after(place + 1) if method else place + 1
                if self[name].isidentifier() and (body := self._body(name)):
                    yield Function(self[name], place, body)
            elif self.language == "js" and word.isidentifier() and word not in _CONTROL:
                body = self._js_body(place + 1)
                if body and self[place - 1] != "function":
                    yield Function(word, place, body)

    def inline_tests(self) -> set[int]:
        """The places within Rust's test modules and test functions."""
        found = set[int]()
        for place, word in enumerate(self.words):
            if word == "#" and place not in found:
                attribute = self.text(place + 1, min(self.after(place + 1), place + 20))
                if _TEST_ATTRIBUTE.match(attribute) and (body := self._body(place)):
                    found.update(range(place, self.after(body)))
        return found

    def _body(self, start: int) -> int | None:
        for place in self.level(start, _LONGEST_SIGNATURE):
            if self[place] == ";" or (self.language == "go" and self.begins_line(place)):
                break
            if self[place] == "{" and self[place - 1] not in ("interface", "struct", ":"):
                return place
        return None

    def _js_body(self, place: int) -> int | None:
        """After the name in `name() {`, `name = () => {` or `name: function () {`."""
        if self[place] in ("=", ":"):
            place = self._past(self._past(place + 1, "async"), "function")
        if self[place] != "(":
            return None
        place = self.after(place)
        if self[place] == ":":
            typed = self.level(place + 2, 12)
            place = next((n for n in typed if self[n] in ("{", "=>", ";") or self.begins_line(n)), place)
        place = self._past(place, "=>")
        return place if self[place] == "{" else None

    def _past(self, place: int, optional: str) -> int:
        return place + 1 if self[place] == optional else place


def unquoted(word: str) -> str | None:
    """What a string token holds, with its escapes as they were written. None for any other token."""
    word = word[1:].strip("#") if word.startswith(('r"', "r#")) else word
    return word[1:-1] if len(word) > 1 and word[0] in "\"'`" else None
