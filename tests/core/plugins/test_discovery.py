"""Finding plugins by the metadata of the packages on the path."""

import importlib.metadata
import zipfile

import pytest

from boundline_core.plugins import discovery
from boundline_core.plugins.discovery import Installed

METADATA = "Metadata-Version: 2.1\r\nName: Acme-Tools\r\nVersion: 1.2\r\n\r\nName: in the description\r\n"
ENTRY_POINTS = """\
[console_scripts]
acme = boundline.acme:main

[boundline.commands]
# old = acme.old
  run.shine=acme.flags:anything [extra]

[boundline.guardians]
no todos = acme.todos

[pytest11]
acme = acme.testing
"""
FOUND = [
    Installed("commands", "run.shine", "Acme-Tools", "1.2", "acme.flags"),
    Installed("guardians", "no todos", "Acme-Tools", "1.2", "acme.todos"),
]


def from_acme():
    return [plugin for plugin in discovery.installed() if plugin.package == "Acme-Tools"]


@pytest.mark.parametrize(
    ("site", "metadata"),
    [
        ("site", "acme_tools-1.2.dist-info/METADATA"),
        ("site", "Acme_Tools.egg-info/PKG-INFO"),
        ("acme_tools-1.2.egg", "EGG-INFO/PKG-INFO"),
    ],
)
def test_a_package_in_a_folder_is_found(tmp_path, monkeypatch, site, metadata):
    file = tmp_path / site / metadata
    file.parent.mkdir(parents=True)
    file.write_text(METADATA)
    file.with_name("entry_points.txt").write_text(ENTRY_POINTS)
    (tmp_path / site / "ancient.egg-info").write_text("Name: ancient")  # a file, as distutils wrote it
    monkeypatch.syspath_prepend(tmp_path / site)
    assert from_acme() == FOUND


def test_a_package_in_an_archive_is_found(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "site.zip", "w") as archive:
        archive.writestr("acme_tools-1.2.dist-info/METADATA", METADATA)
        archive.writestr("acme_tools-1.2.dist-info/entry_points.txt", ENTRY_POINTS)
    monkeypatch.syspath_prepend(tmp_path / "site.zip")
    assert from_acme() == FOUND


def test_the_built_in_plugins_are_those_that_importlib_finds():
    package = importlib.metadata.distribution("boundline")
    expected = {
        Installed(
            point.group.removeprefix("boundline."), point.name, "boundline", package.version, point.module
        )
        for point in package.entry_points
        if point.group.startswith("boundline.")
    }
    assert {plugin for plugin in discovery.installed() if plugin.package == "boundline"} == expected
