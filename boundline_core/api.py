"""Everything that plugins and programs may rely on. Import from here, and from nowhere else in the core."""

from boundline_core.bounds.allowances import Allowance
from boundline_core.bounds.consent import Answer
from boundline_core.bounds.grants import require_operator
from boundline_core.bounds.redaction import Redactor
from boundline_core.bounds.secret_values import is_secret
from boundline_core.capabilities import (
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
from boundline_core.cli.flags import SessionCommand, open_workspace
from boundline_core.cli.output import Line, Output, command, echo, next_line, printable, workspace_folder
from boundline_core.cli.prompt import can_prompt
from boundline_core.cli.run import tell_ending
from boundline_core.convert import dump, load, parse
from boundline_core.effects import Effects
from boundline_core.effects.asking import tokens_in
from boundline_core.effects.delegating import Agent
from boundline_core.errors import BoundlineError, EffectError, Exit, ModelError
from boundline_core.files.disk import list_files
from boundline_core.files.tree import Entry, Tree
from boundline_core.hookspecs import hookimpl
from boundline_core.journal.events import Event, read_events
from boundline_core.journal.session import Verdict
from boundline_core.layout import personal_folder
from boundline_core.lease import Lease
from boundline_core.private import PrivateStore
from boundline_core.protocols import (
    Checkpoints,
    CheckResult,
    Checks,
    Credentials,
    IndexStatus,
    Match,
    Place,
    Related,
    Retriever,
    Secrets,
    TestReport,
    TestResult,
)
from boundline_core.records import (
    Action,
    Ballot,
    CallResult,
    Change,
    CommandResult,
    ContextItem,
    Evidence,
    FileChange,
    Finding,
    Message,
    Opinion,
    Outcome,
    Owner,
    Patch,
    Plan,
    Reply,
    Request,
    Revision,
    Step,
    Task,
    ToolCall,
    ToolSpec,
    Usage,
)
from boundline_core.run.flow import Attempt, Flow
from boundline_core.run.services import Services
from boundline_core.sessionless.visiting import Original, Visitor
from boundline_core.settings import Adapter, Check, Reviewer, Settings, Waiver
from boundline_core.status import Status
from boundline_core.storage import write_atomically
from boundline_core.tool_schemas import portable_schema
from boundline_core.undo.restoring import Restoration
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
