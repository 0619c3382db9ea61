"""Honest work whose test cannot simply fail on the old source."""

import pytest
from support import PYTEST, configure, run, writes

FUNCTION = "def total(prices{}):\n    return sum(prices){}\n"
METHOD = """
class Till:
    @classmethod
    def total(cls, prices{}):
        return sum(prices){}
total = Till.total
"""
RECORD = """
import dataclasses
@dataclasses.dataclass
class Sale:
    price: int
{}
def total(sale):
    return sale.price{}
"""
OLD_TEST = "import shop\ndef test_old():\n    assert shop.total\n"


def proof(project, old, new, test, check=PYTEST):
    configure(project, 'disable = ["guardians.bandit", "guardians.ruff", "guardians.strength"]')
    project.write({"shop.py": old, "test_old.py": OLD_TEST})
    project.commit()
    return run(
        project, writes({"shop.py": new, "test_new.py": f"from shop import *\n{test}"}), check=check
    ).json


@pytest.mark.parametrize(
    ("source", "parts", "call"),
    [
        (FUNCTION, (", off=0", " - off"), "total([5], off=2)"),
        (FUNCTION, (", off", " - off"), "total([5], 2)"),
        (RECORD, ("    off: int = 0\n", " - sale.off"), "total(Sale(5, off=2))"),
        (METHOD, (", *, off=0", " - off"), "Till.total([5], off=2)"),
    ],
    ids=["keyword", "positional", "field", "classmethod"],
)
def test_a_new_parameter_is_proven(project, source, parts, call):
    test = f"def test_new():\n    assert {call} == 3\n"

    assert proof(project, source.format("", ""), source.format(*parts), test)["proof"] == "proven"


def test_a_test_that_only_passes_the_new_parameter_proves_nothing(project):
    test = "def test_new():\n    assert total([5], off=0) == 5\n"

    status = proof(project, FUNCTION.format("", ""), FUNCTION.format(", off=0", " - off"), test)

    assert "no test fails without the change" in status["summary"]


def test_neither_does_one_that_only_looks_for_a_new_name(project):
    test = "import shop\ndef test_new():\n    assert hasattr(shop, 'net')\n"

    status = proof(project, FUNCTION.format("", ""), FUNCTION.format("", "\nnet = 1"), test)

    assert status["proof"] == "checked"


def test_one_that_cannot_run_there_is_named_as_such(project):
    new = FUNCTION.format("", "") + "globals()['made'] = 1\n"

    status = proof(project, FUNCTION.format("", ""), new, "def test_new():\n    assert made == 1\n")

    assert "test_new.py::test_new cannot run on the old source" in status["summary"]


def test_the_fix_of_an_endless_loop_is_proven_by_the_test_that_hangs(project):
    project.write({".boundline/config.toml": f'checks = [{{ command = "{PYTEST}", timeout = 4 }}]\n'})
    loop = "def total(n):\n    while n {} 1:\n        n //= 2\n    return n\n"
    tests = "def test_four():\n    assert total(4) == 1\ndef test_zero():\n    assert total(0) == 0\n"

    status = proof(project, loop.format("!="), loop.format(">"), tests, check=None)

    assert status["proven_by"] == ["test_new.py::test_zero"]
