"""Events about landing several sessions' results together, which is a session of its own."""

from collections.abc import Mapping
from typing import Any

import attrs

from boundline_core.journal.events.base import CoreEvent
from boundline_core.records.findings import Finding
from boundline_core.records.head import Head
from boundline_core.records.tree import Edit


@attrs.frozen(kw_only=True)
class Part:
    """One session's result."""

    session: str
    title: str
    head: Head  # the user's, which it is meant for
    edits: Mapping[str, Edit]
    tests: tuple[str, ...]  # that it has added or fixed, which must still pass beside the others
    approved: tuple[str, ...]  # the marks of the risks that the operator has approved in it


class CombinationStarted(CoreEvent, kind="combination.started"):
    """This session has no worker. It verifies these results together, under all of their rules."""

    parts: tuple[Part, ...]
    settings: Mapping[str, Any]


class CombinationChosen(CoreEvent, kind="combination.chosen"):
    """All of the parts fit together, but for the `misfits`."""

    goal: str  # which names those that fit
    misfits: Mapping[str, tuple[Finding, ...]]  # by session


class LandedTogether(CoreEvent, kind="landing.shared"):
    """This session's result has landed as a part of another's."""

    by: str
    evidence: str | None  # the folder of that one's bundle


class LandingReversed(CoreEvent, kind="landing.reversed"):
    """The combination that this session's result had landed in has been undone."""


class LandingRefused(CoreEvent, kind="landing.refused"):
    """This session's result does not fit the others of a combination, and waits to be done again."""

    by: str
    findings: tuple[Finding, ...]
