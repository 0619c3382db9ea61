import pytest
from support import HUB_ENV, ending, without_evidence, writes


def test_the_recorded_run_is_labelled_and_its_checks_are_live(project):
    result = project.boundline("demo", "here", "--recorded")
    assert result.exit_code == 0
    assert result.stderr.startswith("This is a recorded run")
    assert "Candidate 1 rejected" in result.stderr
    for part in (
        "Proven:",
        "recorded, not a live model",
        "-    return price - percent",
        "boundline init",
    ):
        assert part in result.stdout
    assert without_evidence(
        project.boundline("undo", "--yes", "--workspace=here", "--json").json["changed"]
    ) == ["shop.py"]
    assert project.boundline("demo", "here", "--json").json["error"]["code"] == "folder_in_use"


def test_another_worker_takes_the_same_path(project):
    result = project.boundline(
        "demo", "here", project.worker(writes({"notes": "no fix"})), "--check=false", "--attempts=1", "--json"
    )
    assert ending(result) == (1, "failed", "attempts_exhausted")
    assert "download" not in result.stderr


@pytest.mark.cold
@pytest.mark.real_model
def test_the_real_model_reaches_proven(project):
    project.env.update(HUB_ENV)
    result = project.boundline("demo", "here", "--seed=1", "--json", timeout=900)
    assert (ending(result), result.json["recorded"]) == ((0, "completed", "proven"), False)
