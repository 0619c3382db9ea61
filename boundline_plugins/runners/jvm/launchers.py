"""Getting between a check and its build tool, whether that is on the PATH or the project's wrapper."""

import os
import posixpath
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

import attrs

from boundline_core.api import Invocation
from boundline_plugins._shared.source.shell import Part, parse

_SCRIPT = re.compile(r"make|just|task|(ba|z)?sh|docker|.*\.sh|.*/.*")


def folder_of(invocation: Invocation, tool: str) -> Path:
    """Return the tool's own part of the scratch folder. It exists if the check may start the tool."""
    return invocation.scratch / f"{tool}-shim"


def direct_calls(command: str, tool: str) -> list[Part]:
    """Return the parts of a command that start the tool or its wrapper."""
    parts = parse(command).parts
    return [part for part in parts if posixpath.basename(start_of(part)) in (tool, f"{tool}w")]


def start_of(part: Part) -> str:
    """Return the program, after the shell that starts it if it is not executable."""
    words = [word.text for word in part.words]
    return " ".join(words[: 2 if words[:1] in (["sh"], ["bash"]) else 1])


def may_hide_wrapper(invocation: Invocation, tool: str) -> bool:
    """Return whether the check may start the tool where no launcher sees it, as `./mvnw` in a Makefile."""
    from boundline_plugins._shared.runners.variants import runner_call

    hidden = invocation.command
    for part in direct_calls(hidden, tool):
        hidden = hidden.replace(part.text, "true")
    if re.search(rf"\b{tool}[wd]?\b", hidden):
        return True
    parts = [part for part in parse(hidden).parts if part.words and not runner_call(part)]
    return any(_SCRIPT.fullmatch(part.words[0].text) for part in parts)


def with_launcher(invocation: Invocation, tool: str, launcher: Sequence[str]) -> Invocation:
    """Have each call of the tool go through `launcher`, which gets the program and its arguments."""
    folder, command = folder_of(invocation, tool), invocation.command
    variable = f"BOUNDLINE_{tool.upper()}"  # so that the command is the same in every run
    _write_script(folder / "boundline-launcher", launcher)
    for text, name in {part.text: start_of(part) for part in direct_calls(command, tool)}.items():
        if "/" in name:
            before, _, after = text.partition(name)
            launched = f'{before}"${variable}" {name}{after}'
            command = re.sub(rf"(?<![^\s;&|(]){re.escape(text)}(?![^\s;&|)])", _escaped(launched), command)
    path = invocation.env.get("PATH") or os.environ.get("PATH", os.defpath)
    if real := shutil.which(tool, path=path):
        _write_script(folder / tool, [*launcher, str(Path(real).absolute())])
    env = {
        **invocation.env,
        "PATH": f"{folder}{os.pathsep}{path}",
        variable: str(folder / "boundline-launcher"),
    }
    return attrs.evolve(invocation, command=command, env=env)


def with_options(invocation: Invocation, variable: str, options: Sequence[str]) -> Invocation:
    """Add options to the variable from which the tool reads them."""
    present = invocation.env.get(variable, os.environ.get(variable))
    value = " ".join(filter(None, [present, *options]))
    return attrs.evolve(invocation, env={**invocation.env, variable: value})


def _write_script(file: Path, words: Sequence[str]) -> None:
    file.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n'))
    file.chmod(0o700)


def _escaped(replacement: str) -> str:
    return replacement.replace("\\", r"\\")
