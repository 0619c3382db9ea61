"""One turn of an agent at a task: in its earlier conversation where it can, and otherwise in a new one."""

import hashlib
from collections.abc import Callable, Mapping

import attrs

from boundline_core.api import Agent, CommandResult, EffectError, ModelError, Outcome, Services, Task, Usage
from boundline_plugins._shared.prompts.tasks import follow_up_text, standalone_task_text
from boundline_plugins._shared.text.wording import tail
from boundline_plugins.workers.agents import conversations
from boundline_plugins.workers.agents.conversations import Choice, ConversationResumed, Setup, TurnEnded
from boundline_plugins.workers.agents.presets import Limits
from boundline_plugins.workers.agents.report import Report

_NOT_RESUMED = "The conversation was not resumed."  # as the recorded output, by which a replay knows it


@attrs.frozen(kw_only=True)
class Client:
    """How to start an agent, and how to follow it."""

    name: str
    title: str
    model: tuple[str, ...]  # whatever decides which model answers
    command: str
    resuming: Callable[[str], str] | None  # the command that goes on with the conversation of this id
    new_report: Callable[[], Report]
    follow: Callable[[Agent, Report], str]
    limits: Limits
    env: Mapping[str, str | None]
    testing: str  # how to run the tests, which every turn is told
    memory: str  # what only the first turn is told
    asks: bool = False


def take_turn(task: Task, services: Services, client: Client) -> Outcome:
    model = hashlib.sha256(ascii(client.model).encode()).hexdigest()[:12]
    setup = Setup(worker=client.name, model=model, root=str(services.root))
    choice = conversations.choose(task, setup, services)
    turn = _Turn(task, services, client, setup)
    try:
        result = turn.resume(choice) if choice.conversation else None
        if result is None or result.output == _NOT_RESUMED:
            result = turn.start_afresh(choice.why_not)
    except EffectError as refusal:
        return Outcome(status="gave_up", summary=str(refusal))
    return Outcome(summary=tail(result.output))  # whatever it says, only the diff and the guardians count


@attrs.frozen
class _Turn:
    """Events are recorded only while the agent is followed, so that a replay does not repeat them."""

    task: Task
    services: Services
    client: Client
    setup: Setup

    def start_afresh(self, why: str) -> CommandResult:
        def follow(agent: Agent) -> str:
            if why:
                self._tell_afresh(why if self.client.resuming else self._no_flag)
            return self._follow(agent, self.client.new_report())

        text = standalone_task_text(self.task, self.services.settings.checks)
        return self._delegate(self.client.command, text + self.client.testing + self.client.memory, follow)

    def resume(self, choice: Choice) -> CommandResult:
        client, conversation = self.client, conversations.valid_id(choice.conversation)
        text = follow_up_text(self.task, choice.feedback, is_taken_back=choice.is_taken_back) + client.testing
        why_not = conversations.difference(choice.setup or self.setup, self.setup)
        if why_not or not (client.resuming and conversation):
            # That came about after the choice. The request must stay the same, in case it has a result.
            return self._delegate("true", text, lambda agent: self._give_way(agent, why_not or self._no_flag))
        return self._delegate(
            client.resuming(conversation), text, lambda agent: self._follow_resumed(agent, conversation)
        )

    @property
    def _no_flag(self) -> str:
        return f"`options.workers.{self.client.name}.resume_flag` gives no way to resume"

    def _delegate(self, command: str, text: str, follow: Callable[[Agent], str]) -> CommandResult:
        client = self.client
        return self.services.effects.delegate(
            command,
            follow,
            title=f"{client.title} at work",
            stdin=text,
            env=client.env,
            timeout=client.limits.timeout,
            asks=client.asks,
        )

    def _follow_resumed(self, agent: Agent, conversation: str) -> str:
        report = self.client.new_report()
        report.resume(conversation, *conversations.earlier_totals(conversation, self.services))
        summary = f"{self.client.name} resumes its conversation."
        self.services.emit(ConversationResumed(summary=summary, conversation=conversation))
        try:
            return self._follow(agent, report)
        except ModelError as failure:
            if not _is_lost(failure, report):
                raise
            return self._give_way(agent, "it could not resume its conversation")

    def _follow(self, agent: Agent, report: Report) -> str:
        task, is_finished = self.task, False
        try:
            said = self.client.follow(agent, report)
            is_finished = True
            return said
        finally:
            if task.role == "worker" and task.number:
                can_resume = self.client.resuming and conversations.is_kept(task)
                ended = TurnEnded(
                    summary="",
                    conversation=conversations.valid_id(report.conversation) if can_resume else "",
                    setup=self.setup,
                    step=task.number,
                    feedback=len(task.feedback),
                    is_finished=is_finished,
                    totals=report.totals,
                )
                self.services.emit(ended)

    def _give_way(self, agent: Agent, why: str) -> str:
        agent.usage = Usage(model=self.client.name, cost=0.0)  # no report would mean an unknown cost
        self._tell_afresh(why)
        return _NOT_RESUMED

    def _tell_afresh(self, why: str) -> None:
        self.services.record("agent.afresh", f"{self.client.name} starts afresh: {why}.")


def _is_lost(failure: ModelError, report: Report) -> bool:
    """Return whether a resumed agent has failed before any work, so that a new conversation may do better.

    No words are looked for, as they differ from version to version. One that is too long fails so too.
    """
    if report.usage or report.has_acted:
        return False
    if failure.code == "agent_logged_out":
        return not report.conversation  # one that it has opened is still there after a login
    return failure.code in ("agent_failed", "agent_unreadable")
