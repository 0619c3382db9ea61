"""A verdict lists only the guardians that had something to look at."""

import pytest
from support import FIXED, GREP

ON_ANY_CODE = {"secrets", "suppressions"}
ON_SOURCE = {*ON_ANY_CODE, "stubs", "swallowed-errors", "test-aware"}
ON_TESTS = {*ON_ANY_CODE, "hollow-tests", "skips", "weakened-tests"}
FILES = {
    "a.js": "f();\n",
    "a.test.js": "f();\n",
    "a.md": "A\n",
    ".boundline/guardians/team.toml": "[rules.short]\npaths = ['*.md']\nmax_files = 1\n",
}
PLUGIN = """
from boundline_core.api import Finding, Guardian, hookimpl

@hookimpl
def boundline_guardians():
    return [Guardian("mine", lambda change, services: {findings}, {applies})]
"""


def listed(project, *flags):
    return set(project.boundline("check", "--json", *flags).json["guardians"])


@pytest.mark.parametrize(
    ("path", "expected"),
    [(None, set()), ("a.md", {"secrets", "rules"}), ("a.js", ON_SOURCE), ("a.test.js", ON_TESTS)],
)
def test_the_changed_files_decide(project, path, expected):
    project.write(FILES)
    project.commit()
    project.write({path: "g();\n"} if path else {})
    assert listed(project) == expected


def test_a_python_change_lists_its_checks_and_no_linter_of_another_language(calc):
    calc.write({"eslint.config.js": "export default [];\n"})
    calc.commit()
    calc.write({"calc.py": FIXED})
    assert listed(calc, f"--check={GREP}") == {*ON_SOURCE, "syntax", "bandit", "checks"}


@pytest.mark.parametrize(
    ("findings", "applies", "expected"),
    [
        ("[]", "", {"mine"}),
        ("[]", "applies=lambda change, services: True", {"mine"}),
        ("[]", "applies=lambda change, services: False", set()),
        ("[Finding(message='No.')]", "applies=lambda change, services: False", {"mine"}),
    ],
)
def test_a_plugin_is_listed_unless_it_is_silent_and_does_not_apply(project, findings, applies, expected):
    project.install("mine", PLUGIN.format(findings=findings, applies=applies), "guardians.mine")
    project.commit()
    assert listed(project, "--only", "--guardian=mine") == expected
