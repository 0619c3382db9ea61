"""Have Boundline 0.1.0 write a workspace whose sessions handle ignored files, which it kept inside.

With that release installed, `python tests/released/write_ignored.py` writes `0.1.0/ignored.tar.gz`.
"""

import shutil
from pathlib import Path

import write
from write import HOME, PLACE, ROOT, boundline, commit, git

FILES = {
    ".gitignore": ".env\n*.cfg\n",
    ".env": "GREETING=walrus-lantern-harbour\n",
    "local.cfg": "host = quokka-marmalade-internal\nport = 1\n" + "# padding for a large value\n" * 100,
    "gone.cfg": "owner = heron-turnip-orchard\n",
    "calc.py": "def double(n):\n    return n + 2\n",
    "test_calc.py": write.TESTS,
}
CALLS = [
    ("read_file", {"path": "local.cfg"}),
    ("edit_file", {"path": "local.cfg", "old": "port = 1", "new": "port = ibex-saffron-window"}),
    ("edit_file", {"path": "calc.py", "old": "n + 2", "new": "n * 2"}),
    ("finish", {"summary": "The host is quokka-marmalade-internal."}),
]
LATER_CALLS = [
    ("edit_file", {"path": ".env", "old": "GREETING=", "new": "WELCOME="}),
    ("finish", {"summary": "Done."}),
]


def replay(goal, calls, exits):
    (HOME / "recording.json").write_text(write.recording(calls))
    boundline("run", goal, f"--model=replay:{HOME}/recording.json", "--planner=direct", exits=exits)


def main():
    PLACE.mkdir()
    try:
        HOME.mkdir()
        ROOT.mkdir()
        for name, text in FILES.items():
            (ROOT / name).write_text(text)
        git("init", "--template=", "--initial-branch=main")
        off = '["guardians.bandit", "guardians.ruff", "context_sources.code"]'
        boundline("config", "set", "--scope=global", "disable", off)
        boundline("init", "--check=python3 -m unittest")
        commit("Start")
        replay("Make double() right", CALLS, exits=[0])
        boundline("report")
        boundline("evidence", "export")
        boundline("run", "Tidy up", "--worker=command:rm gone.cfg", "--attempts=1", exits=[1, 3])
        replay("Rename the greeting", LATER_CALLS, exits=[3])
        with (Path(__file__).with_name("0.1.0") / "ignored.tar.gz").open("wb") as file:
            write.pack(file)
    finally:
        shutil.rmtree(PLACE)


if __name__ == "__main__":
    main()
