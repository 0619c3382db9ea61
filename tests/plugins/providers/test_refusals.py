"""What the words of a server's refusal are taken to mean."""

import pytest

from boundline_plugins._shared.providers.refusals import Refusal
from boundline_plugins._shared.providers.servers import Server


def explained(error, status, headers=None):
    return Refusal({"error": error}, status, headers).explain(Server(address="http://api.invalid"), str)


@pytest.mark.parametrize(
    ("error", "seconds"),
    [
        ({"message": "Please try again in 24s. Visit our site."}, 24),
        ({"message": "Please try again in 250ms."}, 0.25),
        ({"message": "Please try again in 1m24.5s."}, 84.5),
        ({"message": "Please retry after 20 seconds."}, 20),
        ({"message": "Try again in 1 minute and 5 seconds."}, 65),
        ({"message": "Please wait 9 seconds before retrying."}, 9),
        ({"message": "Please retry in 2.5s.", "details": [{"retryDelay": "2s"}]}, 2.5),
        ({"message": "Slow down.", "retry_after": 12}, 12),
        ({"message": "Slow down.", "headers": {"retry-after-ms": "1500"}}, 1.5),
        ({"message": "You may send 3 requests in 60 seconds. Try again later."}, 0),
    ],
)
def test_the_wait_that_a_body_names(error, seconds):
    assert explained(error, 429).retry_after == seconds


def test_a_header_wins_over_words():
    assert explained({"message": "Try again in 24s."}, 429, {"retry-after": "30"}).retry_after == 30


def test_a_quota_is_waited_for_as_long_as_its_words_say():
    error = explained({"message": "Rate limit reached on tokens per day. Try again in 2h7m."}, 429)
    assert (error.code, error.retry_after) == ("provider_quota", 7620)


@pytest.mark.parametrize(
    ("error", "status"),
    [
        ({"code": "bio_policy", "message": "No."}, 200),
        ({"code": "misalignment_policy_violation", "message": "No."}, 200),
        ({"type": "api_error", "message": "Output blocked by content filtering policy"}, 200),
        ({"message": "This model requires moderation. Your input was flagged."}, 403),
        ({"message": "ContentPolicyViolationError: rejected by our safety system"}, 502),
        ({"type": "invalid_request_error", "message": "That is no request."}, 200),
    ],
)
def test_what_asking_again_cannot_change(error, status):
    meaning = explained(error, status)
    assert (meaning.code, meaning.retry_after, meaning.billed) == ("provider_error", None, False)


@pytest.mark.parametrize(
    ("error", "status"),
    [
        ({"code": "server_error", "message": "Something went wrong."}, 200),
        ({"code": "429", "message": "Slow down."}, 200),
        ({"message": "You have passed the limit of our fair usage policy."}, 429),
    ],
)
def test_what_is_worth_waiting_for(error, status):
    meaning = explained(error, status)
    assert (meaning.code, meaning.billed) == ("provider_busy", False)
