import pytest
from goals import (
    ABSOLUTE,
    MODULES,
    SAME,
    absolute,
    add,
    column,
    doubled,
    listing,
    repository,
    set_up,
    work,
    worker,
)
from support import error

from boundline_core.api import BoundlineError
from boundline_plugins.commands.queue.repositories import MOST_REPOSITORIES, read_repositories


@pytest.fixture
def here(project):
    set_up(project)
    del project.env["BOUNDLINE_TRUST"]
    return project


def test_a_list_as_people_save_it(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    lines = ["\ufeff# Ours", "", "  one/ ", "./one  # again", "~/my two", "https://example.org/a.git"]
    lines += ["https://example.org/a/", "git@example.org:team/b.git", "--upload-pack=x", "ext::sh -c x"]
    (file := tmp_path / "repos.txt").write_bytes("\r\n".join(lines).encode())
    assert read_repositories(str(file)) == [
        *(f"{tmp_path}/one", f"{tmp_path}/my two", "https://example.org/a.git", "git@example.org:team/b.git"),
        *(f"{tmp_path}/--upload-pack=x", f"{tmp_path}/ext::sh -c x"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# None\n", "no repository"),
        ("a\nhttps://me:hunter2@example.org/a.git\n", "Line 2 .* password"),
        ("".join(f"r{number}\n" for number in range(MOST_REPOSITORIES + 1)), "more than 1,000"),
    ],
    ids=["empty", "password", "long"],
)
def test_a_list_that_is_refused(tmp_path, text, cause):
    (file := tmp_path / "repos.txt").write_text(text)
    with pytest.raises(BoundlineError, match=cause) as refusal:
        read_repositories(str(file))
    assert "hunter2" not in str(refusal.value)


def test_results_come_back_as_branches_and_are_pushed_only_when_asked(here):
    path, remote = repository(here, "path"), repository(here, "remote")
    path("branch", "fix")
    remote("branch", "fix")
    add(
        here,
        absolute("a"),
        listing(here, path.root, here.home / ("x" * 300), f"file://{remote.root}"),
        "--trust",
        "--branch=fix",
    )
    result = work(here, "--jobs=2")
    assert (result.exit_code, column(result, "proof")) == (1, ["proven", None, "proven"])
    assert "there is no such folder" in column(result, "summary")[1]
    assert column(result, "branch") == ["fix-2", None, "fix-2"]
    assert (path("show", "fix-2:a.py"), path("show", "fix:a.py"), path("status", "--porcelain")) == (
        ABSOLUTE,
        SAME,
        "",
    )
    assert "fix-" not in remote("branch")
    assert "+    return abs(x)" in here.boundline("diff", "--session=3").stdout
    assert error(here.boundline("land", "3", "--json")) == (2, "other_repository")
    assert [
        *here.home.glob(".cache/boundline/clones/*/"),
        *here.home.glob(".cache/boundline/checkouts/*"),
    ] == []

    remote("branch", "fix-2")
    result = work(here, "--push")
    assert (column(result, "reason")[0], column(result, "standing")[2]) == ("push_failed", "pushed")
    assert (remote("show", "fix-2-2:a.py"), remote("show", "fix-2:a.py")) == (ABSOLUTE, SAME)

    here.boundline(
        "revise", "Add a heading", "--session=3", worker(here, "open('a.py', 'a').write('# Done.\\n')")
    )
    work(here, "--push")
    assert remote("show", "fix-2-2:a.py") == f"{ABSOLUTE}# Done.\n"


def test_a_repositorys_own_commands_wait_for_trust_and_a_question_for_an_answer(here):
    config = {".boundline/config.toml": 'checks = ["touch $HOME/ran && python -m unittest"]\n'}
    configured, detected = repository(here, "configured", MODULES | config), repository(here, "detected")
    add(
        here,
        f"open('{here.home}/worked', 'a').write('x')\n{doubled('a')}",
        listing(here, configured.root, detected.root),
    )
    result = work(here, "--jobs=2")
    assert (result.exit_code, column(result, "reason")) == (3, ["untrusted", "untrusted"])
    assert "check: touch $HOME/ran" in column(result, "summary")[0]
    assert not any((here.home / name).exists() for name in ("ran", "worked"))

    here.boundline("queue", "remove", "2")
    assert column(work(here, "--trust"), "reason") == ["approval_needed"]
    assert here.boundline("approve", "--session=1", "--json").json["next_command"] == "boundline queue run"
    result = work(here)
    assert (result.exit_code, (here.home / "worked").read_text()) == (0, "x")
    assert "2 * x" in configured("show", f"{column(result, 'branch')[0]}:a.py")


def test_nothing_runs_in_an_untrusted_repository_though_it_names_no_command(here):
    add(
        here,
        f"open('{here.home}/worked', 'w')",
        listing(here, repository(here, "plain", {"a.py": SAME}).root),
        "--check=true",
    )
    assert column(work(here), "reason") == ["untrusted"]
    assert not (here.home / "worked").exists()


def test_a_bare_path_and_a_shallow_url_work_and_an_undelivered_result_is_kept(here):
    full, away = repository(here, "full"), repository(here, "away")
    full("commit", "--quiet", "--allow-empty", "--message=Second")
    full("clone", "--quiet", "--bare", ".", "../bare.git")
    full("clone", "--quiet", "--depth=1", f"file://{full.root}", "../shallow")
    move = f"import os\nif os.getcwd().endswith('away'): os.rename('{away.root}', '{away.root}2')\n"
    add(
        here,
        move + absolute("a"),
        listing(here, here.home / "bare.git", f"file://{here.home}/shallow", away.root),
        "--trust",
    )
    result = work(here, "--jobs=2")
    assert column(result, "standing") == ["completed", "completed", "paused"]
    assert full("-C", "../bare.git", "show", f"{column(result, 'branch')[0]}:a.py") == ABSOLUTE
    assert column(result, "branch")[2] is None
    assert "It stays in" in here.boundline("queue", "remove", "3").stderr
    assert len(list(here.root.glob(".boundline/queue/*.bundle"))) == 1


def test_the_runs_time_bounds_an_install_too(here):
    (uv := here.home / "bin/uv").parent.mkdir()
    uv.write_text("#!/bin/sh\nexec sleep 100\n")
    uv.chmod(0o755)
    here.env["PATH"] = f"{uv.parent}:{here.env['PATH']}"
    locked = repository(
        here, "locked", MODULES | {"pyproject.toml": "[project]\nname = 'a'\n", "uv.lock": "version = 1\n"}
    )
    add(here, absolute("a"), listing(here, locked.root), "--trust")
    result = work(here, "--max-minutes=0.03")
    assert (result.exit_code, column(result, "standing")) == (4, ["queued"])
