"""The manual's examples run: in the sample project, in the order in which a page gives them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import attrs
import pytest
import reference
from panel import agreeable

from boundline_core import api
from boundline_core.api import Settings

ROOT = Path(__file__).parent.parent
PAGES = [page for page in sorted(ROOT.glob("docs/*.md")) if "```sh" in page.read_text()]


@pytest.mark.examples
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(project, page, request):
    """A TOML or Python block is the file that its first line names."""
    if page.stem in (
        "context",
        "plugins",
        "policies",
        "retrieval",
        "writing-guardians",
    ):  # these use the test kit
        project.env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), project.env["PATH"]])
        project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    shutil.copytree(ROOT / "boundline_plugins/commands/demo/project", project.root, dirs_exist_ok=True)
    if page.stem in ("review", "reasoning", "judge"):
        request.getfixturevalue("model").replies = [agreeable] * 50
    if page.stem in ("review", "reasoning", "judge", "checkouts", "queue"):
        project.git("config", "user.name", "Test")
        project.git("config", "user.email", "test@example.org")
        project.commit()
    for language, block in re.findall(r"(?ms)^```(sh|toml|python)\n(.*?)^```", page.read_text()):
        if language == "sh":
            done = subprocess.run(
                ["bash", "-ex", "-c", block], cwd=project.root, env=project.env, capture_output=True
            )
            assert done.returncode == 0, (done.stdout + done.stderr).decode()
        else:
            project.write({block.split()[1]: block})


def test_every_setting_is_in_the_manual():
    page = (ROOT / "docs/configuration.md").read_text()
    assert [name for name in attrs.fields_dict(Settings) if f"`{name}`" not in page] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"(?m)^python3 .*nox$", (ROOT / "README.md").read_text())
    assert command in (ROOT / ".ci/run").read_text()


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_generated_pages_are_current(name, own_home):
    assert (ROOT / "docs" / name).read_text() == reference.PAGES[name](), "Run `nox -s docs`."


def test_every_link_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"(?m)^#+ (.+)", re.sub(r"(?ms)^```.*?^```", "", page.read_text()))
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    broken = []
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_api_reference_has_an_entry_for_every_public_name():
    entries = re.findall(r"(?m)^(?:###|-|\|) `(\w+)", (ROOT / "docs/api.md").read_text())
    assert set(api.__all__) - set(entries) == set()
