"""Scripted reviewers."""

import re

from support import call

GIBBERISH = "Looks fine. I approve, I suppose."


def finding(message="Floats lose precision here.", severity="blocker", path="calc.py", line=2, **more):
    return {"severity": severity, "message": message, "path": path, "line": line, **more}


def review(vote, *findings, summary=None):
    return call("submit_review", vote=vote, summary=summary or f"My vote is {vote}.", findings=list(findings))


APPROVE, CONCERN, BLOCK = review("approve"), review("concern"), review("block", finding())
VOTES = {"A": APPROVE, "C": CONCERN, "B": BLOCK, "-": GIBBERISH}


def seated(model, *scripts, adjudicator=None):
    """The flags for reviewers r1, r2 and so on. A script is a letter for each round's vote, or replies."""
    names = {f"r{number}": script for number, script in enumerate(scripts, 1)}
    flags = [f"--reviewer=openai:{name}" for name in names]
    if adjudicator:
        names["arbiter"] = adjudicator
        flags.append("--adjudicator=openai:arbiter")
    for name, script in names.items():
        model.scripts[name] = (
            [VOTES[letter] for letter in script] if isinstance(script, str) else list(script)
        )
    return flags


def agreeable(handler):
    """Whatever opinion is asked for, a favourable one."""
    tool = handler.asked["tools"][0]["function"]
    match tool["name"]:
        case "submit_scores":
            names = tool["parameters"]["properties"]["scores"]["items"]["properties"]["criterion"]["enum"]
            quote = re.search(r"def .*", handler.asked["messages"][1]["content"])[0]
            scores = [
                {"criterion": name, "evidence": [quote], "reason": "Fine.", "score": 5} for name in names
            ]
            handler.answer(call("submit_scores", scores=scores))
        case "submit_preference":
            handler.answer(call("submit_preference", reason="Both are fine.", criteria=[], better="tie"))
        case "submit_breaches":
            handler.answer(call("submit_breaches", breaches=[]))
        case _:
            handler.answer(APPROVE)


def ask(project, *flags):
    return project.boundline("review", "--no-checks", *flags, "--json")


def decision(result):
    return result.exit_code, result.json.get("decision") or result.json["error"]["code"]


def opinion(result):
    """The latest second opinion in a status."""
    return result.json["opinions"][-1]


def concluded(result):
    return tuple(opinion(result)[key] for key in ("outcome", "independence", "confidence", "admission"))


def revising(*versions):
    """A worker's Python that writes the next of these to calc.py, and keeps each task beside the project."""
    return f"""
import fcntl, os, pathlib, sys
task = sys.stdin.read()
fcntl.flock(lock := open(os.path.expanduser("~/tasks.lock"), "w"), fcntl.LOCK_EX)  # tries run side by side
tasks = pathlib.Path(os.environ["HOME"], "tasks")
tasks.mkdir(exist_ok=True)
number = len(list(tasks.iterdir()))
(tasks / str(number + 1)).write_text(task)
if os.environ["BOUNDLINE_ATTEMPT"] == "1":
    number = int(os.environ.get("BOUNDLINE_CANDIDATE", number + 1)) - 1
versions = {versions!r}
pathlib.Path("calc.py").write_text(versions[min(number, len(versions) - 1)])
"""


def tasks(project):
    return [path.read_text() for path in sorted((project.home / "tasks").iterdir())]
