import collections
import gc
import os
import shutil

import forking
import hypothesis
import pytest
from environments import create_virtualenv, new_project
from shop import SHOP
from support import BROKEN, CALC, FIXED, KEY, ScriptedModel

LINTER_CACHE = ".cache/boundline/linters"

gc.set_threshold(50_000)  # as the command line does; collecting the tests alone makes millions of objects

hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=150
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """The folder that holds the projects' `python` and `pytest`."""
    return create_virtualenv(tmp_path_factory.mktemp("venv"))


@pytest.fixture(scope="session")
def linter_cache(tmp_path_factory, programs):
    """The cache of a user whose bandit has seen the usual `calc.py`, and need not start for it again."""
    project = new_project(tmp_path_factory.mktemp("linted"), programs)
    for source in (BROKEN, FIXED):
        assert project.judge("bandit", {"calc.py": source}) == []
    return project.home / LINTER_CACHE


@pytest.fixture
def project(project, request, programs, tmp_path):
    project.env["TMPDIR"] = str(tmp_path)  # where the spare pool of checkouts lies
    marks = {mark.name for mark in request.node.iter_markers()}
    if any(mark.startswith("real_") for mark in marks):  # these need the tools that are installed beside us
        project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    else:
        project.env["PATH"] = os.pathsep.join([str(programs), project.env["PATH"]])
    if "cold" not in marks:
        forking.use_forks(project)
    return project


@pytest.fixture
def calc(project, linter_cache):
    """A committed project with one passing test and one failing."""
    shutil.copytree(linter_cache, project.home / LINTER_CACHE)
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


def pytest_collection_finish():
    gc.freeze()


def pytest_terminal_summary(terminalreporter):
    """Say at how many points the crash test stopped each scenario."""
    totals = collections.Counter()
    for report in terminalreporter.getreports("passed"):
        totals.update(dict(value for name, value in report.user_properties if name == "points"))
    for label, points in sorted(totals.items()):
        terminalreporter.line(f"{label}: resumed from {points} points")
