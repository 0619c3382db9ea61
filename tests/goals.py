"""A project of independent modules, and goals for its queue."""

import shlex
import subprocess
import sys

from support import UNITTEST, user_settings, writes

NAMES = "abcd"
SAME, ABSOLUTE = "def f(x):\n    return x\n", "def f(x):\n    return abs(x)\n"


def cases_of(name, **cases):
    """The text of a module's tests. Each case is an argument and its result."""
    text = f"import unittest\n\nfrom {name} import f\n\n\nclass Test(unittest.TestCase):"
    for title, (argument, result) in {"one": (1, 1), **cases}.items():
        text += f"\n    def test_{title}(self):\n        self.assertEqual(f({argument}), {result})\n"
    return text


MODULES = {
    ".gitignore": "__pycache__/\n",
    **{f"{name}.py": SAME for name in NAMES},
    **{f"test_{name}.py": cases_of(name) for name in NAMES},
}
#: It passes alone, but not once b gives absolute values.
RELY_ON_B = writes(
    {
        "a.py": "import b\n\n\ndef f(x):\n    return b.f(x) * 2 - x\n",
        "test_a.py": cases_of("a", minus=(-2, -2)),
    }
)


def absolute(name):
    return writes({f"{name}.py": ABSOLUTE, f"test_{name}.py": cases_of(name, negative=(-2, 2))})


def doubled(name):
    """It changes what an old test expects, and so needs approval."""
    return writes(
        {f"{name}.py": SAME.replace("x\n", "2 * x\n"), f"test_{name}.py": cases_of(name, one=(1, 2))}
    )


def set_up(project):
    """Commit the modules, for a user who has a name and no linter to wait for."""
    (project.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.org\n")
    user_settings(project).write_text('disable = ["guardians.bandit", "guardians.strength"]\n')
    project.write({**MODULES, ".boundline/config.toml": f'checks = ["{UNITTEST}"]\n'})
    project.commit()
    return project


def worker(project, python):
    script = project.home / f"worker{len(list(project.home.glob('worker*')))}.py"
    script.write_text(python)
    return f"--worker=command:{shlex.join([sys.executable, str(script)])}"


def add(project, python, *flags, goal="Change it"):
    result = project.boundline(
        "queue", "add", goal, worker(project, python), "--attempts=1", *flags, "--json"
    )
    assert result.exit_code == 0, result.stdout
    return result.json["goals"]


def work(project, *flags):
    return project.boundline("queue", "run", *flags, "--json")


def column(result, key):
    return [goal[key] for goal in result.json["goals"]]


def repository(project, name, files=MODULES):
    """Make another repository beside the project, and return a function that runs git there."""
    root = project.home / name
    root.mkdir()

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=root, env=project.env, text=True)

    for path, text in files.items():
        (root / path).parent.mkdir(exist_ok=True)
        (root / path).write_text(text)
    git("init", "--quiet")
    git("add", "--all")
    git("commit", "--quiet", "--message=First")
    git.root = root
    return git


def listing(project, *lines):
    file = project.home / "repos.txt"
    file.write_text("".join(f"{line}\n" for line in lines))
    return f"--repos={file}"
