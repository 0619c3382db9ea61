"""Waiting, within a session, for the operator to trust its configuration."""

from boundline_core.configuration import trust
from boundline_core.configuration.layers import Table
from boundline_core.errors import BoundlineError
from boundline_core.runtime.runtime import Runtime
from boundline_core.storage import fingerprint


def require_trust(runtime: Runtime, typed: Table, *, given: bool) -> None:
    """As `trust.require`, but a refusal waits in the journal, where `approve` can answer it."""
    approvals = runtime.approvals
    claims = trust.untrusted(approvals.grants, runtime.rules, typed)
    try:
        trust.require(approvals.grants, claims, approvals.prompt, given=given)
    except BoundlineError as error:
        if error.code == "untrusted":
            approvals.request(fingerprint(claims)[:12], str(error))
        raise


def approve_trust(runtime: Runtime) -> None:
    """Trust what is waiting for it, unless the files have changed since it was shown."""
    claims = trust.untrusted(runtime.approvals.grants, runtime.rules, {})
    if runtime.session.waiting == fingerprint(claims)[:12]:
        trust.require(runtime.approvals.grants, claims, None, given=True)
