import contextlib
import time

import pytest
from support import EDIT, FINISH, KEY, MENDED, ending, run_model


@pytest.mark.parametrize(
    ("status", "body", "reason", "cause"),
    [
        (
            401,
            {"error": {"message": f"Bad key {KEY}"}},
            "provider_refused_key",
            "Bad key [secret:OPENAI_API_KEY]",
        ),
        (404, {"error": {"message": "No such model"}}, "provider_error", "HTTP 404: No such model"),
        (200, {"choices": []}, "provider_error", "no usable reply"),
    ],
)
def test_a_refusal_pauses_with_its_cause_and_the_run_resumes(calc, model, status, body, reason, cause):
    model.replies = [EDIT, lambda handler: handler.send(status, body), FINISH]
    result = run_model(calc)
    assert ending(result) == (4, "blocked", reason)
    assert cause in result.json["error"]["message"]
    assert calc.boundline("run").exit_code == 0
    assert len(model.requests) == 3


def test_the_timeout_bounds_a_whole_reply(calc, model):
    def trickle(handler):
        handler.send_response(200)
        handler.end_headers()
        with contextlib.suppress(OSError):
            for _ in range(600):
                handler.wfile.write(b" ")
                time.sleep(0.1)

    model.replies = [trickle]
    assert ending(run_model(calc, "--request-timeout=1")) == (4, "blocked", "provider_timeout")


def test_the_key_is_sent_and_reasoning_is_handed_back(calc, model):
    keys = []

    def reasoned(handler):
        keys.append(handler.headers["Authorization"])
        handler.answer(EDIT, reasoning_content="Hmm.")

    model.replies = [reasoned, FINISH]
    run_model(calc)
    assert keys == [f"Bearer {KEY}"]
    assert model.requests[1]["messages"][2]["reasoning_content"] == "Hmm."


def test_a_session_can_be_replayed_and_is_labelled_as_recorded(calc, model):
    model.replies = [EDIT, FINISH]
    session = run_model(calc).json["session"]
    calc.boundline("undo", "--yes")
    result = run_model(calc, f"--model=replay:{session}")
    assert (ending(result), calc.read("calc.py"), len(model.requests)) == (
        (0, "completed", "proven"),
        MENDED,
        2,
    )
    assert "recorded, not a live model" in result.stderr
    assert "recorded, not a live model" in calc.boundline("status").stdout


def test_a_recording_that_is_missing_or_too_short(calc):
    assert run_model(calc, "--model=replay:nothing.json").json["error"]["code"] == "recording_invalid"
    calc.write(
        {"short.json": '{"version": 1, "replies": [{"samples": [{"role": "assistant", "content": "Hi"}]}]}'}
    )
    assert ending(run_model(calc, "--model=replay:short.json")) == (4, "blocked", "recording_ended")
