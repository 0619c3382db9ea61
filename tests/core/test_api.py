"""The public names, each of which is imported on first use."""

import subprocess
import sys

import pytest

from boundline_core import api


def in_new_interpreter(python):
    return subprocess.check_output([sys.executable, "-P", "-c", python], text=True).split()


def test_every_name_that_is_imported_is_public():
    assert sorted(api._modules()) == sorted(api.__all__)


def test_a_name_loads_only_its_own_module():
    python = "import sys; from boundline_core.api import Exit; print(*sorted(sys.modules))"
    loaded = [name for name in in_new_interpreter(python) if name.startswith("boundline")]
    assert loaded == ["boundline_core", "boundline_core.api", "boundline_core.errors"]


def test_names_are_listed_before_they_are_used():
    assert set(in_new_interpreter("from boundline_core import api; print(*dir(api))")) >= set(api.__all__)


def test_an_unknown_name_is_an_import_error():
    with pytest.raises(ImportError, match="Workspac"):
        from boundline_core.api import Workspac  # noqa: F401
