"""Input that is just past a stated limit is refused by name, or handled as the manual says."""

import pytest
from canon import PACKET, response
from support import FIX, GREP, answers, call, run, without_evidence, writes

from boundline_core.api import BoundlineError
from boundline_core.configuration import config
from boundline_core.layout import Layout
from boundline_core.storage import read_authored
from boundline_plugins._shared.sessions.initial_files import Unreadable
from boundline_plugins.adapters.bridge.wire import Failure, checked
from boundline_plugins.review.judge.rubrics import read_rubrics
from boundline_plugins.stages.canon import packets


def hollow(file, size):
    """A file of this size that takes no room."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("wb") as stream:
        stream.truncate(size)


def test_a_written_file_may_have_a_million_characters_however_many_bytes_they_take(tmp_path):
    (file := tmp_path / "brief.md").write_text("é" * 1_000_000, "utf-8-sig")
    assert len(read_authored(file, next_command="")) == 1_000_000


@pytest.mark.parametrize("name", ["config.toml", "workflows.toml", "guardians/team.toml"])
def test_a_longer_one_is_refused(tmp_path, name):
    (tmp_path / ".boundline/guardians").mkdir(parents=True)
    (tmp_path / ".boundline" / name).write_text("#" * 1_000_001)
    with pytest.raises(BoundlineError, match=f"{name}: it is larger than 1,000,000 characters"):
        config.read_rules(Layout(tmp_path))


def test_a_goal_or_a_brief_that_is_too_long_starts_no_session(project):
    project.boundline("init")
    for words in (["-"], ["Fix it", "--brief=/dev/zero"]):
        result = project.boundline("goal", *words, stdin="x" * 1_000_001)
        assert (result.exit_code, "than 1,000,000 characters" in result.stderr) == (2, True)
    assert not list(project.root.glob(".boundline/traces/*"))


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("retries = 101", "'retries' must be <= 100"),
        ("max_cost = nan", "'max_cost' must be"),
        ("max_minutes = inf", "'max_minutes' must be <="),
        ("review.max_parts = 1001", "'max_parts' must be <= 1000"),
        ("reasoning.candidates = 101", "'candidates' must be <= 100"),
    ],
)
def test_a_setting_that_is_out_of_range_is_named(tmp_path, line, told):
    (tmp_path / ".boundline").mkdir()
    (tmp_path / ".boundline/config.toml").write_text(line)
    with pytest.raises(BoundlineError, match=told):
        config.read_rules(Layout(tmp_path))


def test_a_model_is_told_when_a_file_or_a_command_is_too_large(calc, model):
    calc.write({".gitignore": "data/\n"})  # which spares the run their checkpoints
    calc.write({"data/large": "a" * 5_000_000 + "b", "data/full": "a" * 4_999_999 + "b"})

    read, edited, grown, command = answers(
        calc,
        model,
        call("read_file", path="data/large"),
        call("edit_file", path="data/large", old="b", new="c"),
        call("edit_file", path="data/full", old="b", new="bb"),
        call("run_command", command="echo ".ljust(100_001, "x")),
    )

    assert all("larger than 5,000,000 bytes" in told for told in (read, edited, grown))
    assert "100,000 bytes" in command
    assert (calc.read("data/large")[-2:], calc.read("data/full")[-2:]) == ("ab", "ab")


def test_beyond_a_thousand_ignored_files_the_largest_are_listed_as_unprotected(calc):
    calc.write({".gitignore": "*.cfg\n", "a.cfg": "the largest", **{f"{n}.cfg": "old" for n in range(1000)}})

    run(calc, FIX + writes({"999.cfg": "new"}), "--in-place", check=GREP)

    assert calc.boundline("checkpoint", "list", "--json").json["unprotected"] == ["a.cfg"]
    assert without_evidence(calc.boundline("undo", "--yes", "--json").json["changed"]) == [
        "999.cfg",
        "calc.py",
    ]


def test_a_rubric_may_have_twenty_criteria():
    def rubric(count):
        return {"own.toml": "[rubrics.own.criteria]\n" + "".join(f'c{n} = "Well?"\n' for n in range(count))}

    assert len(read_rubrics(rubric(20))["own"].criteria) == 20
    with pytest.raises(BoundlineError, match=r"own\.toml.*'criteria'.* 20"):
        read_rubrics(rubric(21))


def test_an_adapters_plan_may_have_a_thousand_steps():
    assert checked({"version": 1, "steps": [{"intent": "Work"}] * 1000}, "plan-file", "The plan")
    with pytest.raises(Failure, match="The plan is not valid"):
        checked({"version": 1, "steps": [{"intent": "Work"}] * 1001}, "plan-file", "The plan")


def test_a_packet_may_have_a_hundred_documents_of_a_bounded_size(project):
    def read(paths):
        return packets.read(project.root, response(document_refs=paths, expected_document_refs=paths))

    paths = [f"{PACKET}/{n}.md" for n in range(101)]
    project.write({**dict.fromkeys(paths, "Words."), paths[0]: "x" * 200_000, paths[100]: "x" * 200_001})

    assert len(read(paths[:100])) == 100
    with pytest.raises(Unreadable, match="101 documents"):
        read(paths)
    with pytest.raises(Unreadable, match="larger than 200,000 bytes"):
        read(paths[100:])
