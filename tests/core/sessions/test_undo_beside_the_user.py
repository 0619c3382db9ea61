"""A user saves, commits and stashes at random beside a run. No byte of theirs is lost or committed."""

import random
import re
import shlex

import pytest
from support import BROKEN, GREP

MEND = "sed -i.old 's/n + 2/n * 2/' calc.py; rm calc.py.old"
ACTIONS = {
    "save": "echo {0} >> notes",
    "create": "echo {0} >> new-$$.txt",
    "save the same file": "(echo '# {0}'; cat calc.py) > ~/saved; cat ~/saved > calc.py",
    "commit": "echo {0} >> diary; git commit -qm Mine diary",
    "stash": "echo {0} >> draft; git stash push -q draft",
    "stash and pop": "echo {0} >> notes; git stash -q; git stash pop -q",
    "rest": ": {0}",
}
TURNS = 4  # of commands during which the user acts
SEEDS = [*range(2, 4), *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in (0, 1, *range(4, 20)))]


def user(project, chance, role, choices):
    """Return a command with which the user does their next few things, in their own folder."""
    queue = project.home / role
    queue.mkdir()
    for turn in range(TURNS):
        names = chance.choices(choices, k=2)
        lines = [ACTIONS[name].format(f"mine-{role}-{turn}-{n}") for n, name in enumerate(names)]
        (queue / str(turn)).write_text("\n".join([f"cd {shlex.quote(str(project.root))}", *lines]))
    act = 'mv "$turn" ~/now; sh ~/now; (cat ~/now; echo) >> ~/did'
    return f'for turn in ~/{role}/?; do if test -e "$turn"; then {act}; fi; break; done'


def words_in(text):
    return set(re.findall(r"mine-\w+-\d-\d", text))


def users_words(project):
    """Return what they have written, in each of their files and in the stash."""
    found = {file.name: words_in(file.read_text()) for file in project.root.iterdir() if file.is_file()}
    return {**found, "stash": words_in(project.git("stash", "list", "--patch"))}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("in_place", [False, True])
def test_nothing_of_the_users_is_lost_or_committed(project, in_place, seed):
    chance = random.Random(f"{seed} {in_place}")
    project.write({"calc.py": BROKEN, "notes": "", "diary": "", "draft": ""})
    project.git("config", "user.name", "Operator")
    project.git("config", "user.email", "operator@example.org")
    project.commit()
    # In place, only git can tell the user's edits in the worker's turn from the worker's.
    working = user(project, chance, "working", ["commit", "stash"] if in_place else list(ACTIONS))
    checking = user(project, chance, "checking", list(ACTIONS))
    flags = [f"--worker=command:{working}; {MEND}", f"--check={checking}; {GREP}", "--shadow=off", "--commit"]

    result = project.boundline("run", "Fix", *flags, *["--in-place"] * in_place, "--json")
    for _ in range(TURNS):  # it may have stopped as the files kept changing
        if result.exit_code:
            result = project.boundline("run", "--json")
    assert result.exit_code == 0, result
    committed = project.git("show", "--unified=0", result.json["commit"])
    assert "+    return n * 2" in committed
    assert words_in(committed) == set()

    written = words_in(re.sub(r"(?m)^: .*", "", (project.home / "did").read_text()))
    before = users_words(project)
    assert set().union(*before.values()) == written
    assert project.boundline("undo", "--yes").exit_code == 0
    assert users_words(project) == before
    assert project.read("calc.py").endswith(BROKEN)
