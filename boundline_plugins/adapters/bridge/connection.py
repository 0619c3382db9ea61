"""The calls to an adapter, each a process of its own."""

import contextlib
import json
import os
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import click

from boundline_core.api import Adapter, BoundlineError, CallResult, PluginEvent, Service, Services, Workspace
from boundline_plugins._shared.text.wording import gist
from boundline_plugins.adapters.bridge import wire
from boundline_plugins.adapters.bridge.redaction import HIDDEN, Masker
from boundline_plugins.adapters.bridge.wire import Failure, Message

CUSTOM = "custom"  # stands for the name of an adapter that is given by its command
BRIEF_SECONDS = 30  # for a call that does no work


class AdapterLogged(PluginEvent, kind="stderr"):
    """An adapter has written JSON lines to stderr."""

    verb: str  # of the call
    lines: tuple[Message, ...]


def command_line(program: str, arguments: Sequence[str]) -> str:
    """Return what was typed as a line that splits into the right words. A file's name needs no quotes."""
    try:
        words = [program] if os.path.isfile(program) else shlex.split(program)  # noqa: PTH113 (it never raises)
    except ValueError as error:
        raise click.BadParameter(f"{error}.", param_hint="--command") from None
    if not words:
        raise click.BadParameter("It is empty.", param_hint="--command")
    return shlex.join([*words, *arguments])


@contextlib.contextmanager
def connected(workspace: Workspace, adapter: Adapter) -> Iterator["Connection"]:
    """Open a connection for a command, which has no session."""
    bridge = workspace.plugins().get(Service, "bridge")
    with workspace.visit(only=True, recorded=False) as visitor, visitor.services(bridge) as services:
        try:
            yield Connection(adapter, services)
            return
        except (Failure, click.ClickException) as error:  # no crash of the bridge's
            refusal = error
    raise refusal


class Connection:
    def __init__(self, adapter: Adapter, services: Services) -> None:
        self.adapter, self.services = adapter, services
        self.masker = Masker(services)

    def describe(self) -> Message:
        """Return the manifest, if it is one that this host can work with."""
        manifest = self.call("describe")
        if manifest["protocol_line"] != wire.PROTOCOL:
            cause = f"it speaks {gist(manifest['protocol_line'], 60)!r}, and not {wire.PROTOCOL}"
            fix = f'Set `protocol_line` to "{wire.PROTOCOL}".'
            raise Failure("compatibility", "incompatible_protocol", cause, fix)
        transports = manifest.get("supported_transports", ())
        if not any(wire.TRANSPORT.items() <= each.items() for each in transports):
            fix = f"Put {json.dumps(wire.TRANSPORT)} in `supported_transports`."
            raise Failure("compatibility", "unsupported_transport", "it does not offer JSON over stdio", fix)
        fields = manifest["required_config_fields"]
        if len({field["field_key"] for field in fields}) < len(fields):
            fix = "Give each of `required_config_fields` a `field_key` of its own."
            raise Failure("manifest", "invalid_manifest", "it declares a field twice", fix)
        self.masker.secret_keys = [field["field_key"] for field in fields if field["secret"]]
        return manifest

    def preflight(self, values: list[Message], **more: object) -> Message:
        """Return the answer, whose `normalized_config_values` are those to use from now on, unmasked."""
        for value in values:
            self.masker.learn(value)
        request = {
            "boundline_version": self.adapter.reported_version,
            "workspace_ref": str(self.services.root),
            "non_interactive": True,
            "config_values": values,
        }
        answer = self.call("preflight", request | more)
        blank = dict.fromkeys(HIDDEN)  # a slot that is not used is sent as null
        normalized = [blank | each for each in self.masker.unmasked["data"]["normalized_config_values"]]
        return answer | {"normalized_config_values": normalized or values}

    def call(
        self,
        verb: str,
        request: Message | None = None,
        *,
        services: Services | None = None,
        scratch: Path | None = None,
        serve: Callable[[str], str] | None = None,
        on_exit: Callable[[], None] = lambda: None,
    ) -> Message:
        """Make one call, and return its data. With a stage's `services`, a resumed run replays it.

        `on_exit` is called before the result is recorded, to save whatever a replay will need.
        """

        def mask(result: CallResult) -> CallResult:
            on_exit()
            return self.masker(result)

        services, adapter = services or self.services, self.adapter
        timeout = (
            adapter.timeout if verb in ("execute-stage", "finish") else min(adapter.timeout, BRIEF_SECONDS)
        )
        result = services.effects.call(
            [*self._command_words(), verb],
            title=f"adapter {adapter.name}: {verb}",
            stdin=json.dumps(wire.checked(request, f"{verb}-request", "the request")) if request else "",
            timeout=timeout,
            pass_env=adapter.pass_env,
            scratch=scratch,
            mask=mask,
            serve=serve,
            writes=verb not in ("describe", "preflight"),
        )
        if notes := tuple(wire.notes_in(result.stderr)):
            summary = f"{adapter.name}, {verb}, {_gist_of(notes)}"
            services.emit(AdapterLogged(summary=summary, verb=verb, lines=notes))
        return wire.answer_in(result, verb, timeout)

    def _command_words(self) -> list[str]:
        """Return the program and its first arguments."""
        try:
            if not self.adapter.command:
                module = self.services.installed("adapters", str(self.adapter.name))
                return [sys.executable, "-P", "-m", module]  # with -P, no file of the workspace is imported
            program, *arguments = shlex.split(self.adapter.command)
        except BoundlineError as error:
            raise _unavailable(str(error).rstrip(".")) from None
        except ValueError as error:
            raise _unavailable(f"its command has {str(error).lower()}") from None
        program = os.path.expanduser(program)  # noqa: PTH111 (a path would lose its ./)
        place = str(self.services.root / program) if "/" in program else program
        if not shutil.which(place):
            is_there = Path(place).is_file()
            raise _unavailable(f"{program} is not executable" if is_there else f"{program} was not found")
        return [program, *arguments]


def _unavailable(cause: str) -> Failure:
    return wire.transport_failure("unavailable_binary", cause, "Install it, or give its path.")


def _gist_of(notes: Sequence[Message]) -> str:
    first, *rest = notes
    text = gist(f"{first.get('severity', 'note')}: {first.get('message', json.dumps(first))}", 200)
    return f"{text} (and {len(rest):,} more)" if rest else text
