"""How an agent is started: its preset, with whatever the operator put in its place."""

import shlex
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import attrs

from boundline_core.api import BoundlineError, load
from boundline_plugins._shared.runners.environment import missing_program


@attrs.frozen(kw_only=True)
class Limits:
    timeout: float = attrs.field(default=3600, validator=attrs.validators.gt(0))
    silence: float = attrs.field(default=900, validator=attrs.validators.gt(0))  # then it counts as hung
    pass_env: tuple[str, ...] | None = None  # the secret variables that it keeps


@attrs.frozen(kw_only=True)
class Options(Limits):
    """Whatever is None is as in `presets.toml`."""

    command: str | None = None
    review_command: str | None = None
    model_flag: str | None = None
    check_flag: str | None = None
    cache_flag: str | None = None
    resume_flag: str | None = None
    ephemeral_flag: str | None = None
    events: Literal["claude", "codex", "gemini", "opencode"] | None = None
    install_command: str | None = None
    login_command: str | None = None


@attrs.frozen(kw_only=True)
class Preset(Limits):
    command: str
    review_command: str
    model_flag: str
    check_flag: str = ""
    cache_flag: str = ""
    resume_flag: str = ""
    ephemeral_flag: str = ""
    events: str
    install_command: str
    login_command: str

    def working_flags(self, model: str, prefixes: Iterable[str], caches: Iterable[str]) -> str:
        """The flags for work, allowing commands with these prefixes and writes to these caches."""
        flags = _flags(self.check_flag, prefixes) + _flags(self.cache_flag, caches)
        return _flags(self.model_flag, [model]) + flags

    def resuming(self, command: str, conversation: str) -> str:
        return command + _flags(self.resume_flag, [conversation])

    def reviewing(self, model: str) -> str:
        return self.review_command + _flags(self.model_flag, [model])


def preset_of(name: str, options: Options) -> Preset:
    presets = tomllib.loads(Path(__file__).with_name("presets.toml").read_text())
    given = attrs.asdict(options, filter=lambda field, value: value is not None)
    if options.command:  # it may ignore the flag, and would then get a follow-up to nothing
        given = {"resume_flag": "", "ephemeral_flag": ""} | given
    return load(presets[name] | given, Preset)


def ready(name: str, model: str, root: Path, options: Options) -> None:
    preset = preset_of(name, options)
    if program := missing_program(root, preset.command):
        unset = f"boundline config unset options.workers.{name}.command"
        raise BoundlineError(
            f"{name} cannot start: the program {program!r} was not found.",
            code="agent_missing",
            next_command=unset if options.command else preset.install_command,
        )


def _flags(flag: str, words: Iterable[str]) -> str:
    return "".join(" " + flag.replace("{}", shlex.quote(word)) for word in words if flag and word)
