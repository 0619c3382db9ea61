"""Have Boundline 0.1.0 die while it tries the old source, which it put in the user's own folder.

With that release installed, `python tests/released/write_trial.py` writes `0.1.0/trial.tar.gz`.
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import write
from write import ENV, HOME, PLACE, ROOT, boundline, commit, git

NEW_TEST = "\\n    def test_three(self):\\n        self.assertEqual(double(3), 6)\\n"
ADD_TEST = f"printf '{NEW_TEST}' >> test_calc.py"
FILES = {
    "calc.py": "def double(n):\n    return n + 2\n",
    "test_calc.py": write.TESTS,
    "mend.sh": f"printf 'def double(n):\\n    return n * 2\\n' > calc.py; {ADD_TEST}\n",
    "check.sh": (
        "if test -e ~/armed && grep -q three test_calc.py && grep -q + calc.py; "
        "then rm ~/armed; sleep 60; fi\npython3 -m unittest\n"
    ),
}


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
        boundline("init", "--check=sh check.sh")
        commit("Start")

        (armed := HOME / "armed").touch()
        words = ["run", "Make double() right", "--worker=command:sh mend.sh"]
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "boundline_core", *words], cwd=ROOT, env=ENV
        ) as run:
            while armed.exists():
                assert run.poll() is None, "it made no trial"
                time.sleep(0.05)
            run.kill()
        time.sleep(1)  # for the watchdog
        with (Path(__file__).with_name("0.1.0") / "trial.tar.gz").open("wb") as file:
            write.pack(file)
    finally:
        shutil.rmtree(PLACE)


if __name__ == "__main__":
    main()
