"""`models list`."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from boundline_core.api import BoundlineError, Line, Output, Provider, Workspace, command, open_workspace
from boundline_plugins.commands.models.providers import installed, key_facts, key_words


@command("list")
def list_() -> Output:
    """Show each role's model, the providers, and the models at hand. No model is asked."""
    workspace = open_workspace()
    settings, providers = workspace.rules().settings, installed(workspace)
    available = {name: list(provider.models()) for name, provider in providers.items()}
    routes = {role: settings.model_for(role) for role in ("planning", "work", "review", "adjudication")}
    problems = {model: _problem(model, workspace, available) for model in set(routes.values())}
    roles = [
        {"role": role, "model": model, "usable": not problems[model], "problem": problems[model]}
        for role, model in routes.items()
    ]
    rows = [key_facts(provider) | {"models": available[name]} for name, provider in providers.items()]

    lines: list[str | Line] = [Line("Roles", bold=True)]
    for role, model in routes.items():
        verdict = "not usable" if problems[model] else "usable"
        lines.append(f"  {role:<13} {model}  {verdict}" if model else f"  {role:<13} none")
    for problem in filter(None, map(problems.get, dict.fromkeys(routes.values()))):
        lines += [Line(f"  {problem['message']}", "yellow"), f"    {problem['next_command']}"]
    lines.append(Line("Providers", bold=True))
    for row in rows:
        lines.append(f"  {row['provider']:<13} {key_words(row)}")
        lines += [f"    {row['provider']}:{name}" for name in row["models"]]
    return Output({"roles": roles, "providers": rows}, lines)


def _problem(
    model: str | None, workspace: Workspace, available: Mapping[str, Sequence[str]]
) -> dict[str, Any] | None:
    provider, _, name = (model or "").partition(":")
    if not name and provider in workspace.agents():
        return None
    try:
        if not name:
            raise BoundlineError(
                f"{model!r} is not of the form PROVIDER:NAME." if model else "No model is configured.",
                code="model_invalid" if model else "model_missing",
                next_command="boundline config set --scope global model PROVIDER:NAME",
            )
        if ready := workspace.plugins().get(Provider, provider).ready:
            ready(name, workspace.root)
        if provider == "ollama":
            _require_pulled(name, available[provider])
    except BoundlineError as error:
        return {"code": error.code, "message": str(error), "next_command": error.next_command}
    return None


def _require_pulled(name: str, pulled: Sequence[str]) -> None:
    if not pulled:
        message = "Ollama is not running, or has no models."
        raise BoundlineError(message, code="model_unavailable", next_command="ollama serve")
    if not {name.lower(), f"{name.lower()}:latest"} & set(map(str.lower, pulled)):
        pull = shlex.join(["ollama", "pull", name])
        raise BoundlineError(f"Ollama does not have {name}.", code="model_unavailable", next_command=pull)
