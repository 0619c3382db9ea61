"""`report` and `stats` for a queue, a race and a combination."""

import re

from queues import CHEAT, FIXER, add, combination, other_repository, race
from reports import MARKUP, TOKEN, report, rows, stats
from schemas import plain_validator
from support import error

PASSWORD = "hunter2-4f9a81c7d3e6"
PRIVATE = "the supplier in Lyon gives us a third off"


def test_the_queues_page_has_every_goal_and_first_those_that_need_the_reader(calc):
    elsewhere = other_repository(calc)
    calc.write({".git/info/exclude": "notes.txt\n", "notes.txt": "Only this workspace ignores it.\n"})
    add(calc, f"Fix it {MARKUP}", f"{FIXER}; seq 1500 > long.txt")
    add(calc, "Do nothing much", "echo x > x.txt")
    add(calc, "Cheat", CHEAT)
    add(calc, "Fix it there", f"{FIXER}; echo 'Noted there.' > notes.txt", *elsewhere)
    calc.boundline("queue", "run")
    add(calc, "Later", FIXER)

    page = report(calc)
    assert page["verdict"].startswith("2 goals need you 1 queued, 1 waiting, 1 failed, 2 completed.")
    assert re.search("Goals 5 Repositories 2 .* Cost unknown", page["verdict"])
    assert re.search("waiting 3. Cheat.*approve.*failed 2. Do nothing much.*checks: `grep", page["needs"])
    assert re.search(r"4 Fix it there ~/other boundline/\S+ completed checked command unknown", page["goals"])
    assert page["goals"].count("2+ return n * 2") == 2
    assert "Cut: 503 more lines." in page["goals"]
    assert "+ Noted there." in page["goals"]
    assert MARKUP in page["goals"]
    assert not {"img", "script"} & {tag for tag, _ in page.tags}
    assert str(calc.home) not in page.source

    page = report(calc, "--session=4")
    assert "~/other" in page["header"]
    assert "+ Noted there." in page["diff"]
    assert report(calc, "--session=5")["verdict"].startswith("Queued")

    calc.boundline("goal", "Not of the queue")
    answer = calc.boundline("report", "--queue", "--json").json
    plain_validator("output.schema.json#/$defs/report").validate(answer)
    assert answer["standings"] == {"queued": 1, "waiting": 1, "failed": 1, "completed": 2}
    assert stats(calc)["sessions"] == 6
    answer = calc.boundline("stats", "--queue", "--json").json
    assert rows(answer, "repositories", "repository", "sessions", "attempts") == [
        (None, 4, 3),
        ("other", 1, 1),
    ]
    assert re.search("other +1 +1 .* unknown +1 checked", calc.boundline("stats", "--queue").stdout)


def test_the_queues_page_withholds_secrets_and_ignored_content(calc):
    calc.write({".gitignore": ".env\nprivate.txt\n"})
    calc.commit()
    elsewhere = other_repository(calc)
    calc.write({".env": f"DB_PASSWORD={PASSWORD}\n"})
    hidden = calc.home / "worker.sh"
    hidden.write_text(f"{FIXER}; echo {PASSWORD} > a.txt; echo {TOKEN} > b.txt; echo {PRIVATE} > private.txt")
    add(calc, "Here", f"sh {hidden}")
    add(calc, "There", f"sh {hidden}; echo KEY=1 > .env", *elsewhere)
    calc.boundline("queue", "run")
    page = report(calc, "--queue")
    assert page["goals"].count("a.txt added") == 2
    assert [secret for secret in (PASSWORD, TOKEN, PRIVATE) if secret in page.source] == []


def test_a_goal_that_was_never_cloned_and_a_damaged_one_say_why(calc):
    add(calc, "Gone", FIXER, *other_repository(calc))
    (calc.home / "other").rename(calc.home / "moved")
    calc.boundline("queue", "run")
    add(calc, "Torn", FIXER)
    calc.write({".boundline/traces/0002-torn/000001.json": "{"})
    needs = report(calc)["needs"]
    assert re.search("failed 1. Gone .* could not be cloned.*failed 2. 0002-torn Event 1 is damaged", needs)
    assert report(calc, "--session=1")["verdict"].startswith("Failed ~/other could not be cloned")


def test_an_empty_queue(calc):
    assert error(calc.boundline("report", "--queue", "--json")) == (2, "workspace_missing")
    calc.boundline("init")
    assert report(calc, "--queue")["verdict"].startswith("Empty")
    assert "The queue is empty." in calc.boundline("stats", "--queue").stdout
    assert calc.boundline("report", "--queue", "--session=1").exit_code == 2


def test_a_race_shows_its_table_the_losers_work_and_the_feedback(calc):
    calc.write({".gitignore": "private.txt\n"})
    calc.commit()
    calc.write({"private.txt": f"{PRIVATE}\n"})
    loser = calc.home / "loser.sh"
    loser.write_text(
        f"echo '{MARKUP}' {PASSWORD} > a.txt; echo PASSWORD={PASSWORD} > .env; "
        f"cat {calc.root}/private.txt > private.txt; echo I tried"
    )
    race(calc, f"sh {loser}", f"{FIXER}; echo x >> log.txt")
    calc.boundline("revise", f"Once more {MARKUP}")
    page = report(calc)
    assert re.search("2 command:printf.* won checked .* unknown .* 1 command:sh .* rejected", page["race"])
    assert f"+ {MARKUP} [secret" in page["race"]
    assert [secret for secret in (PASSWORD, PRIVATE) if secret in page.source] == []
    assert "a.txt" not in page["diff"]
    assert "I tried" in page["timeline"]
    assert f"Once more {MARKUP}" in page["feedback"]
    assert "img" not in {tag for tag, _ in page.tags}


def test_a_combination_shows_its_parts_and_is_no_goal(calc):
    combination(calc)
    page = report(calc, "--session=3")
    assert re.search(
        "1 Multiply fits 2 Multiply, and say so blocker .*calc.py.* left out", page["combination"]
    )
    assert "Parts 2 Left out 1" in page["verdict"]
    answer = stats(calc)
    assert (answer["sessions"], answer["outcomes"]) == (2, {"checked": 1, "waiting": 1})
    assert rows(answer, "workers", "worker", "sessions") == [("command", 2)]
