"""Following an agent to its end: showing what it does, and naming the cause if it cannot work."""

import json
import re
import time
from collections import Counter
from collections.abc import Callable

import attrs

from boundline_core.api import Agent, CallResult, ModelError, Services
from boundline_plugins._shared.providers.errors import paused
from boundline_plugins._shared.runners.environment import CANNOT_START
from boundline_plugins._shared.text.wording import count, gist, some, tail
from boundline_plugins.workers.agents.presets import Limits
from boundline_plugins.workers.agents.report import Dialect, Report, UpdateKind

MOST_RECORDED = 1000  # lines of one attempt; later ones are only shown
EXIT_GRACE = 30  # seconds for an agent to exit, once it has said that it is done
LOGIN_RETRIES = 3  # an agent may be renewing its token, but some go on for minutes

_LOGGED_OUT = re.compile(
    r"""(?<![\w:.])401(?![\w.]|:\d) | unauthori[sz]ed | not\ logged\ in | /login | auth\ method
    | authentication[ _](required|failed|error) | unauthenticated
    | (invalid|missing|incorrect|expired)\b.{0,40}api[ _-]?key
    | api[ _-]?key.{0,20}(invalid|not\ valid|missing)""",
    re.IGNORECASE | re.VERBOSE,
)
#: A secret that the agent is just writing is in no file yet, so only its name gives it away.
_SETTING_A_SECRET = re.compile(r"(?i)((?:secret|token|passw(?:or)?d|_key)=)\S+")
_PREFIXES: dict[UpdateKind, str] = {
    "said": "{} says: ",
    "acted": "{}: ",
    "refused": "{} was refused: ",
    "retrying": "{} tries again: ",
}


@attrs.define(kw_only=True)
class Monitor:
    services: Services
    report: Report
    limits: Limits
    login: str  # the command that logs in
    on_output: Callable[[], object] = lambda: None
    _updates_seen: int = 0
    _login_failures: int = 0
    _unknown: Counter[str] = attrs.Factory(Counter)

    def follow(self, agent: Agent, dialect: Dialect) -> str:
        """Read the agent's output to its end, and return its last message, which decides nothing."""
        last_output = time.monotonic()
        while (line := agent.listen(self._silence_limit())) is not None:
            self.on_output()
            self._read(line, dialect)
            agent.usage, agent.usage_by_model = self.report.usage, self.report.usage_by_model
            self._show_updates(agent)
            last_output = time.monotonic()
        fell_silent = time.monotonic() - last_output >= self._silence_limit()
        ending, changed = agent.end()
        if ending.stopped and not (self.report.has_ended and fell_silent):
            raise self._stopped(ending, fell_silent)
        if failure := self._failure(ending):
            if not changed:
                raise failure
            self._record("failed", f"{failure} Its edits are verified as they are.")
        elif self._unknown:
            lines = count(self._unknown.total(), "line")
            self._record(
                "puzzled", f"{self._name} printed {lines} of an unknown kind: {some(self._unknown)}."
            )
        message = self.report.last_message.strip()
        if message and not message.startswith(("{", "`")):  # as a review does
            self._record("said", _PREFIXES["said"].format(self._name) + self._shorten(message, 500))
        return self.report.last_message

    @property
    def _name(self) -> str:
        return self.report.agent

    def _silence_limit(self) -> float:
        return min(self.limits.silence, EXIT_GRACE) if self.report.has_ended else self.limits.silence

    def _read(self, line: str, dialect: Dialect) -> None:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            event = None
        if line.strip() and not dialect(event, self.report):
            kind = self._shorten(str(event.get("type") if isinstance(event, dict) else line), 60)
            self._unknown[kind if len(self._unknown) < 100 else "others"] += 1

    def _show_updates(self, agent: Agent) -> None:
        updates, self.report.updates = self.report.updates, []
        for kind, text in updates:
            self._updates_seen += 1
            summary = _PREFIXES[kind].format(self._name) + self._shorten(text, 160)
            if self._updates_seen > MOST_RECORDED:
                self.services.progress(summary)
            else:
                self._record(kind, summary)
            if kind == "retrying" and _LOGGED_OUT.search(text):
                self._login_failures += 1
            else:
                self._login_failures = 0
            if self._login_failures >= LOGIN_RETRIES:
                raise self._logged_out(text)
            if kind == "acted":
                agent.require_budget()

    def _record(self, kind: str, summary: str) -> None:
        self.services.record(f"agent.{kind}", summary)

    def _shorten(self, text: str, most: int) -> str:
        """Shorten a text. It is masked before it is cut, so that no half of a secret is left."""
        masked = _SETTING_A_SECRET.sub(r"\1[secret]", self.services.redactor.mask(text[:10_000]))
        return gist(masked.replace(f"{self.services.root}/", ""), most)

    def _stopped(self, ending: CallResult, fell_silent: bool) -> ModelError:
        name, limits = self._name, self.limits
        if ending.stopped == "flood":
            return paused(
                "agent_unreadable", f"{name} printed more at once than can be read, and was stopped."
            )
        if fell_silent:
            setting, code, message = "silence", "agent_hung", f"{name} said nothing for {limits.silence:g} s"
        else:
            setting, code, message = "timeout", "agent_timeout", f"{name} ran for over {limits.timeout:g} s"
        message += f", and was stopped. `options.workers.{name}.{setting}` can allow it longer."
        return paused(code, f"{message}\n{self._stderr_tail(ending)}".strip())

    def _failure(self, ending: CallResult) -> ModelError | None:
        name, report = self._name, self.report
        if report.error or ending.exit_code:
            cause = report.error or self._stderr_tail(ending) or some(self._unknown) or "It gave no reason."
            if ending.exit_code in CANNOT_START:
                return paused("agent_missing", f"{name} cannot start: {self._shorten(cause, 500)}")
            if _LOGGED_OUT.search(cause):
                return self._logged_out(cause)
            status = f", with status {ending.exit_code}" if ending.exit_code else ""
            return paused("agent_failed", f"{name} failed{status}: {self._shorten(cause, 500)}")
        if report.has_ended:
            return None
        printed = f"It printed {some(self._unknown)}" if self._unknown else "It told of no ending"
        return paused(
            "agent_unreadable",
            f"{name} exited, and its output is not what Boundline knows. {printed}. "
            "Its version may have other flags or events.",
        )

    def _stderr_tail(self, ending: CallResult) -> str:
        """Return the end of its stderr, less the frames of Node's stack."""
        lines = self.services.redactor.mask(ending.stderr).splitlines()
        return tail("\n".join(line for line in lines if not re.match(r"\s+at ", line)), 3)

    def _logged_out(self, cause: str) -> ModelError:
        message = (
            f"{self._name} is not logged in: {self._shorten(cause, 300).rstrip('.')}. Log in, and run again. "
            f"If it lacks a secret variable, name that in `options.workers.{self._name}.pass_env`."
        )
        return paused("agent_logged_out", message, self.login)
