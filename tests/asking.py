"""Calling a provider in this process, with as much of `Services` as it needs."""

import importlib
import socket
import types

import pytest

from boundline_core.api import Message, ModelError, Redactor, Request, Settings
from boundline_plugins.services.credentials import Keys

HELLO = (Message(role="system", content="Be brief."), Message(role="user", content="Hello"))


def provider_named(name):
    (provider,) = importlib.import_module(f"boundline_plugins.providers.{name}").boundline_providers()
    return provider


def ask(name, messages=HELLO, *, model="m", options=None, seconds=60, silence=60, **request):
    provider = provider_named(name)
    services = types.SimpleNamespace(
        settings=Settings(request_timeout=seconds, silence_timeout=silence),
        options=provider.options and provider.options(**options or {}),
        redactor=Redactor(),
        get=lambda protocol: Keys(services),
    )
    return provider.ask(Request(model=model, messages=tuple(messages), **request), services)


def failure(ask, *arguments, **more):
    with pytest.raises(ModelError) as caught:
        ask(*arguments, **more)
    return caught.value


def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        return reserved.getsockname()[1]
