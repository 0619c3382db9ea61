import json
from itertools import pairwise

from support import EDIT, FINISH, GREP, call, configure, ending, run_model

READS = [call("read_file", path=f"{n}.txt") for n in range(24)]


def too_long(handler):
    handler.send(
        400,
        {
            "error": {
                "code": "context_length_exceeded",
                "message": "The maximum context length is 8192 tokens.",
            }
        },
    )


def sizes(model):
    return [len(json.dumps(request["messages"])) for request in model.requests]


def test_old_output_goes_first_and_seldom(calc, model):
    configure(calc, "context_window = 10000")
    calc.write({f"{n}.txt": f"<{n}>" + "x" * 2400 for n in range(24)})
    model.replies = [*READS, EDIT, FINISH]
    assert run_model(calc, check=GREP).exit_code == 0
    assert max(sizes(model)) < 3 * 10000
    assert (
        "Make double() right" in model.said(-1) and "<23>" in model.said(-1) and "<0>" not in model.said(-1)
    )
    assert sum(message["role"] == "assistant" for message in model.requests[-1]["messages"]) == 25
    turns = pairwise(request["messages"] for request in model.requests)
    assert sum(later[: len(earlier)] != earlier for earlier, later in turns) <= 4


def test_a_request_that_is_too_long_is_rebuilt_smaller_also_after_a_resume(calc, model):
    calc.write({f"{n}.txt": f"<{n}>" + "x" * 9000 for n in range(3)})
    note = call("create_file", path="note.txt", content="y" * 9000)
    bad_key = lambda handler: handler.send(401, {"error": {"message": "No."}})  # noqa: E731
    model.replies = [note, *READS[:3], too_long, bad_key, EDIT, FINISH]
    assert run_model(calc, check=GREP).exit_code == 4
    assert calc.boundline("run").exit_code == 0
    assert model.requests[6] == model.requests[5] and sizes(model)[5] < sizes(model)[4] / 2
    assert all(text in model.said(5) for text in ("Make double() right", "- create_file note.txt", "<2>"))


def test_a_goal_that_cannot_fit_pauses_and_is_never_sent_twice(calc, model):
    model.replies = [too_long] * 10
    assert ending(run_model(calc, check=GREP)) == (4, "blocked", "context_overflow")
    assert all(later < earlier for earlier, later in pairwise(sizes(model)))
    model.replies = [EDIT, FINISH]
    assert calc.boundline("run").exit_code == 0


def test_reasoning_counts_towards_the_window(calc, model):
    configure(calc, "context_window = 10000")
    notes = [call("create_file", path=f"{n}.txt", content="") for n in range(12)]
    thinking = [
        lambda handler, note=note: handler.answer(note, reasoning_content="hm " * 2000) for note in notes
    ]
    model.replies = [*thinking, EDIT, FINISH]
    assert run_model(calc, check=GREP).exit_code == 0
    assert max(sizes(model)) < 3 * 10000
