from pathlib import Path

import pytest

pytest_plugins = ["boundline_core.testing"]
NAME = "approved-dependencies"


def needing(*requirements):
    return f"[project]\ndependencies = {list(requirements)}\n"


@pytest.fixture
def project(project):
    project.install_package(Path(__file__).parent.parent)
    project.write({"pyproject.toml": needing("click")})
    return project


def test_only_what_is_new_and_unapproved_waits_for_a_person(project):
    change = {"pyproject.toml": needing("click>=8", "Ruamel.YAML[jinja2]", "httpx")}
    (finding,) = project.judge(NAME, change, options={"approved": ["ruamel-yaml"]})
    assert (finding.severity, finding.message) == ("risk", "httpx is a new dependency, and is not approved.")


def test_a_file_that_cannot_be_read_does_not_pass(project):
    (finding,) = project.judge(NAME, {"tools/pyproject.toml": "[project"})
    assert (finding.severity, finding.path) == ("blocker", "tools/pyproject.toml")


def test_options_are_checked_against_the_schema(project):
    with pytest.raises(AssertionError, match="severity: expected 'blocker' or 'risk' or 'warning'"):
        project.judge(NAME, {"README.md": "Hello."}, options={"severity": "fatal"})
