"""The store behind checkpoints and the Stop hook's copies."""

import pytest

from boundline_plugins._shared.object_store import DamagedObject, ObjectStore, digest

NAME = digest(b"text")


def test_a_plain_file_named_by_its_hash_is_an_object(tmp_path):
    (tmp_path / NAME).write_bytes(b"text")  # as the hook of 0.1.0 left it
    assert ObjectStore(tmp_path).get(NAME) == b"text"


def test_a_damaged_object_is_refused(tmp_path):
    (tmp_path / NAME).write_bytes(b"")
    with pytest.raises(DamagedObject):
        ObjectStore(tmp_path).get(NAME)


def test_storing_an_object_again_repairs_it(tmp_path):
    (tmp_path / NAME).write_bytes(b"")
    store = ObjectStore(tmp_path)
    store.put(NAME, b"text")
    assert store.get(NAME) == b"text"


def test_nothing_is_stored_if_reading_the_objects_fails(tmp_path):
    def objects():
        yield NAME, b"text"
        raise FileNotFoundError

    store = ObjectStore(tmp_path)
    with pytest.raises(FileNotFoundError):
        store.put_all(objects())
    assert NAME not in store
