"""The variables that each agent logs in with, beside the keys that its preset names."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from boundline_plugins._shared.environments.documents import table_at
from boundline_plugins.workers.agents import user_settings
from boundline_plugins.workers.agents.user_settings import strings

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
_AWS = ("AWS_*",)
_GOOGLE = ("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_*", "GOOGLE_VERTEX_*", "CLOUDSDK_AUTH_*")
_AZURE = (
    *("AZURE_CLIENT_*", "AZURE_TENANT_ID", "AZURE_USERNAME", "AZURE_PASSWORD", "AZURE_FEDERATED_TOKEN_FILE"),
    *("AZURE_TOKEN_CREDENTIALS", "IDENTITY_HEADER", "MSI_SECRET"),
)
_AZURE_MODELS = ("AZURE_API_KEY", "AZURE_OPENAI_*", "AZURE_COGNITIVE_SERVICES_*")
#: The switch that puts Claude Code on each cloud.
_CLAUDE_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": _AWS,
    "CLAUDE_CODE_USE_MANTLE": _AWS,
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": (*_AWS, "ANTHROPIC_AWS_*"),
    "CLAUDE_CODE_USE_VERTEX": _GOOGLE,
    "CLAUDE_CODE_USE_FOUNDRY": (*_AZURE, "ANTHROPIC_FOUNDRY_*"),
}
#: OpenCode's providers whose variables are not named after them.
_OPENCODE_PROVIDERS = {
    "amazon-bedrock": _AWS,
    "azure": (*_AZURE, *_AZURE_MODELS),
    "google": (*_GOOGLE, "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
    "github": ("GITHUB_TOKEN",),
    "gitlab": ("GITLAB_TOKEN",),
    "huggingface": ("HF_TOKEN",),
    "togetherai": ("TOGETHER_API_KEY",),
    "moonshotai": ("MOONSHOT_API_KEY",),
    "vercel": ("AI_GATEWAY_API_KEY",),
    "alibaba": ("DASHSCOPE_API_KEY",),
    "zai": ("ZHIPU_API_KEY",),
}
#: Those among which it chooses by the environment, when no model is named.
_OPENCODE_USUAL = (
    *("amazon-bedrock", "azure", "google", "cerebras", "deepseek", "fireworks", "groq", "mistral"),
    *("moonshotai", "togetherai", "vercel", "xai", "zai"),
)
#: Parts of a login that are not named as secrets are.
_UNMARKED = (
    *("AWS_ACCESS_KEY_ID", "AWS_BEARER_TOKEN_*", "AWS_CONTAINER_CREDENTIALS_*", "AWS_*_TOKEN_FILE"),
    *("AZURE_CLIENT_CERTIFICATE_PATH", "AZURE_FEDERATED_TOKEN_FILE", "IDENTITY_HEADER", "CLOUDSDK_AUTH_*"),
    *("ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_IDENTITY_TOKEN_FILE", "GEMINI_CLI_CUSTOM_HEADERS"),
    *("OPENCODE_AUTH_CONTENT", "OPENCODE_CONFIG_CONTENT"),
)
_REFERENCE = r"\{env:(\w+)\}"
_SECRET_REFERENCE = rf'(?i)"[\w-]*(?:key|token|secret|auth|password)[\w-]*": "[^"]*{_REFERENCE}'


def exported(patterns: Iterable[str]) -> dict[str, str]:
    """The variables of the environment whose names match."""
    found: dict[str, str] = {}
    for pattern in patterns:
        found |= {name: value for name, value in os.environ.items() if fnmatchcase(name, pattern)}
    return found


def needed(agent: str, model: str, root: Path) -> list[str]:
    """Patterns for the variables with which this agent reaches its provider, as the user has set it up."""
    patterns = list(_PROXIES)
    if agent == "claude":
        patterns += ["ANTHROPIC_*BASE_URL", "ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_IDENTITY_TOKEN*"]
        patterns.append("CLAUDE_CODE_CLIENT_*")
        for switch in _claude_clouds(root):
            patterns += _CLAUDE_CLOUDS[switch]
    elif agent == "codex":
        patterns += ["OPENAI_BASE_URL", "OPENAI_IDENTITY_TOKEN*", "AWS_BEARER_TOKEN_BEDROCK", *_AZURE_MODELS]
        patterns += _codex_provider_variables()
        if "bedrock" in str(user_settings.codex().get("model_provider")):
            patterns += _AWS
    elif agent == "gemini":
        patterns += ["GOOGLE_*_BASE_URL", "GEMINI_CLI_CUSTOM_HEADERS", *_GOOGLE]
    elif agent == "opencode":
        patterns += ["OPENCODE_AUTH_CONTENT", "OPENCODE_CONFIG_CONTENT", *_opencode_variables(model)]
    else:
        patterns += _UNMARKED
    return patterns


def secret_variables() -> list[str]:
    """The exported parts of any agent's login that their names do not give away, and no check may see."""
    providers = json.dumps(table_at(user_settings.opencode(), "provider"))
    patterns = [*_UNMARKED, *_codex_provider_variables(), *re.findall(_SECRET_REFERENCE, providers)]
    proxies = [name for name, address in exported(_PROXIES).items() if "@" in address]
    return [*exported(patterns), *proxies]


def billed_key(agent: str, given: Mapping[str, str], root: Path) -> str | None:
    """The variable among those `given` whose key the agent prefers to a subscription's login."""
    names: tuple[str, ...] = ()
    if agent == "claude" and not (_claude_clouds(root) or given.get("ANTHROPIC_AUTH_TOKEN")):
        names = ("ANTHROPIC_API_KEY",)
    elif agent == "codex" and user_settings.codex().get("model_provider", "openai") == "openai":
        names = ("CODEX_API_KEY",)
    elif agent == "gemini":
        chosen = table_at(user_settings.gemini(), "security", "auth").get("selectedType")
        is_switched = "true" in exported(["GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA"]).values()
        if chosen == "gemini-api-key" or not (chosen or is_switched):
            names = ("GEMINI_API_KEY",)
    return next((name for name in names if given.get(name)), None)


def _claude_clouds(root: Path) -> list[str]:
    variables = user_settings.claude_variables(root)
    is_on = ("1", "true", "yes", "on")
    return [switch for switch in _CLAUDE_CLOUDS if str(variables.get(switch)).strip().lower() in is_on]


def _codex_provider_variables() -> list[str]:
    """Those that the user's own providers name. A flag or a profile may choose any of them."""
    names = []
    for provider in table_at(user_settings.codex(), "model_providers").values():
        names += strings(
            [table_at(provider).get("env_key"), *table_at(provider, "env_http_headers").values()]
        )
    return names


def _opencode_variables(model: str) -> list[str]:
    settings = user_settings.opencode()
    configured = table_at(settings, "provider")
    patterns = re.findall(_REFERENCE, json.dumps(configured))
    models = strings([model or settings.get("model")])
    providers = list(configured)
    if not models:
        providers += _OPENCODE_USUAL
    providers += [each.partition("/")[0] for each in strings([*models, settings.get("small_model")])]
    catalog = user_settings.opencode_catalog()
    for provider in providers:
        patterns.append(f"{provider.partition('-')[0].upper()}_API_KEY")
        for known in (configured, catalog):
            patterns += strings(table_at(known, provider).get("env"))
        for name, variables in _OPENCODE_PROVIDERS.items():
            if provider == name or provider.startswith(f"{name}-"):
                patterns += variables
    return patterns
