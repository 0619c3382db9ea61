"""Whose standing answers a folder has."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import FIX, GREP, error, run

from boundline_core.api import Workspace


@pytest.fixture
def trusting(calc, monkeypatch):
    """A project in which the user trusts one line."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(calc.home / ".config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(calc.home / ".cache"))
    calc.write({".boundline/config.toml": ""})
    calc.commit()
    Workspace(calc.root).grants.trust(["check: make"])
    return calc


def trusts(folder, line="check: make"):
    return Workspace(folder).grants.trusts(line)


def test_linked_worktrees_share_what_is_trusted_and_revoked(trusting):
    linked = trusting.home / "linked"
    trusting.git("worktree", "add", "--quiet", str(linked))
    assert trusts(linked)
    grants = Workspace(linked).grants
    grants.trust(["check: tox"])
    assert trusts(trusting.root, "check: tox")
    grants.revoke([grants.all[0].id])
    assert not trusts(trusting.root)


def test_a_clone_or_a_folder_that_claims_to_be_a_worktree_gains_nothing(trusting):
    linked, clone, copy, forged = (trusting.home / name for name in ("linked", "clone", "copy", "forged"))
    trusting.git("worktree", "add", "--quiet", str(linked))
    trusting.git("clone", "--quiet", ".", str(clone))
    shutil.copytree(linked, copy)
    (forged / "own/worktrees/it").mkdir(parents=True)
    (forged / ".git").write_text("gitdir: own/worktrees/it\n")
    (forged / "own/worktrees/it/gitdir").write_text(f"{forged}/.git\n")
    (forged / "own/worktrees/it/commondir").write_text(f"{trusting.root}/.git\n")
    assert [trusts(folder) for folder in (clone, copy, forged)] == [False] * 3


def test_simultaneous_saves_lose_nothing(trusting):
    savers = {f"check: {number}": Workspace(trusting.root).grants for number in range(8)}
    assert all(len(grants.all) == 1 for grants in savers.values())
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda line: savers[line].trust([line]), savers))
    assert len(Workspace(trusting.root).grants.all) == 9


def test_a_checkout_has_its_projects_trust_and_is_no_workspace(trusting):
    checkout = run(trusting, FIX, check=GREP).json["checkout"]
    assert trusts(checkout)
    refused = trusting.boundline("goal", "Another", f"--workspace={checkout}", "--json")
    assert error(refused) == (2, "in_checkout")
    hook = ["integrate", "claude", "--hook", f"--workspace={checkout}"]
    said = trusting.boundline(*hook, stdin='{"hook_event_name": "Stop", "session_id": "a"}')
    assert "private checkout" in said.json["systemMessage"]
