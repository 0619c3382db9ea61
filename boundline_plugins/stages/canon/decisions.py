"""What a response means: continue, wait or block; and which council its authority calls.

Only the top-level fields tell how a run stands. The nested ones are a snapshot, and may be stale.
"""

from typing import Literal, NamedTuple

from boundline_plugins._shared.sessions.review_events import Stop
from boundline_plugins._shared.text.wording import gist, some
from boundline_plugins.stages.canon.client import Message, advice_to_set

#: For a packet that is green and of low impact.
_LIGHT_COUNCILS = {
    "discovery": "none",
    "requirements": "none",
    "implementation": "light_single",
    "refactor": "light_single",
}
_RED_MODES = ("incident", "migration", "security-assessment", "system-assessment", "supply-chain-analysis")
_SETTINGS_BY_FIELD = {
    "input_documents": "inputs",
    **{key: key for key in ("mode", "risk", "zone", "system_context", "owner")},
}


class Decision(NamedTuple):
    action: Literal["continue", "wait", "block"]
    code: str
    message: str
    next_command: str = "boundline run"


class Authority(NamedTuple):
    council: str
    stop: Stop
    why: str  # as a clause


def decide(response: Message, mode: str) -> Decision:
    status, run, readiness = response["status"], response.get("run_ref"), response.get("packet_readiness")
    said = f"Canon says: {gist(response['message'], 400).rstrip('.')}."
    look = f"canon status --run {run} --output json" if run else "boundline run"
    if status == "awaiting_approval":
        how = "`canon approve` answers it, for a target that the command below lists."
        return Decision("wait", "awaiting_approval", f"{said} {how} Then run this again.", look)
    if status == "pending_selection" and run:
        how = "It has only opened a draft, which the command below takes further. Then run this again."
        return Decision("wait", "pending_selection", f"{said} {how}", f"canon resume --run {run}")
    if status == "running":
        return Decision("wait", "running", f"{said} It is not finished.")
    if status not in ("governed_ready", "completed"):
        return _refused(response, said, look)
    if readiness != "reusable" or not run:
        return Decision(
            "block", "packet_unusable", f"{said} But its packet is {readiness or 'missing'}.", look
        )
    if (found := authority(response, mode)) is None:
        message = f"{said} But the packet has no authority-governance-v1."
        return Decision("block", "authority_missing", message, look)
    if found.stop == "hard_stop":
        message = f"{said} But no work may follow, as {found.why}."
        return Decision("block", "hard_stop", message, "boundline govern start")
    return Decision("continue", "ready", said)


def _refused(response: Message, said: str, look: str) -> Decision:
    code: str = response.get("reason_code") or response["status"]
    if sections := response.get("missing_sections"):
        how = "Canon fills them from the `##` sections of the brief. Complete it, and run this again."
        return Decision("block", code, f"{said} Missing or rejected: {some(sections)}. {how}")
    for field in response.get("missing_fields", ()):
        if field in _SETTINGS_BY_FIELD:
            return Decision("block", code, said, advice_to_set(_SETTINGS_BY_FIELD[field]))
    return Decision("block", code, said, "boundline govern start" if response["status"] == "failed" else look)


def authority(response: Message, mode: str) -> Authority | None:
    """Return the council that the packet calls for, or None if it names no authority."""
    given = response.get("authority_governance", {})
    if given.get("contract_line") != "authority-governance-v1":
        return None
    zone, change_class, approval = given["authority_zone"], given["change_class"], response["approval_state"]
    if approval not in ("not_needed", "granted"):
        return Authority("restricted_manual", "hard_stop", f"its approval is {approval}")
    if zone == "restricted":
        return Authority("restricted_manual", "hard_stop", "its zone is restricted")
    why = f"Canon's packet is {zone} and {change_class}, in the mode {mode}"
    if (zone, change_class) == ("green", "low-impact") and mode in _LIGHT_COUNCILS:
        return Authority(_LIGHT_COUNCILS[mode], "proceed", why)
    if zone == "red" or change_class == "critical-operations" or mode in _RED_MODES:
        return Authority("red_five", "human_gate_required", why)
    if change_class == "systemic-impact":
        return Authority("red_five", "adjudication_required", why)
    return Authority("yellow_pair", "proceed", why)
