"""A program that was written against a release works in every later one."""

import subprocess
from importlib.metadata import distribution

import pytest
import surface

from boundline_core.cli.overview import SUMMARIES


def test_the_surface_is_as_it_is_listed(own_home):
    now, listed = surface.surface(), surface.listed()
    assert sorted(listed - now) == [], "These were released, so they must stay."
    assert sorted(now - listed) == [], "If these are meant to stay for good, list them with `nox -s docs`."


def test_the_help_places_every_built_in_command_behind_the_operator_path(project):
    project.install("acme", ACME, "commands.greet")
    built_in = distribution("boundline").entry_points.select(group="boundline.commands").names
    assert {name for name in built_in if "." not in name} <= SUMMARIES.keys()

    lines = project.boundline("--help").stdout.splitlines()

    path = lines[lines.index("The path:") + 1 :][:7]
    assert [line.split()[0] for line in path] == ["init", "goal", "plan", "run", "status", "next", "inspect"]
    assert lines[lines.index("From other packages:") + 1].split() == ["greet", "Say", "hello."]
    assert lines[lines.index("Examples:") + 1].startswith("  boundline run ")


ACME = '''
from boundline_core.api import Command, Output, command, hookimpl

@command("greet")
def greet():
    """Say hello."""
    return Output({})

@hookimpl
def boundline_commands():
    return [Command(name="greet", command=greet)]
'''


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("re", "reject report review revise"),
        ("index s", "search status"),
        ("run --wor", "--worker --workflow --workspace"),
        ("run --worker co", "codex command"),
        ("run --require pr", "proven"),
        ("guardian disable sco", "scope"),
        ("nonsense x", ""),
    ],
)
def test_bash_completes(project, typed, offered):
    script = f"""
    eval "$(_BOUNDLINE_COMPLETE=bash_source boundline)"
    COMP_WORDS=(boundline {typed}) COMP_CWORD={len(typed.split())}
    _boundline_completion boundline
    echo "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(
        ["bash", "-c", script], env=project.env, cwd=project.root, capture_output=True, text=True
    )
    assert (done.stdout.strip(), done.stderr) == (offered, "")
