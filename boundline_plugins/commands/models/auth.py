"""Keeping keys for the user. No key is ever shown, or taken from the command line."""

import sys
from collections.abc import Callable, Mapping, Sequence

import click

from boundline_core.api import (
    BoundlineError,
    Line,
    Output,
    Workspace,
    command,
    open_workspace,
    require_operator,
)
from boundline_plugins._shared import extras
from boundline_plugins._shared.secrets import keys
from boundline_plugins.commands.models.providers import installed, key_facts, key_words, place

_LONGEST_KEY = 8192


def _names_a_provider(function: Callable[..., Output]) -> Callable[..., Output]:
    """Any number of words, because click would repeat a surplus one, which may be a key."""
    words = click.argument("words", metavar="[PROVIDER]", nargs=-1)
    return words(click.option("--provider", metavar="PROVIDER", help="The same as the argument.")(function))


@command("login")
@_names_a_provider
def login(words: tuple[str, ...], provider: str | None) -> Output:
    """Store a provider's key, from a hidden prompt or from stdin."""
    require_operator("store a key")
    name, variable = _chosen(words, provider, "login")
    store = keys.save(variable, _key_for(name))
    lines: list[str | Line] = [f"The key for {name} is stored in {place(store)}."]
    if not extras.has("keyring"):
        lines.append(
            f"To use the system keyring instead, log in again after: {extras.install_command('keyring')}"
        )
    if exported := keys.exported_as(variable):
        lines.append(Line(f"Here, that is overridden by {exported}.", "yellow"))
    return Output({"provider": name, "variable": variable, "stored": store, "overridden_by": exported}, lines)


@command("status")
def status() -> Output:
    """Say where each provider's key comes from."""
    rows = [key_facts(each) for each in installed(open_workspace()).values() if each.key_variable]
    return Output({"providers": rows}, [f"{row['provider']:<12} {key_words(row)}" for row in rows])


@command("logout")
@_names_a_provider
def logout(words: tuple[str, ...], provider: str | None) -> Output:
    """Remove a provider's stored key."""
    require_operator("remove a key")
    name, variable = _chosen(words, provider, "logout")
    removed = keys.forget(variable)
    lines = [f"The key for {name} is removed." if removed else f"No key was stored for {name}."]
    if exported := keys.exported_as(variable):
        lines.append(f"{exported} is still set in this environment.")
    return Output({"provider": name, "variable": variable, "removed": removed}, lines)


def _chosen(words: Sequence[str], provider: str | None, action: str) -> tuple[str, str]:
    """A provider and its variable: the one that was named, or else the only one that can be meant."""
    workspace = open_workspace()
    variables = {name: each.key_variable for name, each in installed(workspace).items() if each.key_variable}
    named = {*words, provider} if provider else set(words)
    name, *others = named or _likely(workspace, variables, action)
    if others or name not in variables:
        raise BoundlineError(
            f"Name one provider that takes a key: {', '.join(variables)}. A key is never an argument.",
            code="provider_unknown",
            next_command=f"boundline models auth {action} PROVIDER",
        )
    return name, variables[name]


def _likely(workspace: Workspace, variables: Mapping[str, str], action: str) -> list[str]:
    """The providers that may be meant when none is named. There is at least one."""
    if action == "logout":
        if stored := [name for name in variables if variables[name] in keys.stored()]:
            return stored
        advice = "boundline models auth status"
        raise BoundlineError("No key is stored.", code="credentials_missing", next_command=advice)
    if sys.stdin.isatty():
        return [click.prompt("Provider", type=str, prompt_suffix=f" ({', '.join(variables)}): ", err=True)]
    return [(workspace.rules().settings.model or "").partition(":")[0]]


def _key_for(name: str) -> str:
    if sys.stdin.isatty():
        key: str = click.prompt(f"Key for {name}", hide_input=True, err=True).strip()
    else:
        key = sys.stdin.buffer.read(_LONGEST_KEY + 1).decode("utf-8-sig", errors="replace").strip()
    if not key or " " in key or len(key) >= _LONGEST_KEY or not keys.is_well_formed(key):
        raise BoundlineError(
            "That is not a key: it must be one word of ASCII." if key else "No key was given on stdin.",
            code="credentials_invalid",
            next_command=f"boundline models auth login {name}",
        )
    return key


@click.group("auth", commands=[login, status, logout])
def auth() -> None:
    """Store, show or remove your keys."""
