"""Only `Git` starts git, so that there is one policy for its environment."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
ALLOWED = ["boundline_core/checkout/git.py", "boundline_core/testing/__init__.py"]


def first_word(node):
    if isinstance(node, ast.JoinedStr) and node.values:
        node = node.values[0]
    return str(node.value).partition(" ")[0] if isinstance(node, ast.Constant) else None


def starts_git(source):
    """Whether it builds a command line for git, or hands one to a library that starts processes."""
    nodes = list(ast.walk(ast.parse(source)))
    compared = set()
    for node in nodes:
        if isinstance(node, ast.Compare):
            compared.update([node.left, *node.comparators])
    for node in nodes:
        match node:
            case ast.List([ast.Constant("git"), *_]) | ast.Tuple([ast.Constant("git"), *_]):
                if node not in compared:
                    return True
            case ast.Call(ast.Attribute(ast.Name("subprocess" | "os" | "asyncio" | "shlex")), [first, *_]):
                if first_word(first) == "git":
                    return True
    return False


def test_no_other_module_starts_git():
    files = sorted(ROOT.glob("boundline_*/**/*.py"))
    starters = [file.relative_to(ROOT).as_posix() for file in files if starts_git(file.read_bytes())]
    assert starters == ALLOWED


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('command = ["git", "status"]', True),
        ('subprocess.run(f"git show {ref}", shell=True)', True),
        ('asyncio.create_subprocess_exec("git", "status")', True),
        ('words[:2] == ["git", "grep"]', False),
        ('BoundlineError("No.", next_command="git status")', False),
    ],
)
def test_what_counts_as_starting_git(source, expected):
    assert starts_git(source) == expected
