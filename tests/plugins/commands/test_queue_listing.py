"""`queue list`, which must start almost as fast as `status`."""

import pytest
from support import FIX, GREP

MOST_MODULES = 45  # of Boundline's own; a run loads hundreds


@pytest.fixture
def queued(calc):
    calc.boundline("init", f"--check={GREP}")
    calc.git("config", "user.name", "Test")
    calc.git("config", "user.email", "test@example.org")
    calc.commit()
    calc.boundline("queue", "add", "Make double() right", calc.worker(FIX))
    return calc


def standings(project, *flags):
    return [goal["standing"] for goal in project.boundline("queue", "list", "--json", *flags).json["goals"]]


@pytest.mark.cold
def test_listing_imports_nothing_heavy(queued):
    queued.env["PYTHONVERBOSE"] = "1"  # unlike the import times, it shows what `import_module` loads
    result = queued.boundline("queue", "list")
    imported = {line.split("'")[1] for line in result.stderr.splitlines() if line.startswith("import '")}
    heavy = {"boundline_core.workspace", "boundline_core.records.settings", "cattrs"}
    assert "1 queued." in result.stdout
    assert "boundline_plugins.commands.queue.listing" in imported
    assert not imported & heavy
    assert sum(name.startswith("boundline_") for name in imported) <= MOST_MODULES


def test_a_goal_whose_saved_status_is_behind_is_read_from_its_journal(queued):
    (view,) = queued.root.glob(".boundline/running/sessions.d/*/session.json")
    earlier = view.read_bytes()
    queued.boundline("queue", "run")
    view.write_bytes(earlier)
    assert standings(queued) == ["completed"]


def test_the_workspace_can_be_named(queued):
    root, queued.root = queued.root, queued.home
    assert standings(queued, f"--workspace={root}") == ["queued"]


def test_a_misspelt_subcommand_gets_a_suggestion(project):
    assert "Did you mean 'list'?" in project.boundline("queue", "lst", "--json").json["error"]["message"]


def test_the_queue_is_not_copied_into_a_checkout(queued):
    seen = queued.home / "seen"
    queued.boundline("queue", "add", "Look around", f"--worker=command:ls .boundline > {seen}")
    queued.boundline("queue", "run")
    assert seen.read_text().split() == ["config.toml", "workflows.toml"]
