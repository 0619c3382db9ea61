"""How a session stands. `status` needs this, so it imports little."""

import dataclasses
import re
from typing import Any, Literal

State = Literal[
    "initialized", "goal_captured", "planning", "planned", "running", "blocked", "completed", "failed"
]
#: The feedback on a result that was left out of a landing.
MAKE_IT_FIT = "Make this fit the changes that have landed since"


@dataclasses.dataclass(frozen=True, kw_only=True)  # importing attrs would add a fifth to the start-up
class Status:
    """How the current session stands: the content of `session.json`."""

    session: str | None
    seq: int  # of the last event that this takes into account
    goal: str | None
    state: str
    reason: str | None  # a stable code for why the run stopped
    summary: str
    proof: str | None
    proven_by: list[str]
    next_command: str
    why: str
    exit_code: int
    workflow: str | None
    worker: str | None
    model: str | None
    tokens: int
    budget: dict[str, dict[str, Any]]  # `spent` and `limit` of each; a cost that is unknown is None
    owners: list[dict[str, Any]]  # the `Owner` of `plan` and of `run`, each with a `headline`
    steps: list[dict[str, Any]]
    context: dict[str, Any] | None
    findings: list[dict[str, Any]]
    opinions: list[dict[str, Any]]  # each `Opinion` of a council or a profile, with `by`, `on` and `headline`
    waiting: dict[str, str] | None
    task: str | None  # with its context, while it is the host's turn
    refused: list[str]  # the questions that the operator said no to
    changed: list[str]
    by_products: list[str]
    unprotected: list[str]  # too large for checkpoints, or unreadable
    evidence: str | None  # the folder of the bundle, within the workspace
    commit: str | None  # what `run --commit` made
    branch: str | None = None  # the new one that has that commit
    checkout: str | None = None  # the worker's folder, unless that is the workspace
    unlanded: list[str] = dataclasses.field(default_factory=list)  # changed there, and not in the workspace
    test_strength: dict[str, int | None] | None = None  # statements: `changed`, `executed` and `pinned`
    extent: str = ""  # the same in words, with what other guardians measured
    feedback: list[str] = dataclasses.field(default_factory=list)  # from `revise`, oldest first
    race: list[dict[str, Any]] = dataclasses.field(default_factory=list)  # the standings, the winner first
    parts: list[dict[str, Any]] = dataclasses.field(
        default_factory=list
    )  # the results that it lands together
    activity: str = ""  # what was begun or said last
    is_busy: bool = False  # a command holds the session just now
    is_current: bool = True  # otherwise commands need `--session`
    repository: str | None = None  # that the goal is for, unless that is the workspace's own
    can_resume: bool
    can_undo: bool
    skipped_plugins: dict[str, str]
    notes: dict[str, str]

    def as_json(self) -> dict[str, Any]:
        return dict(vars(self))

    @property
    def number(self) -> int:
        """The session's, or 0."""
        return int((self.session or "0").partition("-")[0])

    def command(self, line: str) -> str:
        """Return a command line for the current session as it is typed for this one."""
        return line if self.is_current else for_session(line, self.number)

    def set_apart(self) -> "Status":
        """Return this as the status of a session that is not the current one."""
        command = for_session(self.next_command, self.number)
        return dataclasses.replace(self, is_current=False, next_command=command)


def for_session(command: str, number: int) -> str:
    """Have a command line name a session, if it is one that acts on the current session otherwise."""
    if command == "boundline land" or command.startswith("boundline land --"):
        return command.replace("land", f"land {number}", 1)
    command = re.sub(r"^boundline plan\b", "boundline run", command)  # which plans too
    takes_one = re.match(r"boundline (run|revise|approve|reject|status|diff|undo|inspect|report)\b", command)
    return f"{command} --session {number}" if takes_one and " --session " not in command else command


def usage_text(budget: str, spent: float, limit: float) -> str:
    if budget == "cost":
        return " of ".join(f"${each:,.{4 if 0 < each < 0.01 else 2}f}" for each in (spent, limit))
    return f"{round(spent, 1):,.10g} of {limit:,.10g} {budget}"
