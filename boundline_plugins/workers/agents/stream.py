"""Following an agent to its end: showing what it does, and naming the cause if it cannot work."""

import json
import re
import time
from collections import Counter

import attrs

from boundline_core.api import Agent, CallResult, ModelError, Services
from boundline_plugins._shared.providers.errors import paused
from boundline_plugins._shared.runners.environment import CANNOT_START
from boundline_plugins._shared.wording import count, gist, some, tail
from boundline_plugins.workers.agents.presets import Limits
from boundline_plugins.workers.agents.report import Account, Dialect, Kind

MOST_RECORDED = 1000  # lines of one attempt; later ones are only shown
LINGER = 30  # seconds for an agent to exit, once it has said that it is done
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
_HEADS: dict[Kind, str] = {
    "said": "{} says: ",
    "acted": "{}: ",
    "refused": "{} was refused: ",
    "retrying": "{} tries again: ",
}


@attrs.define(kw_only=True)
class Follower:
    services: Services
    account: Account
    limits: Limits
    login: str  # the command that logs in
    _told: int = 0
    _denials: int = 0
    _unknown: Counter[str] = attrs.Factory(Counter)

    def follow(self, agent: Agent, dialect: Dialect) -> str:
        """Return its last words. Whether the work is done is not for them to say."""
        heard = time.monotonic()
        while (line := agent.listen(self._patience())) is not None:
            self._read(line, dialect)
            agent.usage, agent.usage_by_model = self.account.usage, self.account.usage_by_model
            self._tell(agent)
            heard = time.monotonic()
        fell_silent = time.monotonic() - heard >= self._patience()
        ending, changed = agent.end()
        if ending.stopped and not (self.account.has_ended and fell_silent):
            raise self._stopped(ending, fell_silent)
        if failure := self._failure(ending):
            if not changed:
                raise failure
            self._note("failed", f"{failure} Its edits are verified as they are.")
        elif self._unknown:
            lines = count(self._unknown.total(), "line")
            self._note("puzzled", f"{self._name} printed {lines} of an unknown kind: {some(self._unknown)}.")
        if (words := self.account.words.strip()) and not words.startswith(("{", "`")):  # as a review does
            self._note("said", _HEADS["said"].format(self._name) + self._short(words, 500))
        return self.account.words

    @property
    def _name(self) -> str:
        return self.account.agent

    def _patience(self) -> float:
        return min(self.limits.silence, LINGER) if self.account.has_ended else self.limits.silence

    def _read(self, line: str, dialect: Dialect) -> None:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            event = None
        if line.strip() and not dialect(event, self.account):
            kind = self._short(str(event.get("type") if isinstance(event, dict) else line), 60)
            self._unknown[kind if len(self._unknown) < 100 else "others"] += 1

    def _tell(self, agent: Agent) -> None:
        news, self.account.news = self.account.news, []
        for kind, text in news:
            self._told += 1
            summary = _HEADS[kind].format(self._name) + self._short(text, 160)
            if self._told > MOST_RECORDED:
                self.services.progress(summary)
            else:
                self._note(kind, summary)
            self._denials = self._denials + 1 if kind == "retrying" and _LOGGED_OUT.search(text) else 0
            if self._denials >= LOGIN_RETRIES:
                raise self._logged_out(text)
            if kind == "acted":
                agent.require_budget()

    def _note(self, kind: str, summary: str) -> None:
        self.services.record(f"agent.{kind}", summary)

    def _short(self, text: str, most: int) -> str:
        """Masked before it is cut, so that no half of a secret is left."""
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
        return paused(code, f"{message}\n{self._last_words(ending)}".strip())

    def _failure(self, ending: CallResult) -> ModelError | None:
        name, account = self._name, self.account
        if account.error or ending.exit_code:
            cause = account.error or self._last_words(ending) or some(self._unknown) or "It gave no reason."
            if ending.exit_code in CANNOT_START:
                return paused("agent_missing", f"{name} cannot start: {self._short(cause, 500)}")
            if _LOGGED_OUT.search(cause):
                return self._logged_out(cause)
            status = f", with status {ending.exit_code}" if ending.exit_code else ""
            return paused("agent_failed", f"{name} failed{status}: {self._short(cause, 500)}")
        if account.has_ended:
            return None
        printed = f"It printed {some(self._unknown)}" if self._unknown else "It told of no ending"
        return paused(
            "agent_unreadable",
            f"{name} exited, and its output is not what Boundline knows. {printed}. "
            "Its version may have other flags or events.",
        )

    def _last_words(self, ending: CallResult) -> str:
        """The end of its stderr, less the frames of Node's stack."""
        lines = self.services.redactor.mask(ending.stderr).splitlines()
        return tail("\n".join(line for line in lines if not re.match(r"\s+at ", line)), 3)

    def _logged_out(self, cause: str) -> ModelError:
        message = (
            f"{self._name} is not logged in: {self._short(cause, 300).rstrip('.')}. Log in, and run again. "
            f"If it lacks a secret variable, name that in `options.workers.{self._name}.pass_env`."
        )
        return paused("agent_logged_out", message, self.login)
