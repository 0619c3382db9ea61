"""When the logs of the JavaScript probe are enough to say that a statement did not run."""

import json

import attrs
import pytest
from watching import file_change, watching

from boundline_plugins.runners.javascript.hooks import PROBE
from boundline_plugins.runners.javascript.reports import read_report


@pytest.mark.parametrize(
    ("watched", "has_ended", "state"),
    [("ab", True, "not-executed"), ("a", True, "unmeasured"), ("ab", False, "unmeasured")],
)
def test_only_a_whole_run_with_every_file_watched_shows_what_did_not_run(tmp_path, watched, has_ended, state):
    change = file_change("calc.js", None, "function one() {\n  return 1;\n}\n")
    invocation = attrs.evolve(watching(change), root=tmp_path, scratch=tmp_path)
    report = [{"event": "start"}, {"event": "file", "file": "a", "cwd": str(tmp_path), "tests": []}]
    report += [{"event": "end"}] if has_ended else []
    log = [{"event": "ran", "file": file} for file in "ab"]
    log += [{"event": "watched", "file": file} for file in watched]
    log += [{"event": "counted", "lost": []}]
    (probe := tmp_path / PROBE).mkdir(parents=True)
    for name, lines in {"vitest.jsonl": report, "1-0.coverage": log, "orders.json": [{}]}.items():
        (probe / name).write_text("\n".join(map(json.dumps, lines)))
    assert [each.state for each in read_report("vitest", invocation).statements] == [state]
