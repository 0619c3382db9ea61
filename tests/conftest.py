import collections
import functools
import os

import forking
import hypothesis
import pytest
from shop import SHOP
from support import CALC, KEY, ScriptedModel, trim

hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=150
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def project(project, request):
    project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # ours would only slow the project's pytest down
    marks = {mark.name for mark in request.node.iter_markers()}
    if "defaults" not in marks:
        trim(project, ["bandit"] if "real_tools" in marks else ["bandit", "tampering"])
    if "cold" not in marks:
        project.boundline = functools.partial(forking.boundline, project)
    return project


@pytest.fixture
def calc(project):
    """A committed project with one passing test and one failing."""
    project.write(CALC)
    project.commit()
    return project


@pytest.fixture
def shop(project):
    """A committed project to search, which has a place for its index."""
    project.write(SHOP)
    project.commit()
    (project.root / ".boundline").mkdir()
    return project


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    """For tests that call the Python API in this process."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # no test cuts the power
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)


@pytest.fixture
def model(project):
    with ScriptedModel() as server:
        project.env.update(OPENAI_BASE_URL=f"http://127.0.0.1:{server.server_port}/v1", OPENAI_API_KEY=KEY)
        yield server
        server.shutdown()


def pytest_terminal_summary(terminalreporter):
    """Say at how many points the crash test stopped each scenario."""
    totals = collections.Counter()
    for report in terminalreporter.getreports("passed"):
        totals.update(dict(value for name, value in report.user_properties if name == "points"))
    for label, points in sorted(totals.items()):
        terminalreporter.line(f"{label}: resumed from {points} points")
