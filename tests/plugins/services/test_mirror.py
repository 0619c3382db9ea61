"""A mirror makes its copy like the original, whatever has happened to either."""

import contextlib
import os
import random
import stat
import sys
import time

import pytest

from boundline_plugins.services.copies import mirror
from boundline_plugins.services.copies.files import next_tick, remove
from boundline_plugins.services.copies.mirror import Mirror
from boundline_plugins.services.copies.relocation import Relocation

NAMES = ["a", "b", "-c d", "é\n*", "\udcff" if sys.platform == "linux" else "e"]


def described(top, *, times=False):
    """The mode and content of all that is in a folder."""
    found = {}
    for folder, folders, files in os.walk(top):
        for name in folders + files:
            path = top / folder / name
            info = path.lstat()
            content = path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
            found[str(path.relative_to(top))] = info.st_mode, content, times and info.st_ctime_ns
    return found


def disturb(top, chance, destinations):
    """Make one arbitrary change in a folder."""
    folders = [
        top,
        *(top / path for path, (mode, *_) in sorted(described(top).items()) if stat.S_ISDIR(mode)),
    ]
    folder = chance.choice(folders)
    mode, path = folder.stat().st_mode, folder / chance.choice(NAMES)
    folder.chmod(0o755)
    match chance.choice(["file", "file", "folder", "folder", "link", "remove", "mode", "overwrite"]):
        case "mode" if path.exists() and not path.is_symlink():
            path.chmod(chance.choice([0o500, 0o555, 0o700, 0o775]))
        case "overwrite" if path.is_file() and not path.is_symlink():
            before = path.stat()
            with contextlib.suppress(PermissionError):
                path.write_bytes(chance.randbytes(before.st_size))
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        case kind:
            remove(str(path))
            if kind == "folder":
                path.mkdir()
            elif kind == "link":
                path.symlink_to(chance.choice(destinations))
            elif kind != "remove":
                path.write_bytes(chance.randbytes(3))
    folder.chmod(mode)


@pytest.fixture
def places(tmp_path, monkeypatch):
    """An original, its copy, and a folder that links lead to. A file's status is trusted after one tick."""
    monkeypatch.setattr(mirror, "settled_before", time.time_ns)
    original, copy, other = (tmp_path / name for name in ("original", "copy", "other"))
    for folder in (original, copy, other / "a"):
        folder.mkdir(parents=True)
    (other / "b").write_text("not to be touched")
    yield original, copy, other
    remove(str(original)), remove(str(copy))


def updated(original, copy, stamps, **options):
    each = Mirror(source=original, target=copy, stamps=stamps, **options)
    each.survey()
    each.update()


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(n, marks=pytest.mark.exhaustive) for n in range(4, 100))]
)
def test_after_any_changes_the_copy_is_like_the_original_and_nothing_else_is_touched(places, tmp_path, seed):
    (original, copy, other), chance, stamps = places, random.Random(seed), {}
    for _ in range(12):
        for _ in range(chance.randrange(8)):
            disturb(original, chance, [other, other / "b", "a", "missing"])
        for _ in range(chance.randrange(8)):
            disturb(copy, chance, [original, original / "a", other, other / "b", "b"])
        before = described(original, times=True), described(other, times=True)
        next_tick(tmp_path)

        each, theirs, ours = (
            Mirror(source=original, target=copy, stamps=stamps),
            described(original),
            described(copy),
        )
        if chance.random() < 0.5:
            updated(original, copy, stamps)
        else:
            each.restore({path for path in theirs.keys() | ours.keys() if theirs.get(path) != ours.get(path)})

        assert described(copy) == theirs
        assert (described(original, times=True), described(other, times=True)) == before
        next_tick(tmp_path)


def test_only_what_differs_is_written_and_what_is_kept_stays(places, tmp_path):
    (original, copy, _), stamps = places, {}
    for name in ("same", "edited", "dropped", "kept"):
        (original / name).write_text("old")
    next_tick(tmp_path)
    updated(original, copy, stamps)
    same = described(copy, times=True)["same"]
    (original / "edited").write_text("new")
    (copy / "kept").write_text("ours")
    (copy / "dropped").unlink()

    updated(original, copy, stamps, kept={"kept", "dropped"})

    assert described(copy, times=True)["same"] == same
    assert {file.name: file.read_text() for file in copy.iterdir()} == {
        "same": "old",
        "edited": "new",
        "kept": "ours",
    }


def test_a_path_behind_a_link_is_not_restored(places):
    original, copy, other = places
    (original / "folder").mkdir()
    (copy / "folder").symlink_to(other)
    Mirror(source=original, target=copy, stamps={}).restore({"folder/b"})
    assert (other / "b").exists()


@pytest.mark.parametrize(
    ("text", "moved"),
    [
        ("-I/app/app/x", "-I/new/app/x"),
        ("file:///app", "file:///new"),
        ("/usr/app ./app /apple", "/usr/app ./app /apple"),
    ],
)
def test_only_the_start_of_a_path_is_relocated(text, moved):
    assert Relocation({"/app": "/new"}).in_bytes(text.encode()) == moved.encode()
