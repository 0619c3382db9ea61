"""Everything that plugins and programs may rely on. Import from here, and from nowhere else in the core."""

from boundline_core.checkout.disk import list_files
from boundline_core.cli.flags import SessionCommand, open_workspace
from boundline_core.cli.output import Line, Output, command, echo, next_line, printable, workspace_folder
from boundline_core.cli.prompt import can_prompt
from boundline_core.cli.run import tell_ending
from boundline_core.configuration.grants import require_operator
from boundline_core.errors import BoundlineError, EffectError, Exit, ModelError
from boundline_core.hookspecs import hookimpl
from boundline_core.journal.events.base import Event
from boundline_core.journal.store import read_events
from boundline_core.layout import personal_folder
from boundline_core.records.capabilities import (
    Command,
    ContextSource,
    Council,
    Detection,
    Flag,
    Guardian,
    GuidancePack,
    Invocation,
    Planner,
    Provider,
    ReasoningProfile,
    Runner,
    Service,
    Stage,
    Tool,
    VoteRule,
    Worker,
)
from boundline_core.records.changes import Action, Change, FileChange, Patch, Revision
from boundline_core.records.convert import dump, load, parse
from boundline_core.records.findings import Answer, Ballot, Evidence, Finding, Opinion, Verdict
from boundline_core.records.models import Message, Reply, Request, ToolCall, ToolSpec, Usage, tokens_in
from boundline_core.records.protocols import (
    Checkpoints,
    Checks,
    Credentials,
    IndexStatus,
    Match,
    Related,
    Retriever,
    Secrets,
)
from boundline_core.records.results import (
    CallResult,
    CheckResult,
    CommandResult,
    Place,
    TestReport,
    TestResult,
)
from boundline_core.records.settings import Adapter, Check, Reviewer, Settings, Waiver
from boundline_core.records.status import Status
from boundline_core.records.tasks import ContextItem, Outcome, Owner, Plan, Step, Task
from boundline_core.records.tree import Entry, Tree
from boundline_core.runtime.allowances import Allowance
from boundline_core.runtime.effects.agent_runs import Agent
from boundline_core.runtime.effects.effects import Effects
from boundline_core.runtime.effects.tool_schemas import portable_schema
from boundline_core.runtime.services import Services
from boundline_core.sessions.restore import Restoration
from boundline_core.sessions.sessionless import Original, Visitor
from boundline_core.storage import write_atomically
from boundline_core.system.lease import Lease
from boundline_core.system.private_store import PrivateStore
from boundline_core.system.secrets.redactor import Redactor
from boundline_core.system.secrets.values import is_secret
from boundline_core.workflow.flow import Attempt, Flow
from boundline_core.workspace import Workspace

__all__ = [
    "Action",
    "Adapter",
    "Agent",
    "Allowance",
    "Answer",
    "Attempt",
    "Ballot",
    "BoundlineError",
    "CallResult",
    "Change",
    "Check",
    "CheckResult",
    "Checkpoints",
    "Checks",
    "Command",
    "CommandResult",
    "ContextItem",
    "ContextSource",
    "Council",
    "Credentials",
    "Detection",
    "EffectError",
    "Effects",
    "Entry",
    "Event",
    "Evidence",
    "Exit",
    "FileChange",
    "Finding",
    "Flag",
    "Flow",
    "Guardian",
    "GuidancePack",
    "IndexStatus",
    "Invocation",
    "Lease",
    "Line",
    "Match",
    "Message",
    "ModelError",
    "Opinion",
    "Original",
    "Outcome",
    "Output",
    "Owner",
    "Patch",
    "Place",
    "Plan",
    "Planner",
    "PrivateStore",
    "Provider",
    "ReasoningProfile",
    "Redactor",
    "Related",
    "Reply",
    "Request",
    "Restoration",
    "Retriever",
    "Reviewer",
    "Revision",
    "Runner",
    "Secrets",
    "Service",
    "Services",
    "SessionCommand",
    "Settings",
    "Stage",
    "Status",
    "Step",
    "Task",
    "TestReport",
    "TestResult",
    "Tool",
    "ToolCall",
    "ToolSpec",
    "Tree",
    "Usage",
    "Verdict",
    "Visitor",
    "VoteRule",
    "Waiver",
    "Worker",
    "Workspace",
    "can_prompt",
    "command",
    "dump",
    "echo",
    "hookimpl",
    "is_secret",
    "list_files",
    "load",
    "next_line",
    "open_workspace",
    "parse",
    "personal_folder",
    "portable_schema",
    "printable",
    "read_events",
    "require_operator",
    "tell_ending",
    "tokens_in",
    "workspace_folder",
    "write_atomically",
]
