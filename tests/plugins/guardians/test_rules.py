"""A team's rules in TOML, and the plan's scope."""

import json

import pytest
from support import ending, error, events, run, writes

from boundline_core.api import BoundlineError
from boundline_plugins._shared.guardians.rule_files import read_rules

RULES = ".boundline/guardians/team.toml"
EVERY_KIND = r"""
version = 1

[rules.frozen]
paths = ["./migrations/"]
when = ["modified", "deleted"]
protect = true

[rules.no-print]
paths = ["*.py", "!scripts/"]
forbid = '\bprint\(.*\)$'
message = "Use the logger."
fix = "Call log()."
severity = "warning"

[rules.header]
paths = "*.py"
when = "added"
require = "SPDX"

[rules.changelog]
paths = "src/"
also = ["CHANGELOG.md"]

[rules.schema]
paths = "migrations/"
also = ["src/"]

[rules.small]
paths = "data/"
max_files = 1
max_added_lines = 2
max_file_bytes = 10

[rules.at-the-limit]
paths = "data/"
max_files = 2
max_added_lines = 3
max_file_bytes = 11

[rules.big]
paths = "big.txt"
max_file_bytes = 10

[rules.each]
paths = "*.sh"
command = 'printf "<%s>" "$@"; exit 3'

[rules.deleted-script]
command = "./gone.sh"

[rules.passes]
command = "true"

[rules.selects-nothing]
paths = "*.go"
command = "false"
"""


def test_each_kind_of_rule_finds_what_it_should_and_no_more(project):
    before = {"migrations/1.sql": "a", "migrations/2.sql": "b", "src/old.py": "print(1)\r\n"}
    before |= {"CHANGELOG.md": "", "big.txt": "x" * 30, "gone.sh": ""}
    project.write({**before, RULES: "\ufeff" + EVERY_KIND.replace("\n", "\r\n")})
    change = {"migrations/1.sql": "c", "migrations/2.sql": None, "migrations/3.sql": "d"}
    change |= {"src/old.py": "pprint(0)\r\nprint(1)\r\nprint(2)\r\nprint(2)\r\n", "src/__init__.py": ""}
    change |= {"src/new.py": "x = 1\n", "scripts/tool.py": "# SPDX\nprint(1)\n", "CHANGELOG.md": None}
    change |= {"data/a": "1\n2\n", "data/b": "x" * 11, "big.txt": "x" * 20}
    change |= {"-a $(b)'.sh": "", "gone.sh": None}
    findings = project.judge("rules", change)

    assert sorted((each.rule, each.path or "", each.line) for each in findings) == [
        ("changelog", "src/__init__.py", 1),
        ("deleted-script", "", None),
        ("each", "", None),
        ("frozen", "migrations/1.sql", 1),
        ("frozen", "migrations/2.sql", 1),
        ("header", "src/new.py", 1),
        ("no-print", "src/old.py", 3),
        ("no-print", "src/old.py", 4),
        ("small", "", None),
        ("small", "", None),
        ("small", "data/b", 1),
    ]
    assert len({each.id for each in findings}) == len(findings)
    assert all(each.fix for each in findings)
    named = {each.rule: each for each in findings}
    assert (named["each"].detail, "exits with 3" in named["each"].message) == ("<./-a $(b)'.sh>", True)
    worded = named["no-print"]
    assert (worded.message, worded.fix, worded.severity) == ("Use the logger.", "Call log().", "warning")


def test_nothing_is_lost_in_a_large_change(project):
    rules = """
    rules.word = { paths = "*.txt", forbid = "bad" }
    rules.all = { paths = "many/", command = 'echo $#; false' }
    """
    project.write({RULES: rules, ".boundline/config.toml": "max_file_mb = 1"})
    many = {f"many/{'n' * 240}/{number:0240}": "" for number in range(150)}
    findings = project.judge("rules", {"a.txt": "bad\n" * 500, "huge.txt": "x" * 1_000_001, **many})
    words = [each.message for each in findings if each.rule == "word"]
    assert (len(words), sum("480 in all" in each or "too large" in each for each in words)) == (22, 2)
    batches = [int(each.detail) for each in findings if each.rule == "all"]
    assert (len(batches), sum(batches)) == (2, 150)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("[rules.a]\nforbidd = 'x'", "unknown key 'rules.a.forbidd'. Did you mean 'forbid'?"),
        ("[rules.a]\nforbid = '('", "rules.a.forbid: it is not a regular expression"),
        ('[rules.a]\nforbid = "\\bx"', "rules.a.forbid: expected 'single quotes'"),
        ("[rules.a]\nmax_files = true", "rules.a.max_files: expected a whole number"),
        ("[rules.a]\nmax_files = 1\nseverity = ['error']", "rules.a.severity: expected 'blocker'"),
        ("[rules.a]\nprotect = true", "'rules.a.paths' is missing"),
        ("[rules.a]\npaths = 'a'", "rules.a: it asks for nothing"),
        ("[rules.a]\nalso = '*.{js,ts}'", "rules.a.also: expected one pattern for each"),
        ("[rules.a]\nalso = 'src\\app'", "rules.a.also: expected / between"),
        ("[rules.a]\nalso = '!tests/'", "rules.a.also: expected a pattern that selects"),
        ("[rules.taken]\nmax_files = 1", "rules.taken: .boundline/guardians/a.toml has"),
        ("[[rules]]\nforbid = 'x'", "'rules' is not a table"),
        ("[rules.a", "not valid TOML"),
        ("version = 2", "format version 2"),
        ("[guardians.has_evidence]\nkind = 'deterministic'", "the Rust program"),
    ],
)
def test_a_malformed_rule_names_its_file_and_key(text, told):
    with pytest.raises(BoundlineError) as refusal:
        read_rules({RULES: text, ".boundline/guardians/a.toml": "rules.taken.max_files = 1"})
    assert str(refusal.value).startswith(RULES)
    assert told in str(refusal.value)


def test_a_malformed_rule_is_refused_before_any_work(project):
    project.write({RULES: "rules.a.forbid = 1"})
    result = run(project, writes({"a": ""}), check=None)
    assert (error(result), "rules.a.forbid" in result.stdout) == ((2, "input_invalid"), True)
    assert not events(project, "attempt.started")


@pytest.mark.parametrize(
    ("rule", "told"),
    [
        ("forbid = '^(a|aa)+$'", "stopped after 0.1 s, at a.txt:1"),
        ("command = 'sleep 60'", "timed out after 0.1 s"),
    ],
)
def test_a_rule_that_runs_too_long_is_a_fault(project, rule, told):
    project.write(
        {RULES: f"[rules.slow]\n{rule}\ntimeout = 0.1\nseverity = 'warning'", "a.txt": "a" * 99 + "!"}
    )
    result = project.boundline("check", "--only", "--guardian=rules", "--json")
    assert (error(result), told in result.stdout) == ((4, "guardian_fault"), True)


def test_a_missing_command_pauses_the_run_until_it_is_installed(project):
    project.write({RULES: "rules.lint.command = '~/linter'"})
    result = run(project, writes({"a": ""}), check="true")
    assert (error(result), "The rule lint in" in result.stdout) == ((4, "guardian_fault"), True)
    (project.home / "linter").touch(0o755)
    assert ending(project.boundline("run", "--json")) == (0, "completed", "checked")


def test_a_later_step_may_meet_a_rule_and_straying_from_the_plan_only_warns(project):
    steps = [{"intent": "Code", "files": ["./src", "docs/**/*.md"]}, {"intent": "Log", "files": ["LOG"]}]
    (project.home / "plan.json").write_text(json.dumps({"steps": steps}))
    project.write({RULES: "rules.log = { paths = 'src/', also = 'LOG' }"})
    first = writes({"src/a/b": "", "docs/a.md": "", "srcs": ""})
    worker = project.worker(f"import os\nif os.path.exists('src'): open('LOG', 'w')\n{first}")
    project.boundline("init", "--check=true")
    project.boundline("goal", "Two steps")
    project.boundline("plan", worker, f"--from={project.home / 'plan.json'}")
    result = project.boundline("run", "--attempts=1", "--json")
    assert ending(result) == (0, "completed", "checked")
    strays = [each for each in result.json["findings"] if each["guardian"] == "scope"]
    assert [(each["path"], each["severity"]) for each in strays] == [("srcs", "warning")]
