"""The one way to try another tree, which is always in a private copy."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from boundline_core.checkout.changes import users_edits
from boundline_core.errors import BoundlineError, EffectError, Suspend
from boundline_core.journal.events.files import TrialStarted
from boundline_core.runtime import recovery
from boundline_core.system.lock import folder_lock

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime


LOCK_SECONDS = 60  # to wait for another session's landing


@contextlib.contextmanager
def trial(
    runtime: Runtime,
    contents: Mapping[str, bytes | None],
    notice: str,
    *,
    in_copy: bool = False,
    is_baseline: bool = False,
) -> Iterator[None]:
    """Have the checkout show other content for a while. With `in_copy`, it may be the same content."""
    checkout = runtime.checkout
    if runtime.session.trial or checkout.is_visiting:
        raise EffectError("Trials cannot be nested.")
    edits = checkout.plan_trial(contents)
    if not (edits or in_copy):
        yield
        return

    if runtime.session.in_checkout:
        runtime.record(TrialStarted(summary=notice, edits=edits, place="checkout", is_baseline=is_baseline))
    else:
        runtime.record(
            TrialStarted(summary=f"In a copy: {notice}", edits=edits, place="copy", is_baseline=is_baseline)
        )
    try:
        with borrowing(runtime):
            checkout.begin_trial(edits)
        yield
    finally:
        try:
            recovery.settle_effects(runtime)
        finally:
            recovery.end_trial(runtime)


@contextlib.contextmanager
def borrowing(runtime: Runtime) -> Iterator[None]:
    """Where work is in the user's folder, make a copy that cannot be had an `EffectError`, and no stop."""
    if runtime.session.in_checkout:
        yield
        return
    try:
        yield
    except BoundlineError as error:
        if error.code not in ("checkout_too_large", "checkout_unwritable"):
            raise
        raise EffectError(str(error), code="no_copy") from error
    except Suspend as suspension:
        if suspension.error.code not in ("setup_failed", "disk_full"):
            raise
        raise EffectError(str(suspension.error), code="no_copy") from None
    except OSError as error:
        raise EffectError(f"No copy of the project could be made: {error}.", code="no_copy") from error


@contextlib.contextmanager
def in_workspace(runtime: Runtime) -> Iterator[bool]:
    """Visit the user's folder, if it has the checkout's tree and packages. No by-product stays there."""
    checkout, session, home = runtime.checkout, runtime.session, runtime.layout.home
    is_private = session.in_checkout and checkout.in_copy
    with contextlib.ExitStack() as stack:
        try:
            if is_private and not session.landing:  # which holds it already
                stack.enter_context(folder_lock(runtime.layout, wait=LOCK_SECONDS))
            is_same = is_private and (session.landing or not users_edits(checkout, checkout.scan()))
        except BoundlineError:
            is_same = False
        if not (is_same and runtime.packages.are_the_users):
            yield False
            return

        for path in session.by_products:
            if not os.path.lexists(home / path):
                stack.callback((home / path).unlink, missing_ok=True)
        stack.enter_context(checkout.visiting_home())
        yield True
