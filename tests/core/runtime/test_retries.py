"""How often, and for how long, a request to a model is tried again."""

import pytest
from dialects import sends
from support import EDIT, FINISH, GREP, configure, ending, events, run_model

from boundline_core.api import ModelError, Settings
from boundline_core.runtime.effects.retries import Retries

LIMITED = sends({"error": {"code": "rate_limit_exceeded", "message": "Please try again in 1ms."}})


def waits(code="provider_busy", retry_after=0, billed=False, **settings):
    """The waits of a request that always fails in this way."""
    retries, found = Retries(Settings(**settings), is_count_explicit="retries" in settings), []
    while wait := retries.wait_after(ModelError("No.", code=code, retry_after=retry_after, billed=billed)):
        found.append(wait)
    return found


@pytest.mark.parametrize(
    ("failure", "expected"),
    [
        ({}, [0.5, 1, 2, 4, 8, 16, 32, 56.5]),
        ({"max_wait": 0}, []),
        ({"retries": 2}, [0.5, 1]),
        ({"retry_after": 50}, [50, 50]),
        ({"retry_after": 0.25, "max_wait": 5}, [0.25] * 5 + [0.5, 1, 2, 0.25]),
        ({"retry_after": 300, "max_wait": 1000, "retries": 0}, [300] * 3),
        ({"code": "provider_malformed", "billed": True}, [0.5, 1, 2, 4, 8]),
        ({"code": "provider_timeout", "billed": True}, [0.5]),
    ],
    ids=str,
)
def test_the_waits_between_tries(failure, expected):
    assert waits(**failure) == expected


def test_a_run_outlasts_more_refusals_than_the_default_of_retries_and_pays_for_none(calc, model):
    model.replies = [*[LIMITED] * 6, [EDIT, FINISH]]
    assert run_model(calc, check=GREP).exit_code == 0
    assert sum(event["data"].get("tokens", 0) for event in events(calc)) == 1000


def test_retries_that_are_set_limit_refusals_too(calc, model):
    configure(calc, "retries = 5")
    model.replies = [LIMITED] * 6
    assert ending(run_model(calc, check=GREP)) == (4, "blocked", "provider_busy")


@pytest.mark.parametrize(
    ("lines", "whole", "silence"),
    [
        ([], 3600, 300),
        (["request_timeout = 900"], 900, 900),
        (["request_timeout = 900", "silence_timeout = 60"], 900, 60),
    ],
)
def test_a_request_timeout_that_is_set_may_all_pass_in_silence(project, lines, whole, silence):
    for line in lines:
        configure(project, line)
    settings = project.boundline("config", "show", "--json").json["settings"]
    assert (settings["request_timeout"], settings["silence_timeout"]) == (whole, silence)
