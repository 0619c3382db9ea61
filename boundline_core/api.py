"""Everything that plugins and programs may rely on. Import from here, and from nowhere else in the core.

A name's module is imported when the name is first used, so a command loads only what it needs. The imports
below say where each name is: to type checkers, and to `__getattr__`, which reads them from this file.
"""

import ast
import functools
import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from boundline_core.checkout.disk import list_files, list_ignored, settled_before, status_of
    from boundline_core.checkout.git import Git
    from boundline_core.checkout.listing import is_tool_cache
    from boundline_core.checkout.project_paths import ProjectPaths, folders_for, place_of
    from boundline_core.checkout.repository import git_folders, prefix_of, read_head, top_of, worktrees_inside
    from boundline_core.cli.findings import finding_body, finding_lines, worst_first
    from boundline_core.cli.flags import SessionCommand, open_workspace
    from boundline_core.cli.goal import brief_option, goal_text
    from boundline_core.cli.output import (
        Line,
        Output,
        aligned,
        command,
        echo,
        next_line,
        printable,
        session_option,
        workspace_folder,
    )
    from boundline_core.cli.prompt import can_prompt
    from boundline_core.cli.run import ending_lines, tell_ending
    from boundline_core.configuration.config import Rules
    from boundline_core.configuration.grants import require_operator
    from boundline_core.errors import (
        BoundlineError,
        EffectError,
        Exit,
        ModelError,
        checkout_lost,
        checkout_moved,
        pausing_when_full,
    )
    from boundline_core.hookspecs import hookimpl
    from boundline_core.journal.events.base import CoreEvent, Event, PluginEvent, ProgressReported, stored_as
    from boundline_core.journal.events.checkouts import (
        BranchStarted,
        CheckoutLeft,
        CheckoutSynced,
        LandingAbandoned,
        LandingFinished,
        LandingRequested,
        LandingStarted,
        WritesReset,
    )
    from boundline_core.journal.events.checks import CheckRan
    from boundline_core.journal.events.combinations import (
        CombinationChosen,
        CombinationStarted,
        LandedTogether,
        LandingRefused,
        LandingReversed,
        Part,
    )
    from boundline_core.journal.events.effects import (
        AgentReplied,
        AgentStarted,
        CallFinished,
        CallStarted,
        CommandFinished,
        CommandStarted,
        EffectAbandoned,
        EffectEnded,
        EffectEvent,
        EffectFinished,
        EffectPaused,
        EffectRefused,
        EffectStarted,
        HandoffStarted,
        ProcessStarted,
        ReadFinished,
        RequestFinished,
        RequestStarted,
        ValueRemembered,
        WriteFinished,
        WriteStarted,
    )
    from boundline_core.journal.events.files import (
        BaselineFinished,
        BaselineStarted,
        BaselineTaken,
        ChangeCommitted,
        CheckpointsPruned,
        CheckpointTaken,
        EditsFound,
        FilesChanged,
        PathsLeftOut,
        RestoreAbandoned,
        RestoreFinished,
        RestoreStarted,
        RoomMade,
        TrialFinished,
        TrialStarted,
    )
    from boundline_core.journal.events.sessions import (
        FeedbackGiven,
        FlagsSet,
        GoalRevised,
        PluginSkipped,
        ProjectionRebuilt,
        RunStarted,
        SessionAbandoned,
        SessionResumed,
        SessionSetAside,
        SessionStarted,
        StageFinished,
        StageInterrupted,
        StageRouted,
        StageStarted,
        StateChanged,
        WorkspaceInitialized,
    )
    from boundline_core.journal.events.spending import (
        Bill,
        Billable,
        CallsPriced,
        RequestFailed,
        UsageNoted,
        UsageReported,
    )
    from boundline_core.journal.events.work import (
        ActionPermitted,
        ApprovalAnswered,
        ApprovalRequested,
        AttemptFinished,
        AttemptResumed,
        AttemptStarted,
        CheckFinished,
        ContextPacked,
        ExtraRoundFinished,
        ExtraRoundStarted,
        FilesSealed,
        FindingsNoted,
        NestedEvent,
        OpinionWeighed,
        PlanAdopted,
        PlanningDocumentsNoted,
        PlanRequested,
        RaceDecided,
        VerdictReached,
        WorkReturned,
        WorkTouchedUp,
    )
    from boundline_core.journal.reader import unnested
    from boundline_core.journal.store import read_events
    from boundline_core.layout import FOLDER, RUNTIME_FILES, personal_folder, pool_folders
    from boundline_core.records.capabilities import (
        ContextSource,
        Council,
        Detection,
        Environment,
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
    from boundline_core.records.changes import Action, Change, FileChange, Original, Patch, Revision
    from boundline_core.records.commands import Command, Flag
    from boundline_core.records.convert import dump, load, parse
    from boundline_core.records.copies import Copies, Copy
    from boundline_core.records.environments import EnvironmentFolder, Install, PackageChange
    from boundline_core.records.findings import (
        STRENGTH_RULES,
        TEST_STRENGTH,
        Answer,
        Ballot,
        Evidence,
        Finding,
        Mark,
        Measurement,
        Opinion,
        Verdict,
        WeighedOpinion,
        lasting_id,
    )
    from boundline_core.records.head import Head
    from boundline_core.records.issues import Issue, new_issues, renames
    from boundline_core.records.models import Message, Reply, Request, ToolCall, ToolSpec, Usage, tokens_in
    from boundline_core.records.policies import AppliedPolicy, Policy, PolicyVersion
    from boundline_core.records.protocols import (
        Attempts,
        Checkpoints,
        Checks,
        Credentials,
        IndexStatus,
        Match,
        Projects,
        Related,
        Retriever,
        Secrets,
    )
    from boundline_core.records.races import Effort, Racer, Rank, Standing
    from boundline_core.records.results import (
        CallResult,
        CheckResult,
        CommandResult,
        Place,
        Statement,
        TestReport,
        TestResult,
    )
    from boundline_core.records.sarif import read_sarif
    from boundline_core.records.settings import Adapter, Check, Reviewer, Settings, Waiver
    from boundline_core.records.status import MAKE_IT_FIT, Status
    from boundline_core.records.tasks import ContextItem, Outcome, Owner, Plan, Step, Task
    from boundline_core.records.tree import Edit, Entry, Tree, is_folder, outside, parent_of, parents
    from boundline_core.runtime.allowances import Allowance
    from boundline_core.runtime.effects import Effects
    from boundline_core.runtime.effects.agent_runs import Agent
    from boundline_core.runtime.effects.tool_schemas import portable_schema
    from boundline_core.runtime.services import Services
    from boundline_core.sessions.goals import read_brief
    from boundline_core.sessions.restore import Restoration
    from boundline_core.sessions.sessionless import Visitor
    from boundline_core.sessions.status import StatusReader
    from boundline_core.storage import MB, read_authored, write_atomically
    from boundline_core.system.heap import collect_rarely
    from boundline_core.system.lease import Lease
    from boundline_core.system.private_store import PrivateStore
    from boundline_core.system.secrets.redactor import Redactor
    from boundline_core.system.secrets.values import is_secret
    from boundline_core.workflow.attempt import Attempt
    from boundline_core.workflow.commit_message import title_of
    from boundline_core.workflow.flow import Flow
    from boundline_core.workspace import Workspace
else:  # hidden from type checkers, which would take any misspelt name for granted

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(importlib.import_module(_modules()[name]), name)
        return value

    def __dir__():
        return list({*globals(), *__all__})

    @functools.cache
    def _modules():
        """Return the module of each name that is imported above."""
        source = ast.parse(__loader__.get_source(__name__))
        imports = next(node.body for node in source.body if isinstance(node, ast.If))
        return {alias.name: statement.module for statement in imports for alias in statement.names}


__all__ = [
    "FOLDER",
    "MAKE_IT_FIT",
    "MB",
    "RUNTIME_FILES",
    "STRENGTH_RULES",
    "TEST_STRENGTH",
    "Action",
    "ActionPermitted",
    "Adapter",
    "Agent",
    "AgentReplied",
    "AgentStarted",
    "Allowance",
    "Answer",
    "AppliedPolicy",
    "ApprovalAnswered",
    "ApprovalRequested",
    "Attempt",
    "AttemptFinished",
    "AttemptResumed",
    "AttemptStarted",
    "Attempts",
    "Ballot",
    "BaselineFinished",
    "BaselineStarted",
    "BaselineTaken",
    "Bill",
    "Billable",
    "BoundlineError",
    "BranchStarted",
    "CallFinished",
    "CallResult",
    "CallStarted",
    "CallsPriced",
    "Change",
    "ChangeCommitted",
    "Check",
    "CheckFinished",
    "CheckRan",
    "CheckResult",
    "CheckoutLeft",
    "CheckoutSynced",
    "CheckpointTaken",
    "Checkpoints",
    "CheckpointsPruned",
    "Checks",
    "CombinationChosen",
    "CombinationStarted",
    "Command",
    "CommandFinished",
    "CommandResult",
    "CommandStarted",
    "ContextItem",
    "ContextPacked",
    "ContextSource",
    "Copies",
    "Copy",
    "CoreEvent",
    "Council",
    "Credentials",
    "Detection",
    "Edit",
    "EditsFound",
    "EffectAbandoned",
    "EffectEnded",
    "EffectError",
    "EffectEvent",
    "EffectFinished",
    "EffectPaused",
    "EffectRefused",
    "EffectStarted",
    "Effects",
    "Effort",
    "Entry",
    "Environment",
    "EnvironmentFolder",
    "Event",
    "Evidence",
    "Exit",
    "ExtraRoundFinished",
    "ExtraRoundStarted",
    "FeedbackGiven",
    "FileChange",
    "FilesChanged",
    "FilesSealed",
    "Finding",
    "FindingsNoted",
    "Flag",
    "FlagsSet",
    "Flow",
    "Git",
    "GoalRevised",
    "Guardian",
    "GuidancePack",
    "HandoffStarted",
    "Head",
    "IndexStatus",
    "Install",
    "Invocation",
    "Issue",
    "LandedTogether",
    "LandingAbandoned",
    "LandingFinished",
    "LandingRefused",
    "LandingRequested",
    "LandingReversed",
    "LandingStarted",
    "Lease",
    "Line",
    "Mark",
    "Match",
    "Measurement",
    "Message",
    "ModelError",
    "NestedEvent",
    "Opinion",
    "OpinionWeighed",
    "Original",
    "Outcome",
    "Output",
    "Owner",
    "PackageChange",
    "Part",
    "Patch",
    "PathsLeftOut",
    "Place",
    "Plan",
    "PlanAdopted",
    "PlanRequested",
    "Planner",
    "PlanningDocumentsNoted",
    "PluginEvent",
    "PluginSkipped",
    "Policy",
    "PolicyVersion",
    "PrivateStore",
    "ProcessStarted",
    "ProgressReported",
    "ProjectPaths",
    "ProjectionRebuilt",
    "Projects",
    "Provider",
    "RaceDecided",
    "Racer",
    "Rank",
    "ReadFinished",
    "ReasoningProfile",
    "Redactor",
    "Related",
    "Reply",
    "Request",
    "RequestFailed",
    "RequestFinished",
    "RequestStarted",
    "Restoration",
    "RestoreAbandoned",
    "RestoreFinished",
    "RestoreStarted",
    "Retriever",
    "Reviewer",
    "Revision",
    "RoomMade",
    "Rules",
    "RunStarted",
    "Runner",
    "Secrets",
    "Service",
    "Services",
    "SessionAbandoned",
    "SessionCommand",
    "SessionResumed",
    "SessionSetAside",
    "SessionStarted",
    "Settings",
    "Stage",
    "StageFinished",
    "StageInterrupted",
    "StageRouted",
    "StageStarted",
    "Standing",
    "StateChanged",
    "Statement",
    "Status",
    "StatusReader",
    "Step",
    "Task",
    "TestReport",
    "TestResult",
    "Tool",
    "ToolCall",
    "ToolSpec",
    "Tree",
    "TrialFinished",
    "TrialStarted",
    "Usage",
    "UsageNoted",
    "UsageReported",
    "ValueRemembered",
    "Verdict",
    "VerdictReached",
    "Visitor",
    "VoteRule",
    "Waiver",
    "WeighedOpinion",
    "WorkReturned",
    "WorkTouchedUp",
    "Worker",
    "Workspace",
    "WorkspaceInitialized",
    "WriteFinished",
    "WriteStarted",
    "WritesReset",
    "aligned",
    "brief_option",
    "can_prompt",
    "checkout_lost",
    "checkout_moved",
    "collect_rarely",
    "command",
    "dump",
    "echo",
    "ending_lines",
    "finding_body",
    "finding_lines",
    "folders_for",
    "git_folders",
    "goal_text",
    "hookimpl",
    "is_folder",
    "is_secret",
    "is_tool_cache",
    "lasting_id",
    "list_files",
    "list_ignored",
    "load",
    "new_issues",
    "next_line",
    "open_workspace",
    "outside",
    "parent_of",
    "parents",
    "parse",
    "pausing_when_full",
    "personal_folder",
    "place_of",
    "pool_folders",
    "portable_schema",
    "prefix_of",
    "printable",
    "read_authored",
    "read_brief",
    "read_events",
    "read_head",
    "read_sarif",
    "renames",
    "require_operator",
    "session_option",
    "settled_before",
    "status_of",
    "stored_as",
    "tell_ending",
    "title_of",
    "tokens_in",
    "top_of",
    "unnested",
    "workspace_folder",
    "worktrees_inside",
    "worst_first",
    "write_atomically",
]
