"""`config set` refuses what the next run would."""

import pytest

from boundline_core.api import BoundlineError, Workspace

PLUGIN = """
import attrs
from boundline_core.api import Guardian, hookimpl

@attrs.frozen
class Options:
    host: str
    port: int

@hookimpl
def boundline_guardians():
    return [Guardian("acme", lambda change, services: None, options=Options)]
"""


@pytest.fixture
def personal(own_home, tmp_path):
    """The user's own configuration file, which does not exist yet."""
    return tmp_path / ".config/boundline/config.toml"


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("options.providers.openai.reasoning_efort", "high", "Did you mean 'reasoning_effort'?"),
        ("options.providers.openai.reasoning_effort", "huge", "options.providers.openai.reasoning_effort"),
        ("options.providers.ollama", {"context_window": "big"}, "expected a whole number"),
        ("options.workers.rewrite.samples", 0, "'samples' must be > 0"),
        ("options.planners.direct.speed", 1, "planners.direct has no options"),
        ("options.provider.openai.api", "chat", "Did you mean 'providers'?"),
        ("disable", ["scope"], "`disable` takes KIND.NAME"),
        ("options.providers.openia.api", "chat", "Did you mean 'openai'?"),
        ("worker", "cluade", "Did you mean 'claude'?"),
        ("model", "opnai:gpt", "Did you mean 'openai'?"),
        ("guardians", ["secrts"], "Did you mean 'secrets'?"),
        ("model", "gpt", "PROVIDER:NAME"),
        ("model", "claude:opus", "Give it as `worker`"),
        ("review.reviewers", ["codex", "gpt"], "'gpt' is not of the form"),
    ],
)
def test_what_no_run_could_use_is_refused(personal, tmp_path, key, value, said):
    with pytest.raises(BoundlineError) as caught:
        Workspace(tmp_path).configure(key, value, personal=True)
    assert said in str(caught.value)
    assert not personal.exists()


def test_an_option_that_is_already_wrong_does_not_stop_another(personal, tmp_path):
    personal.parent.mkdir(parents=True)
    personal.write_text("[options.providers.openai]\neffort = 1\n")
    Workspace(tmp_path).configure("options.providers.openai.api", "chat", personal=True)
    assert 'api = "chat"' in personal.read_text()


def test_an_outside_plugins_options_are_checked_one_at_a_time(project):
    project.install("acme", PLUGIN, "guardians.acme")
    words = "config", "set", "--scope=global"
    assert project.boundline(*words, "options.guardians.acme.port", "many").exit_code == 2
    assert project.boundline(*words, "options.guardians.acme.port", "80").exit_code == 0


def test_a_word_is_read_as_the_type_that_the_option_has(project):
    words = "config", "set", "--scope=global", "options.workers.command.pass_env", "TOKEN", "--json"
    assert project.boundline(*words).json["value"] == ["TOKEN"]
