"""A change that weakens Boundline's own rules is a risk, and one that tightens them is not."""

import tomllib

import pytest

from boundline_core.api import Settings, load
from boundline_core.configuration import strictness

CONFIG, WORKFLOWS, RULES = (f".boundline/{name}.toml" for name in ("config", "workflows", "guardians/team"))
RULE = "[rules.quiet]\npaths = ['*.py']\nforbid = 'print'\nmax_files = 5\nseverity = 'risk'\n"
FLOW = "[workflow.careful]\nstages = ['plan', 'run', 'verify']\nrequire = 'proven'\n"


def loosened(before, after):
    old, new = (load(tomllib.loads(text), Settings) for text in (before, after))
    return [each.key for key in strictness.GUARDING for each in strictness.loosenings(key, old, new)]


@pytest.mark.parametrize(
    ("strict", "loose", "key"),
    [
        ("", "disable = ['guardians.secrets']", "disable"),
        ("", "advisory = ['checks']", "advisory"),
        ("guardians = ['judge']", "", "guardians"),
        ("checks = ['a', 'b']", "checks = ['a']", "checks"),
        ("require = 'pinned'", "require = 'proven'", "require"),
        ("", "allow_old_failures = true", "allow_old_failures"),
        ("", "shadow = 'off'", "shadow"),
        ("sandbox = true", "", "sandbox"),
        ("", "max_cost = 26", "max_cost"),
        ("", "max_file_mb = 1", "max_file_mb"),
        ("max_waiver_days = 30", "", "max_waiver_days"),
        ("deny_paths = ['a']", "", "deny_paths"),
        ("", "pass_env = ['TOKEN']", "pass_env"),
        ("examiner = 'claude'", "", "examiner"),
        ("extends = ['acme']", "", "extends"),
        ("review.zones.red = ['auth/']", "", "review.zones.red"),
        ("", "waivers = [{finding = 'a:1', by = 'A', reason = 'B', expires = 2999-01-01}]", "waivers"),
    ],
)
def test_a_setting_is_looser_one_way_only(strict, loose, key):
    assert (loosened(strict, loose), loosened(loose, strict)) == ([key], [])


@pytest.mark.parametrize(
    ("before", "after", "keys"),
    [
        ("checks = ['a']", "checks = [{command = 'a', timeout = 5, parallel = true}]", []),
        ("checks = ['a']", "checks = [{command = 'a', paths = ['x/']}]", ["checks"]),
        ("extends = ['acme>=1']", "extends = ['acme>=1,<2']", []),
        ("", "options.guardians.ruff.timeout = 1", ["options.guardians.ruff.timeout"]),
        ("", "model = 'openai:x'\nworker = 'claude'\ndisable = ['tools.search']", []),
    ],
)
def test_what_has_no_direction(before, after, keys):
    assert loosened(before, after) == keys


def weakenings(project, *flags):
    result = project.boundline("check", "--only", "--guardian=scope", "--json", *flags)
    found = [(each["path"], each["line"]) for each in result.json["findings"] if each["severity"] == "risk"]
    assert result.exit_code == (3 if found else 0), result
    return found


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({CONFIG: "# Ours\r\ndisable = ['guardians.secrets']\r\n"}, [(CONFIG, 2)]),
        ({CONFIG: "# Ours\nattempts = 2\n"}, []),
        ({WORKFLOWS: FLOW.replace("proven", "checked")}, [(WORKFLOWS, 3)]),
        ({WORKFLOWS: FLOW.replace(", 'verify'", "")}, [(WORKFLOWS, 2)]),
        ({RULES: None}, [(RULES, 1)]),
        ({RULES: RULE.replace("risk", "warning")}, [(RULES, 1)]),
        ({RULES: RULE.replace("'*.py'", "'*.py', '!a.py'")}, [(RULES, 1)]),
        ({RULES: RULE + "when = 'added'\n"}, [(RULES, 1)]),
        ({RULES: RULE.replace("'*.py'", "'*.py', '*.js'").replace("5", "4").replace("risk", "blocker")}, []),
        ({RULES: None, ".boundline/guardians/other.toml": RULE + "message = 'Log.'\n"}, []),
    ],
)
def test_an_edit_of_each_kind_of_file(project, edit, expected):
    project.write({CONFIG: "# Ours\n", WORKFLOWS: FLOW, RULES: RULE})
    project.commit()
    project.write(edit)
    assert weakenings(project) == expected


def test_a_first_configuration_is_asked_about_only_if_it_drops_the_detected_checks(calc):
    calc.boundline("init")
    calc.git("add", "--all")
    assert weakenings(calc) == []
    calc.write({CONFIG: "checks = ['true']\n"})
    assert weakenings(calc) == [(CONFIG, 1)]
    assert weakenings(calc, "--new-rules") == []


@pytest.mark.parametrize("is_new", [True, False])
def test_rules_behind_a_link_are_asked_about(project, is_new):
    project.write({"conf/config.toml": ""})
    for step in (project.commit, lambda: (project.root / ".boundline").symlink_to("conf"))[
        :: 1 if is_new else -1
    ]:
        step()
    project.write({"conf/config.toml": "checks = ['true']"})
    project.git("add", "--all")
    assert ("conf/config.toml", 1) in weakenings(project)


def test_a_workspace_that_comes_or_goes_within_another_is_asked_about(project):
    project.write({CONFIG: "", "app/a": "", f"web/{CONFIG}": ""})
    project.commit()
    project.write({"app/.boundline/.keep": "", f"web/{CONFIG}": None})
    project.git("add", "--all")
    assert weakenings(project, "--workspace=app") == [(".boundline/.keep", 1)]
    assert weakenings(project) == [(f"web/{CONFIG}", 1)]


def test_deleting_the_workspace_above_is_asked_about(project):
    project.write({CONFIG: "", "app/a": ""})
    project.commit()
    project.git("rm", "--quiet", CONFIG)
    assert weakenings(project, "--workspace=app") == [(None, None)]


def test_taking_away_the_detected_checks_is_a_risk(calc):
    calc.commit()
    calc.write({"test_calc.py": None})
    result = calc.boundline("check", "--json")
    assert (result.exit_code, "check-lost" in [each["rule"] for each in result.json["findings"]]) == (3, True)


def test_what_the_base_has_tightened_since_is_not_the_branchs_doing(project):
    project.write({CONFIG: "# Ours\n"})
    project.commit()
    project.git("branch", "feature")
    project.write({CONFIG: "shadow = 'strict'\n"})
    project.commit()
    project.git("branch", "trunk")
    project.git("checkout", "--quiet", "feature")
    project.write({CONFIG: "# Theirs\n"})
    assert weakenings(project, "--base=trunk") == []
