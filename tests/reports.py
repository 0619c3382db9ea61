"""Reading what `report` and `stats` give."""

from collections import defaultdict
from html.parser import HTMLParser
from pathlib import Path

MARKUP = "<img src=x onerror=alert(1)>"
TOKEN = "ghp_" + "Zk3v9QpL2xT7bWm5Rc8YdH1sNf4Ja6UeG0oK"


class Page(HTMLParser):
    """The text of each section, with its spaces made single."""

    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self._texts, self._section = source, [], defaultdict(str), "head"
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag in ("section", "header", "nav", "footer"):
            self._section = dict(attributes).get("id", tag)
        self._texts[self._section] += " " * (tag in ("dd", "td", "small", "span", "div"))

    def handle_data(self, data):
        self._texts[self._section] += data

    def __getitem__(self, section):
        return " ".join(self._texts[section].split())


def report(project, *flags):
    result = project.boundline("report", *flags, "--json")
    assert result.exit_code == 0, result.stdout
    return Page(Path(result.json["path"]).read_text("utf-8"))


def stats(project):
    result = project.boundline("stats", "--json")
    assert result.exit_code == 0, result.stdout
    return result.json


def rows(answer, table, *columns):
    return [tuple(row[column] for column in columns) for row in answer[table]]
