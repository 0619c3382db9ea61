"""Events about a session's private checkout, and about landing its edits in the user's folder."""

from collections.abc import Mapping

from boundline_core.journal.events.base import EMPTY, CoreEvent
from boundline_core.records.findings import Finding
from boundline_core.records.head import Head
from boundline_core.records.tree import Edit


class CheckoutSynced(CoreEvent, kind="checkout.synced"):
    """The private checkout is made from the user's folder and the session's edits, and work goes on there."""

    path: str
    tree: str
    head: Head  # the user's, which the work is meant for
    base: str | None = None  # from which the change is now measured, if work has begun
    beside: str = ""  # a hash of the rest of the repository, if the workspace is a folder in it
    merged: tuple[str, ...] = ()  # the paths that the user had changed
    #: For each of those that the session has changed too, its unlanded edits as they now are.
    rebased: Mapping[str, tuple[Edit, ...]] = EMPTY
    conflicts: tuple[Finding, ...] = ()  # the edits that gave way to the user's, for the worker to make anew


class CheckoutLeft(CoreEvent, kind="checkout.left"):
    """Work goes on in place."""


class WritesReset(CoreEvent, kind="checkout.reset"):
    """What the worker wrote outside the tree was taken back before the checks, and will not land."""

    paths: tuple[str, ...]  # the first few
    total: int


class LandingRequested(CoreEvent, kind="landing.requested"):
    """The operator has asked for finished work to land, so no worker is set upon it."""


class LandingStarted(CoreEvent, kind="landing.started"):
    """These edits, whose two sides are both stored, are about to be made in the user's folder."""

    edits: Mapping[str, Edit]
    whole: bool  # it is all of the work, and not just the planning documents


class LandingFinished(CoreEvent, kind="landing.finished"):
    """The edits are in the user's folder."""


class LandingAbandoned(CoreEvent, kind="landing.abandoned"):
    """A landing did not finish or did not hold, so the user's files are as they were before it."""


class BranchStarted(CoreEvent, kind="branch.started"):
    """This commit, made in the checkout, is about to become a branch of the user's repository."""

    branch: str
    commit: str
