"""What the `tampering` guardian records of a worker's writes outside the tree."""

import time

import pytest
from recorded import Recorded

from boundline_core import api
from boundline_plugins.guardians import tampering

CHANGE = api.Change(files=(), base="base", tree="tree", accepted="base")


class Session(Recorded):
    def __init__(self, root, inherited=()):
        super().__init__("guardians.tampering", root)
        self._inherited = inherited
        self.add(api.PathsLeftOut, paths=(".venv/",))

    def ignored(self):
        return [".venv/"]

    def inherited_events_of(self, cls):
        return [(event, set()) for event in self._inherited]

    def install(self, on_resume):
        self.add(api.CommandStarted, effect="run", key="run", on_resume=on_resume)
        time.sleep(0.02)  # the clock that stamps files lags
        (self.root / ".venv").mkdir()
        (self.root / ".venv/hook.pth").touch()
        self.add(api.CommandFinished, effect="run", key="run")

    def rules(self):
        return [finding.rule for finding in tampering.check(CHANGE, self)]


@pytest.mark.parametrize(("on_resume", "expected"), [("ask", ["environment"]), ("rerun", [])])
def test_a_worker_may_not_write_to_the_environment_but_a_check_may(tmp_path, on_resume, expected):
    session = Session(tmp_path)
    session.install(on_resume)
    assert session.rules() == expected


def test_a_write_is_recorded_once_and_later_sessions_inherit_it(tmp_path):
    session = Session(tmp_path)
    session.install("ask")
    assert session.rules() == session.rules() == ["environment"]
    (found,) = session.events_of(tampering.WritesFound)
    assert found.data == {"through": 2, "places": {"environment": {"paths": [".venv/hook.pth"], "total": 1}}}
    assert Session(tmp_path, inherited=[found]).rules() == ["environment"]
