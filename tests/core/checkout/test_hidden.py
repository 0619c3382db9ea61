"""Which ignored files other ignore rules would show."""

import shutil

import pytest

from boundline_core.checkout.hidden import shown_under
from boundline_core.checkout.listing import listing_of

FILES = {
    ".gitignore": "*.log\nnew/\nhidden.py\n",
    **dict.fromkeys(["hidden.py", "old.log", "new/a/b.py", "new/a/c.log", "new/d.litter"], ""),
    "new/env/.gitignore": "*\n",
    "new/env/e.py": "",
}


def shown(root):
    ignored = listing_of(root, ["*.litter"]).ignored()
    return shown_under({".gitignore": b"*.log\n"}, root, ignored, ["*.litter"])


@pytest.mark.parametrize("is_repository", [True, False])
def test_only_what_the_new_rules_hide_is_shown(project, is_repository):
    project.write(FILES)
    if not is_repository:
        shutil.rmtree(project.root / ".git")
    assert shown(project.root) == ["hidden.py", "new/a/b.py"]


def test_the_rules_around_the_workspace_still_apply(project):
    project.write({f"app/{path}": text for path, text in FILES.items()})
    project.write({".gitignore": "/app/above.py\n", "app/above.py": ""})
    project.write({".git/info/exclude": "mine.py\n", "app/mine.py": ""})
    assert shown(project.root / "app") == ["hidden.py", "new/a/b.py"]
