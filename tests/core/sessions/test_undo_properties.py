"""For random trees and random changes, undo restores what the worker did and keeps what the user did."""

# `perform` is also the source of a worker, which starts sooner without pathlib.
# ruff: noqa: PTH101, PTH102, PTH103, PTH108, PTH110, PTH112, PTH114, PTH118, PTH120, PTH123, PTH211

import inspect
import os
import shlex
import shutil
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import snapshot

from boundline_core.api import BoundlineError, Workspace
from boundline_core.records.merge import merge

pytestmark = pytest.mark.usefixtures("own_home")
few = settings(max_examples=30, suppress_health_check=list(HealthCheck))

ANY_NAME = st.binary(min_size=1, max_size=6).map(lambda name: os.fsdecode(name.translate(None, b"/\0")))
ODD_NAME = st.sampled_from(
    ["-rf", "*", "a b", "a\nb", "a\\b", '"', "nul", "É", ":(top)", "x" * 255, ".hidden"]
)
NAMES = st.lists(
    (ANY_NAME | ODD_NAME).filter(lambda name: name.lower() not in ("", ".", "..", ".git")),
    min_size=4,
    max_size=4,
    unique=True,
)
MODES = st.sampled_from([0o644, 0o600, 0o755, 0o700, 0o664, 0o444])


def changes(names, least):
    """Few names, so that changes meet: a file where a folder was, a link in a file's place."""
    paths = st.lists(st.sampled_from(names), min_size=1, max_size=3).map("/".join)
    return st.lists(
        st.tuples(st.just("write"), paths, st.tuples(st.binary(max_size=9), MODES))
        | st.tuples(st.just("link"), paths, paths | st.sampled_from(["..", "/nowhere"]))
        | st.tuples(st.just("chmod"), paths, MODES)
        | st.tuples(st.sampled_from(["folder", "delete"]), paths, st.none()),
        min_size=least,
        max_size=least + 6,
    )


def perform(root, changes):
    for kind, name, value in changes:
        parts = name.split("/")
        if kind in ("write", "link", "folder"):
            for folder in (os.sep.join([root, *parts[:depth]]) for depth in range(1, len(parts))):
                if os.path.lexists(folder) and (os.path.islink(folder) or not os.path.isdir(folder)):
                    os.unlink(folder)
                os.makedirs(folder, exist_ok=True)
        path = os.sep.join([root, name])
        if os.path.realpath(os.path.dirname(path)) != os.path.dirname(path):
            continue
        if kind == "chmod":
            if os.path.exists(path) and not os.path.islink(path):
                os.chmod(path, value | 0o700 * os.path.isdir(path))
        elif os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path)
        elif os.path.lexists(path):
            os.unlink(path)
        if kind == "write":
            with open(path, "wb") as file:
                file.write(value[0])
            os.chmod(path, value[1])
        elif kind == "link":
            os.symlink(value, path)
        elif kind == "folder":
            os.mkdir(path)


def worked_on(root, work, *, in_place):
    """Put a worker's changes in the folder. From a private checkout they land unverified."""
    script = root.with_name("worker.py")
    script.write_text(f"import os, shutil\n{inspect.getsource(perform)}\nperform(os.getcwd(), {work!a})")
    workspace = Workspace(root)
    worker = f"command:{shlex.join([sys.executable, '-S', str(script)])}"
    workspace.run("Change things", worker=worker, in_place=in_place)
    if workspace.status().unlanded:
        workspace.land(unverified=True)
    return workspace


def meets(path, others):
    return any(f"{path}/".startswith(f"{other}/") or other.startswith(f"{path}/") for other in others)


@few
@given(st.data())
def test_undo_restores_the_workers_changes_and_keeps_the_users(tmp_path_factory, data):
    names, folder = data.draw(NAMES), tmp_path_factory.mktemp("undo").resolve()
    root, reference, start = folder / "root", folder / "reference", data.draw(changes(names, 5))
    for each in (root, reference):
        each.mkdir()
        perform(str(each), start)
    original = snapshot(root)
    workspace = worked_on(root, data.draw(changes(names, 2)), in_place=data.draw(st.booleans()))
    worked = {path for path, _ in original.items() ^ snapshot(root).items()}
    mine = [change for change in data.draw(changes(names, 4)) if not meets(change[1], worked)]
    for each in (root, reference):
        perform(str(each), mine)
    before = snapshot(root)

    done = workspace.history.undo()
    assert snapshot(root) == snapshot(reference)
    if done.undo_with:
        workspace.history.restore(done.undo_with)
    assert snapshot(root) == before


@few
@given(st.data())
def test_whatever_the_user_did_undo_loses_none_of_it(tmp_path_factory, data):
    names, root = data.draw(NAMES), tmp_path_factory.mktemp("undo").resolve() / "root"
    root.mkdir()
    perform(str(root), data.draw(changes(names, 5)))
    workspace = worked_on(root, data.draw(changes(names, 4)), in_place=data.draw(st.booleans()))
    worked = snapshot(root)
    perform(str(root), data.draw(changes(names, 4)))
    before = snapshot(root)
    mine = {
        path: content for path, (_, content) in before.items() if content != worked.get(path, (0, None))[1]
    }

    on_conflict = data.draw(st.sampled_from(["stop", "keep", "overwrite"]))
    try:
        done = workspace.history.undo(on_conflict=on_conflict)
    except BoundlineError as error:
        assert (error.code, on_conflict, snapshot(root)) == ("undo_conflict", "stop", before)
        return
    now = snapshot(root)
    lost = [
        path
        for path, content in mine.items()
        if content is not False and now.get(path, (0, None))[1] != content
    ]
    assert set(lost) <= {*done.merged, *(done.conflicts if on_conflict == "overwrite" else ())}
    if done.undo_with:
        workspace.history.restore(done.undo_with)
    assert snapshot(root) == before


EDITS = st.sampled_from(["keep", "keep", "replace", "delete", "insert"])


def edited(lines, edits, who):
    results = {"keep": "{}", "replace": who + " {}", "delete": "", "insert": who + " before {0}{0}"}
    return [results[edit].format(line) for line, edit in zip(lines, edits, strict=True)]


@given(st.lists(st.tuples(st.booleans(), EDITS), max_size=12), st.sampled_from(["\n", "\r\n"]))
def test_edits_to_different_lines_merge(plan, ending):
    lines = [f"line {number}{ending}" for number in range(len(plan))]
    ours = edited(lines, [edit if mine else "keep" for mine, edit in plan], "ours")
    theirs = edited(lines, ["keep" if mine else edit for mine, edit in plan], "theirs")
    both = [our if mine else their for (mine, _), our, their in zip(plan, ours, theirs, strict=True)]
    base, ours, theirs, both = ("".join(side).encode() for side in (lines, ours, theirs, both))
    assert merge(base, ours, theirs) == merge(base, theirs, ours) == both


@given(st.integers(2, 12), st.data())
def test_among_repeated_lines_each_edit_stays_on_its_own(blocks, data):
    base = [b"- item\n", b"  on: true\n", b"  n: 0\n"] * blocks
    mine, theirs = data.draw(st.lists(st.integers(0, len(base) - 1), min_size=2, max_size=2, unique=True))

    def changed(*places):
        return b"".join(b"line %d\n" % n if n in places else line for n, line in enumerate(base))

    assert merge(changed(), changed(mine), changed(theirs)) == changed(mine, theirs)
    assert merge(changed(theirs), changed(mine, theirs), changed()) == changed(mine)


@pytest.mark.parametrize(
    ("base", "ours", "theirs"),
    [
        (b"a\nb\na\nb\na\nb\n", b"a\nb\na\nb\n", b"a\nb\na\nmine\na\nb\n"),
        (b"a\n", b"b\n", b"c\n"),
        (b"a\n", b"a\nb\n", b"a\nc\n"),
        (b"a\nb\nc\n", b"a\nb\nmine\nc\n", b"a\n"),
        (b"a\nb\n", b"a\nb\nc\n", b"a"),
        (b"\0\n1\n2\n", b"\0\nx\n2\n", b"\0\n1\ny\n"),
    ],
)
def test_overlapping_edits_do_not_merge(base, ours, theirs):
    assert merge(base, ours, theirs) is None
