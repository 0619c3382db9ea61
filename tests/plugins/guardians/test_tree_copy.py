"""The temporary copies that tools read."""

import pytest
from support import snapshot

from boundline_plugins.guardians.linters.tree_copy import TreeCopy


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source/folder").mkdir(parents=True)
    (tmp_path / "source/folder/file").write_text("original")
    return tmp_path / "source"


def test_a_copy_is_never_written_through_a_link(source, tmp_path):
    copy = TreeCopy(tmp_path / "copy")
    copy.link(source, "folder/")
    copy.write("folder/file", b"other")
    copy.write("folder/inner/new", b"other")
    assert snapshot(source).keys() == {"folder", "folder/file"}
    assert (source / "folder/file").read_text() == "original"


@pytest.mark.parametrize("content", [b"other", None])
def test_what_is_placed_first_in_a_copy_stays(source, tmp_path, content):
    copy, file = TreeCopy(tmp_path / "copy"), tmp_path / "copy/folder/file"
    copy.write("folder/file", content)
    copy.copy(source, "folder/file")
    assert (file.read_bytes() if file.exists() else None) == content
