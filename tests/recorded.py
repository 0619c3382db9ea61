"""Calling a guardian on records: a journal in memory, and the results of checks in a short notation."""

import json

from judged import Surroundings

from boundline_core.api import CheckResult, Settings, TestReport, TestResult
from boundline_core.journal.events.base import now
from boundline_core.journal.reader import read_event

#: `*` is a failure over what the code does, and not for want of a name.
OUTCOMES = {"+": "passed", "-": "failed", "*": "failed", "?": "skipped", "!": "unloadable"}


class Recorded(Surroundings):
    """As much of `Services` as a guardian needs that reads the journal. An event may lack other fields."""

    in_copy = in_control = False

    def __init__(self, label, root=None, changed=(), **settings):
        super().__init__(root, changed)
        self.label, self.workspace, self.settings = label, root, Settings(**settings)
        self.journal = []

    def emit(self, *events):
        for event in events:
            place = {"seq": len(self.journal) + 1, "time": now(), "source": event.source or self.label}
            stored = json.loads(json.dumps(event.as_json() | place))
            self.journal.append(read_event(stored, self.journal[-1] if self.journal else None))
        return self.journal[-1]

    def add(self, cls, **fields):
        return self.emit(cls(summary="", **fields))

    def events_after(self, seq):
        return self.journal[seq:]

    def events_of(self, cls):
        return cls.among(self.journal)


def results(words, path="t.py"):
    """Each word is a sign from `OUTCOMES` and the id of a test."""
    return tuple(
        TestResult(id=word[1:], outcome=OUTCOMES[word[0]], path=path, conclusive=word[0] == "*")
        for word in words.split()
    )


def result(tests, exit_code=None, command="test", path="t.py", **report):
    """A check's result with the `results` of these words. None stands for no report."""
    found = results(tests or "", path)
    return CheckResult(
        command=command,
        tree="tree",
        exit_code=int(any(test.failing for test in found)) if exit_code is None else exit_code,
        output="",
        seconds=0,
        report=None if tests is None else TestReport(tests=found, **report),
    )
