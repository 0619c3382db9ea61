import json
import os
import stat
import sys
from unittest import mock

import pexpect
import pytest
from asking import closed_port
from dialects import Stage, sends
from support import EDIT, FINISH, GREP, KEY, ending, error, events, run_model, user_settings

from boundline_core.api import BoundlineError
from boundline_plugins._shared.secrets import keys

KEYRING = """
import os, pathlib, keyring.backend

class Folder(keyring.backend.KeyringBackend):
    priority = 1
    def file(self, name): return pathlib.Path(os.environ["HOME"], f"ring-{name}")
    def get_password(self, service, name):
        return self.file(name).read_text() if self.file(name).exists() else None
    def set_password(self, service, name, key): self.file(name).write_text(key)
    def delete_password(self, service, name): self.file(name).unlink()
"""
NO_KEYRING = "keyring.backends.fail.Keyring"


@pytest.fixture(autouse=True)
def store(project):
    project.env.update(PYTHON_KEYRING_BACKEND=NO_KEYRING, OLLAMA_HOST=f"127.0.0.1:{closed_port()}")
    return user_settings(project).with_name("credentials.json")


def auth(project, *arguments, stdin=""):
    result = project.boundline("models", "auth", *arguments, "--json", stdin=stdin)
    assert KEY not in result.stdout + result.stderr
    return result


def sources(project):
    return {row["provider"]: row["source"] for row in auth(project, "status").json["providers"]}


def test_a_key_is_kept_in_a_private_file_until_logout(project, store):
    assert auth(project, "login", "anthropic", stdin=f"{KEY}\n").json["stored"] == "file"
    assert stat.S_IMODE(store.stat().st_mode) == 0o600
    assert json.loads(store.read_text()) == {"version": 1, "keys": {"ANTHROPIC_API_KEY": {"key": KEY}}}
    project.env["GOOGLE_API_KEY"] = KEY
    assert sources(project) == {"anthropic": "file", "gemini": "environment", "openai": None}
    assert auth(project, "logout").json["removed"]
    assert KEY not in store.read_text()


def test_a_key_in_the_keyring_is_used_and_masked(calc, model, store):
    calc.install("ring", KEYRING)
    calc.env["PYTHON_KEYRING_BACKEND"] = "ring.Folder"
    del calc.env["OPENAI_API_KEY"]
    assert auth(calc, "login", "--provider=openai", stdin=KEY).json["stored"] == "keyring"
    assert KEY not in store.read_text()
    model.replies = [lambda it: it.send(401, {"error": f"Bad: {it.headers['Authorization']}"}), EDIT, FINISH]
    result = run_model(calc, check=GREP)
    assert "Bad: Bearer [secret:OPENAI_API_KEY]" in result.json["error"]["message"]
    assert result.json["error"]["next_command"] == "boundline models auth login openai"
    assert ending(calc.boundline("run", "--json")) == (0, "completed", "checked")
    assert KEY not in str(events(calc))

    with mock.patch.dict(calc.env, PYTHON_KEYRING_BACKEND=NO_KEYRING):
        assert error(auth(calc, "logout", "openai")) == (2, "keyring_unavailable")
    assert auth(calc, "logout", "openai").json["removed"]
    assert not list(calc.home.glob("ring-*"))


def test_the_prompt_hides_the_key(project, store):
    arguments = ["-m", "boundline_core", "models", "auth", "login"]
    with pexpect.spawn(
        sys.executable, arguments, cwd=project.root, env=project.env, encoding="utf-8"
    ) as terminal:
        terminal.expect("Provider")
        terminal.sendline("gemini")
        terminal.expect("Key for gemini: ")
        terminal.sendline(KEY)
        shown = terminal.read()
    assert "is stored" in shown and KEY not in shown and KEY in store.read_text()


@pytest.mark.parametrize(
    ("arguments", "stdin", "code"),
    [
        (["openai", KEY], KEY, "provider_unknown"),
        ([KEY], KEY, "provider_unknown"),
        ([], KEY, "provider_unknown"),
        (["openai"], "", "credentials_invalid"),
        (["openai"], f"{KEY}\nmore", "credentials_invalid"),
    ],
)
def test_bad_logins_store_nothing(project, store, arguments, stdin, code):
    assert error(auth(project, "login", *arguments, stdin=stdin)) == (2, code)
    assert not store.exists()


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ('{"version": 1, "keys": {"A', "credentials_damaged"),
        ('{"version": 1, "keys": {"A": 5}}', "credentials_damaged"),
        ("[]", "credentials_damaged"),
        ('{"version": 2}', "version_unknown"),
    ],
)
def test_a_damaged_store_is_named_and_the_environment_still_wins(project, store, text, code):
    store.write_text(text)
    with mock.patch.dict(os.environ, project.env, GEMINI_API_KEY=KEY, clear=True):
        with pytest.raises(BoundlineError, match=r"credentials\.json") as caught:
            keys.find("OPENAI_API_KEY")
        assert (caught.value.code, keys.in_file(), keys.find("GEMINI_API_KEY")) == (code, {}, KEY)


def test_list_shows_each_role_and_a_running_ollama_without_a_workspace(project):
    def problems():
        listing = project.boundline("models", "list", "--json").json
        return [role["problem"] and role["problem"]["next_command"] for role in listing["roles"]]

    with user_settings(project).open("a") as config:
        config.write('model = "ollama:smol"\nroutes = {planning = "anthropic:m", review = "ollama:big"}\n')
    assert problems() == ["boundline models auth login anthropic", *["ollama serve"] * 3]
    with Stage() as ollama:
        ollama.script = [sends({"models": [{"name": "smol:latest"}]})] * 2
        project.env.update(OLLAMA_HOST=ollama.url, ANTHROPIC_API_KEY=KEY)
        assert problems() == [None, None, "ollama pull big", None]
        shown = project.boundline("models", "list").stdout
        ollama.shutdown()
    assert "ollama:smol:latest" in shown and "no key (OPENAI_API_KEY)" in shown and KEY not in shown
    assert not (project.root / ".boundline").exists()
