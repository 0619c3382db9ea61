"""The index as files change, processes overlap or die, and its own files are damaged."""

import json
import os
import random
import signal
from unittest import mock

import pytest
from shop import INDEX, PRICES, index, paths, search, stored, where
from support import error, events, wait_for

from boundline_core.api import Retriever, Workspace
from boundline_plugins.services.index import survey
from boundline_plugins.services.index.ranking import Ranker


def states(project, command="status"):
    found = index(project, command)
    return found["state"], found["files_count"], found["changed_count"]


def test_only_changed_files_are_refreshed(shop):
    assert states(shop) == ("missing", 0, 0)
    assert states(shop, "refresh") == ("ready", 6, 6)
    before = stored(shop)
    (shop.root / "shop/cart.py").touch()
    shop.write({"shop/stock.py": "def count_crates(): pass\n", "shop/mail.py": None, "new.py": "x = 1\n"})
    assert states(shop) == ("stale", 6, 3)
    assert stored(shop) == before
    assert states(shop, "refresh") == ("ready", 6, 3)
    assert {name for name in before if name.endswith(".parquet")} < stored(shop).keys()
    assert states(shop, "refresh") == ("ready", 6, 0)
    assert shop.git("status", "--porcelain", ".boundline") == ""


def test_a_session_reads_no_indexed_file_again_and_leaves_the_stamps_for_the_users_folder(shop, own_home):
    with mock.patch.object(survey, "SETTLING_NS", 0):
        with Workspace(shop.root).service(Retriever) as retriever:
            retriever.refresh()
        before = stored(shop)
        with mock.patch.object(survey, "content_of", side_effect=survey.content_of) as read:
            status = Workspace(shop.root).run(
                "Count the shelves", worker="command:cat", checks=["false"], attempts=1
            )
    assert any(
        item["path"] == "shop/stock.py" for item in events(shop, "context.packed")[-1]["data"]["items"]
    )
    assert status.checkout
    assert [call.args[1] for call in read.call_args_list if call.args[1].endswith(".py")] == []
    assert stored(shop) == before


def test_a_search_never_serves_what_was(shop):
    assert paths(shop, "shelves") == ["shop/stock.py"]
    before = (file := shop.root / "shop/stock.py").stat()
    file.write_text(file.read_text().replace("shelves", "pallets"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    shop.write({"shop/prices.py": None, "shop/money.py": f"\n\n{PRICES}", ".gitignore": "mail.py\n"})
    shop.git("rm", "--cached", "shop/mail.py")
    assert paths(shop, "shelves") == paths(shop, "receipt") == []
    assert paths(shop, "pallets") == ["shop/stock.py"]
    assert where(search(shop, "round_cents")[0]) == ("shop/money.py", "round_cents", 7, 8)


def test_a_search_is_worked_out_again_only_once_a_file_has_changed(shop, own_home):
    with (
        Workspace(shop.root).service(Retriever) as retriever,
        mock.patch.object(Ranker, "order", autospec=True, side_effect=Ranker.order) as order,
    ):
        [found] = retriever.search("shelves", 5)
        assert (retriever.search("shelves", 5), order.call_count) == ([found], 1)
        shop.write({"shop/stock.py": "\n" + shop.read("shop/stock.py")})
        assert [match.start for match in retriever.search("shelves", 5)] == [found.start + 1]
        shop.write({"shop/stock.py": None})
        assert retriever.search("shelves", 5) == []


def test_after_any_edits_it_answers_as_a_new_index_would_and_stays_small(shop, own_home):
    chance, words = random.Random(6), ["otter", "heron", "badger", "vole", "stoat"]
    with Workspace(shop.root).service(Retriever) as retriever:
        for _ in range(20):
            name, (one, other) = f"m{chance.randrange(9)}.py", chance.sample(words, 2)
            gone = (shop.root / name).exists() and chance.random() < 0.3
            shop.write({name: None if gone else f"import m1\ndef {one}():\n    {other}()\n"})
            retriever.refresh()
        grown, files = [retriever.search(word, 20) for word in words], len(stored(shop))
        retriever.clean()
        assert grown == [retriever.search(word, 20) for word in words]
    assert any(grown)
    assert files <= 2 + 3 * 8


def alter_but_leave_readable(file):
    file.write_bytes(file.read_bytes().replace(b"DuckDB", b"DuckDb"))


def rewrite(file, **fields):
    file.write_text(json.dumps({**json.loads(file.read_text()), **fields}))


DAMAGE = {
    "manifest.json is damaged": ("manifest.json", lambda file: file.write_text('{"version": 1, "seg')),
    "from another version": ("manifest.json", lambda file: rewrite(file, version=99)),
    "json is damaged": ("manifest.json", lambda file: rewrite(file, vectors=[["../../README.md", 1, ""]])),
    "chunks.parquet is missing": ("*.chunks.parquet", lambda file: file.unlink()),
    "files.parquet is damaged": ("*.files.parquet", lambda file: file.write_bytes(b"")),
    "postings.parquet is damaged": ("*.postings.parquet", alter_but_leave_readable),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_the_doctor_names_damage_and_a_search_fixes_it(shop, cause):
    index(shop, "refresh")
    pattern, damage = DAMAGE[cause]
    damage(next((shop.root / INDEX).glob(pattern)))
    told = shop.boundline("index", "doctor")
    assert (told.exit_code, told.stdout.splitlines()[-1]) == (1, "Next: boundline index rebuild")
    assert cause in told.stdout
    found = shop.boundline("index", "search", "shelves")
    assert found.stdout.startswith("shop/stock.py:1-2")
    assert "Rebuilding the index" in found.stderr
    assert states(shop, "doctor") == ("ready", 6, 0)
    assert len(stored(shop)) == 5


def test_rebuild_and_clean(shop):
    index(shop, "refresh")
    assert states(shop, "rebuild") == ("ready", 6, 6)
    assert states(shop, "clean") == states(shop, "clean") == ("missing", 0, 0)
    assert not (shop.root / INDEX).exists()


def test_a_file_in_the_folders_place_is_named_and_searches_go_on(shop):
    shop.write({INDEX: "mine"})
    result = shop.boundline("index", "refresh", "--json")
    assert error(result) == (2, "index_failed")
    assert paths(shop, "shelves") == ["shop/stock.py"]
    assert index(shop, "status")["state"] == "damaged"
    assert f"Next: rm -r {INDEX}" in shop.boundline("index", "rebuild").stderr
    assert shop.read(INDEX) == "mine"


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGCONT])
def test_searches_work_during_a_refresh_and_after_it_is_killed(shop, ending):
    index(shop, "refresh")
    before, filler = stored(shop).keys(), "# some words to fill the file with\n" * 3000
    shop.write({f"bulk/m{n}.txt": f"{filler}word{n}\n" for n in range(12)})
    with shop.start("index", "refresh") as refresh:
        try:
            wait_for(lambda: {file.name for file in (shop.root / INDEX).iterdir()} - before)
            refresh.send_signal(signal.SIGSTOP)
            assert index(shop, "doctor")["problems"] == []
            assert paths(shop, "word7")[0] == "bulk/m7.txt"
        finally:
            refresh.send_signal(ending)
        assert refresh.wait() == (0 if ending == signal.SIGCONT else -ending)
    assert states(shop, "doctor") == ("ready", 18, 0)
    assert paths(shop, "word3")[0] == "bulk/m3.txt"


def test_git_hooks_mark_it_stale_beside_the_users_own(shop):
    folder = shop.root / ".git/hooks"
    own = {
        "post-commit": '#!/bin/sh\nbasename "$0" >> .git/ran\nexit 0\n',
        "post-checkout": "#!/usr/bin/env python3\nimport sys\nopen('.git/ran', 'a').write(sys.argv[3])\n",
    }
    for name, script in own.items():
        shop.write({f".git/hooks/{name}": script})
        (folder / name).chmod(0o750)
    before = {file.name: (file.read_bytes(), file.stat().st_mode) for file in folder.iterdir()}
    index(shop, "refresh")
    assert len(index(shop, "hooks", "install")["changed"]) == 4
    assert index(shop, "hooks", "install")["changed"] == []
    for act in (shop.commit, lambda: shop.git("checkout", "-qb", "other")):
        assert states(shop, "refresh")[0] == "ready"
        act()
        assert states(shop)[0] == "stale"
    assert shop.read(".git/ran") == "post-commit\n1"
    index(shop, "hooks", "remove")
    assert {file.name: (file.read_bytes(), file.stat().st_mode) for file in folder.iterdir()} == before


def test_git_hooks_follow_hooks_path_and_a_workspace_below_the_top(shop):
    shop.git("config", "core.hooksPath", "my hooks")
    for command in (["refresh"], ["hooks", "install"]):
        index(shop, *command, "--workspace=shop")
    shop.commit()
    assert index(shop, "status", "--workspace=shop")["state"] == "stale"
    assert (shop.root / "my hooks/post-merge").exists()
    assert "Git tracks that folder" in shop.boundline("index", "hooks", "remove", "--workspace=shop").stdout
