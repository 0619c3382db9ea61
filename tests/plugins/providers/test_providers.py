from support import EDIT, FINISH, FIXED, GREP, configure, ending, events, run_model


def test_malformed_replies_are_retried_within_limits_and_nothing_is_executed(calc, model):
    def broken(handler):
        handler.answer(EDIT, finish_reason="error")

    model.replies = [broken, lambda handler: handler.send(200, {"choices": []}), EDIT, FINISH]
    configure(calc, "retries = 1")
    result = run_model(calc, check=GREP)
    assert ending(result) == (4, "blocked", "provider_malformed")
    assert "it has no choices" in result.json["error"]["message"]
    assert (len(events(calc, "request.failed")), calc.git("diff")) == (2, "")
    assert calc.boundline("run").exit_code == 0


def test_a_session_can_be_replayed_and_is_labelled_as_recorded(calc, model):
    model.replies = [EDIT, FINISH]
    session = run_model(calc, check=GREP).json["session"]
    calc.boundline("undo", "--yes")
    result = run_model(calc, f"--model=replay:{session}", check=GREP)
    assert (ending(result), calc.read("calc.py"), len(model.requests)) == (
        (0, "completed", "checked"),
        FIXED,
        2,
    )
    assert "recorded, not a live model" in result.stderr
    assert "recorded, not a live model" in calc.boundline("status").stdout


def test_a_recording_that_is_missing_or_too_short(calc):
    assert run_model(calc, "--model=replay:nothing.json").json["error"]["code"] == "recording_invalid"
    calc.write(
        {"short.json": '{"version": 1, "replies": [{"samples": [{"role": "assistant", "content": "Hi"}]}]}'}
    )
    assert ending(run_model(calc, "--model=replay:short.json", check=GREP)) == (
        4,
        "blocked",
        "recording_ended",
    )
