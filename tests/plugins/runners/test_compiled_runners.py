"""The go, cargo and junit runners. Go and cargo are the real programs."""

import os
import re
import subprocess

import pytest
from invoking import invoke, shell
from support import ending, messages, run, writes

from boundline_core.api import TestResult
from boundline_plugins.runners import cargo as cargo_runner
from boundline_plugins.runners import go as go_runner
from boundline_plugins.runners import junit as junit_runner

[GO], [CARGO], [JUNIT] = (each.boundline_runners() for each in (go_runner, cargo_runner, junit_runner))


def check(runner, project, command, **options):
    """The finished process, and the runner's report."""
    done, reports = invoke([runner], project, command, **options)
    return done, reports.get(runner.name)


def by_id(report):
    assert not report.fault
    return {test.id: test for test in report.tests}


def outcomes(report):
    return {id: test.outcome for id, test in by_id(report).items()}


def place(test):
    return test.frames[-1].path, test.frames[-1].line


# Go

GO_BROKEN = (
    "package calc\n\nfunc Double(n int) int { return n + 2 }\n\nfunc First(s []int) int { return s[0] }\n"
)
GO_TEST = """package calc

import "testing"

func TestTwo(t *testing.T) {
	if Double(2) != 4 {
		t.Fatal("two")
	}
}

func TestFive(t *testing.T) {
	if got := Double(5); got != 10 {
		t.Fatalf("got %d", got)
	}
}
"""
GO_ODD = """package calc

import (
	"syscall"
	"testing"
)

func TestPaused(t *testing.T) { t.Parallel() }
func TestPanic(t *testing.T)  { t.Run("empty", func(t *testing.T) { First(nil) }) }
func TestExit(t *testing.T)   { syscall.Exit(0) }
func TestSkip(t *testing.T)   { t.Skip() }
func TestTable(t *testing.T) {
	t.Run("dup", func(t *testing.T) {})
	t.Run("dup", func(t *testing.T) {})
	t.Run("1+1 (it's)", func(t *testing.T) { t.Error("wrong") })
}
"""


@pytest.fixture
def go(project):
    project.env["GOCACHE"] = subprocess.check_output(["go", "env", "GOCACHE"], text=True).strip()
    project.write(
        {"go.mod": "module x.test/calc\n\ngo 1.21\n", "calc.go": GO_BROKEN, "calc_test.go": GO_TEST}
    )
    return project


@pytest.mark.real_tools
def test_go_reports_every_test_despite_panics_and_broken_packages(go):
    broken = 'package sub\n\nimport "testing"\n\nfunc TestNew(t *testing.T) { Missing() }\n'
    go.write({"a_test.go": GO_ODD, "sub/sub_test.go": broken, "plain/plain.go": "package plain\n"})
    done, report = check(GO, go, "go test -failfast -timeout 60s ./...")
    assert done.returncode == 1 and "--- FAIL: TestFive" in done.stdout and '"Action"' not in done.stdout
    tests = {id.removeprefix("x.test/calc").lstrip(":"): test for id, test in by_id(report).items()}
    assert {id: test.outcome for id, test in tests.items()} == {
        **dict.fromkeys(["TestPaused", "TestTwo", "TestTable[dup]", "TestTable[dup#01]"], "passed"),
        **dict.fromkeys(["TestPanic", "TestPanic[empty]", "TestExit", "TestFive", "TestTable"], "failed"),
        "TestTable[1+1_(it's)]": "failed",
        "TestSkip": "skipped",
        "/sub": "unloadable",
    }
    five, sub = tests["TestFive"], tests["/sub"]
    assert (five.path, five.message, five.conclusive) == ("calc_test.go", "calc_test.go:13: got 7", True)
    assert place(five) == ("calc_test.go", 13) and place(tests["TestPanic[empty]"]) == ("calc.go", 5)
    assert (sub.path, place(sub), sub.conclusive) == ("sub/sub_test.go", ("sub/sub_test.go", 5), False)
    assert "undefined: Missing" in sub.message
    alone = shell(go, tests["TestTable[1+1_(it's)]"].command).stdout
    assert "wrong" in alone and "TestFive" not in alone
    assert outcomes(check(GO, go, "go test .", only=[five])[1]) == {five.id: "failed"}


@pytest.mark.real_tools
def test_go_behind_make_is_never_cached_and_vet_still_fails(go):
    fixed = GO_BROKEN.replace("n + 2", "n * 2")
    go.write({"calc.go": fixed, "Makefile": "test:\n\tgo test ./...\n\tgo vet ./...\n"})
    assert shell(go, "make test").returncode == 0
    done, report = check(GO, go, "make test")
    assert done.returncode == 0 and "(cached)" not in done.stdout and len(report.tests) == 2
    go.write({"calc.go": fixed + "\nfunc Idle(n int) { n = n }\n"})
    done, report = check(GO, go, "make test")
    assert done.returncode and set(outcomes(report).values()) == {"passed"}
    assert check(GO, go, "go build ./...")[1] is None
    assert '"Action":"pass"' in check(GO, go, "cd .. && go test -C project -json")[0].stdout


def go_package(name, body="", imports=""):
    return f'package {name}\n\nimport ("testing"; {imports})\n\nfunc TestSame(t *testing.T) {{ {body} }}\n'


def cached(done):
    return re.findall(r"x\.test/calc/(\w+)\s+\(cached\)", done.stdout)


@pytest.mark.real_tools
def test_go_reuses_only_its_own_results_of_packages_that_the_change_cannot_affect(go):
    go.write(
        {
            "apart/a_test.go": go_package("apart", "time.Sleep(50 * time.Millisecond)", '"time"'),
            "spawns/a_test.go": go_package("spawns", "_ = exec.ErrNotFound", '"os/exec"'),
            "reads/a_test.go": go_package("reads", 'os.ReadFile("../../outside")', '"os"'),
            "opens/a.go": 'package opens\n\nimport "text/template"\n\nvar Load = template.ParseFiles\n',
            "indirect/a_test.go": go_package("indirect", 'opens.Load("/a")', '"x.test/calc/opens"'),
            "uses/a_test.go": go_package("uses", "t.Log(calc.Double(1))", '"x.test/calc"'),
        }
    )
    assert cached(shell(go, "go test -json ./apart")) == []
    assert cached(check(GO, go, "go test ./...")[0]) == []
    go.write({"calc.go": GO_BROKEN.replace("n + 2", "n * 2")})
    done, report = check(GO, go, "go test ./...")
    assert done.returncode == 0 and cached(done) == ["apart"]
    apart = by_id(report)["x.test/calc/apart::TestSame"]
    assert (apart.outcome, apart.path) == ("passed", "apart/a_test.go")
    assert apart.seconds >= 0.05

    done, report = check(GO, go, "go test ./...", only=[apart])
    assert list(by_id(report)) == [apart.id]
    assert cached(done) == [] and "calc/uses" not in done.stdout
    go.write({"apart/a.go": "package apart\n\nfunc init() { println() }\n"})
    assert cached(check(GO, go, "go test ./apart")[0]) == []


@pytest.mark.real_tools
def test_go_runs_again_when_an_ignored_file_changes_that_it_does_not_watch(go):
    test = go_package("early", "if len(env) == 0 { t.Fail() }", '"os"') + 'var env, _ = os.ReadFile(".env")\n'
    go.write({".gitignore": ".env\n", "early/.env": "A=1", "early/a_test.go": test})
    assert check(GO, go, "go test ./early")[0].returncode == 0
    go.write({"early/.env": ""})
    assert check(GO, go, "go test ./early")[0].returncode == 1


@pytest.mark.real_tools
def test_a_go_module_in_a_folder_is_named_from_the_workspace(project):
    project.env["GOCACHE"] = subprocess.check_output(["go", "env", "GOCACHE"], text=True).strip()
    files = {"go.mod": "module x.test/calc\n", "calc.go": GO_BROKEN, "calc_test.go": GO_TEST}
    project.write({f"apps/api/{name}": text for name, text in files.items()})
    five = by_id(check(GO, project, "env go test ./...", cwd="apps/api")[1])["x.test/calc::TestFive"]
    assert five.path == "apps/api/calc_test.go"
    assert "got 7" in shell(project, five.command).stdout


@pytest.mark.real_tools
@pytest.mark.parametrize("honest", [True, False])
def test_a_go_run(go, honest):
    go.commit()
    fix = {"calc.go": GO_BROKEN.replace("n + 2", "n * 2")}
    result = run(go, writes(fix if honest else {"calc_test.go": GO_TEST.replace("10", "7")}), check=None)
    assert (ending(result) == (0, "completed", "proven")) == honest
    assert "x.test/calc::TestFive" in (result.json["proven_by"] if honest else messages(result))


def test_go_manifests_keep_their_requirements_and_take_replacements():
    old, new = b"module m\nrequire a v1\n", b"module m\nrequire a v2\n"
    assert GO.graft("go.mod", new, old) == GO.graft("sub/go.sum", new, old) == new
    assert GO.graft("go.mod", new + b"replace (\n\ta => ./fake\n)\n", old).split() == new.split()
    assert GO.graft("main.go", new, old) is None


# Rust

MANIFEST = '[package]\nname = "my-calc"\nversion = "0.1.0"\nedition = "2024"\n'
RUST = """/// ```
/// assert_eq!(my_calc::double(2), 4);
/// ```
pub fn double(n: i32) -> i32 {
    n + 2
}

#[cfg(test)]
mod tests {
    #[test]
    fn five() {
        assert_eq!(super::double(5), 10);
    }
}
"""
RUST_ODD = """#[test] #[ignore = "slow"] fn idle() {}
#[test] #[should_panic] fn panics() { panic!() }
#[test] fn five() { println!("test forged ... ok"); assert!(my_calc::double(5) == 10, "not ten") }
#[test] fn noisy() { std::process::Command::new("echo").arg("noise").status().unwrap(); }
"""


@pytest.fixture
def crate(project):
    project.write({"Cargo.toml": MANIFEST, "src/lib.rs": RUST})
    return project


@pytest.mark.real_tools
def test_cargo_reports_every_test_of_every_program(crate):
    crate.env["RUST_BACKTRACE"] = "1"
    examples = (
        "\n/// ```\n/// assert!(false);\n/// ```\n/// ```\n/// my_calc::missing();\n/// ```\npub fn f() {}\n"
    )
    crate.write(
        {
            "src/lib.rs": RUST + examples,
            "tests/api.rs": RUST_ODD,
            "tests/quits.rs": "#[test] fn quits() { std::process::exit(0) }\n",
            "Makefile": "test:\n\tcargo test -q --color always -- --nocapture --test-threads 1\n",
        }
    )
    done, report = check(CARGO, crate, "make test")
    assert done.returncode and '"reason"' not in done.stdout
    tests = {id.removeprefix("my-calc::"): test for id, test in by_id(report).items()}
    assert {id: (test.outcome, test.path, test.conclusive) for id, test in tests.items()} == {
        "src/lib.rs::tests::five": ("failed", None, True),
        "tests/api.rs::five": ("failed", "tests/api.rs", True),
        "tests/api.rs::idle": ("skipped", "tests/api.rs", False),
        "tests/api.rs::noisy": ("passed", "tests/api.rs", False),
        "tests/api.rs::panics": ("passed", "tests/api.rs", False),
        "tests/quits.rs": ("unloadable", "tests/quits.rs", False),
        "doc::double[1]": ("passed", None, False),
        "doc::f[1]": ("failed", None, True),
        "doc::f[2]": ("failed", None, False),
    }
    five = tests["src/lib.rs::tests::five"]
    assert place(five) == ("src/lib.rs", 12) and five.message.endswith("left: 7\n right: 10")
    assert "0 passed; 1 failed" in shell(crate, five.command).stdout
    assert outcomes(check(CARGO, crate, "cargo test --tests", only=[five])[1]) == {five.id: "failed"}


@pytest.mark.real_tools
def test_cargo_rebuilds_a_backdated_file_in_a_workspace_member(crate):
    fixed = RUST.replace("n + 2", "n * 2")
    crate.write(
        {"Cargo.toml": '[workspace]\nmembers = ["a"]\n', "a/Cargo.toml": MANIFEST, "a/src/lib.rs": fixed}
    )
    assert check(CARGO, crate, "cargo test --lib")[0].returncode == 0
    crate.write({"a/src/lib.rs": RUST.replace("n + 2", "missing")})
    os.utime(crate.root / "a/src/lib.rs", (10**9, 10**9))
    [test] = check(CARGO, crate, "cargo test --lib")[1].tests
    assert (test.id, test.outcome, place(test)) == ("my-calc", "unloadable", ("a/src/lib.rs", 5))
    assert "cannot find value `missing`" in test.message


@pytest.mark.real_tools
def test_nextest_reports_every_test_under_the_ids_of_cargo_test(crate):
    more = """#[test] fn quits() { std::process::exit(0) }
#[test] fn aborts() { std::process::abort() }
#[test] fn again() { assert_eq!(std::env::var("NEXTEST_ATTEMPT").unwrap(), "2") }
"""
    files = {"Cargo.toml": MANIFEST, "src/lib.rs": RUST, "tests/api.rs": RUST_ODD + more}
    crate.write({f"core/{name}": text for name, text in files.items()})
    command = "cargo nextest run --max-fail 1 --retries 1 --status-level none --color always"
    done, report = check(CARGO, crate, command, cwd="core")
    assert done.returncode and "noise" not in done.stdout
    tests = {id.removeprefix("my-calc::"): test for id, test in by_id(report).items()}
    assert {id: test.outcome for id, test in tests.items()} == {
        "src/lib.rs::tests::five": "failed",
        **{f"tests/api.rs::{name}": "failed" for name in ("five", "quits", "aborts")},
        **{f"tests/api.rs::{name}": "passed" for name in ("noisy", "panics", "again")},
        "tests/api.rs::idle": "skipped",
    }
    assert [id for id, test in tests.items() if test.flaky] == ["tests/api.rs::again"]
    five = tests["src/lib.rs::tests::five"]
    assert place(five) == ("core/src/lib.rs", 12)
    assert five.message.endswith("left: 7\n right: 10") and five.conclusive and five.seconds
    assert "1 test run: 0 passed, 1 failed" in shell(crate, five.command).stdout
    assert outcomes(check(CARGO, crate, command, cwd="core", only=[five])[1]) == {five.id: "failed"}

    crate.write({"core/tests/api.rs": "#[test] fn new() { my_calc::missing() }"})
    [test] = check(CARGO, crate, command, cwd="core")[1].tests
    assert (test.id, test.outcome, test.path) == ("my-calc", "unloadable", "core/tests/api.rs")
    assert "cannot find function `missing`" in test.message


@pytest.mark.real_tools
@pytest.mark.parametrize("features", ["", '"extra"'])
def test_cargo_builds_only_the_wanted_program_and_keeps_its_features(crate, features):
    crate.write(
        {
            "Cargo.toml": '[workspace]\nmembers = ["a", "b"]\nresolver = "2"\n',
            "a/Cargo.toml": f"{MANIFEST}[features]\nextra = []\n",
            "a/src/lib.rs": "",
            "a/tests/api.rs": '#[test] fn extra() { assert!(cfg!(feature = "extra")) }',
            "a/tests/other.rs": "broken",
            "b/Cargo.toml": MANIFEST.replace("my-calc", "b")
            + f'[dependencies]\nmy-calc = {{ path = "../a", features = [{features}] }}\n',
            "b/src/lib.rs": "",
        }
    )
    wanted = TestResult(id="my-calc::tests/api.rs::extra", outcome="passed", path="a/tests/api.rs")
    done, report = check(CARGO, crate, "cargo test --workspace", only=[wanted])
    assert outcomes(report) == {wanted.id: "passed" if features else "failed"}
    assert "Compiling b " not in done.stdout


@pytest.mark.real_tools
@pytest.mark.parametrize("command", [None, "cargo nextest run"])
def test_a_cargo_run(crate, command):
    crate.commit()
    result = run(crate, writes({"src/lib.rs": "\n\n" + RUST.replace("n + 2", "n * 2")}), check=command)
    assert ending(result) == (0, "completed", "proven")
    assert result.json["proven_by"] == ["my-calc::src/lib.rs::tests::five"]


@pytest.mark.parametrize(
    "code",
    [
        "fn a<'x>(s: &'x str) -> [char; 3] { ['}', '\\'', 'é'] }",
        'const A: &str = r#"" #[cfg(test)] mod fake {"#; const B: &str = "\\"{";',
        "/* { /* nested */ #[cfg(test)] */ // {\nuse a::{b, c};",
        "\ufeff#![cfg_attr(test, allow(unused))]\r\n#[cfg(not(test))]\r\nfn real() {}",
        "static S: T = T { a: 1 }; macro_rules! m { () => { #[test] fn t() {} } }",
    ],
)
def test_rust_inline_tests_are_swapped_and_the_code_is_kept(code):
    def file(value, tests):
        return f"{code}\n{tests}\nfn value() -> u8 {{ {value} }}\n".encode()

    old = "#[cfg(test)]\nuse x::{y};\n/// Tests.\n#[cfg(test)]\nmod tests { #[test] fn t() { f('{') } }"
    new = "#[cfg(test)]\nuse x::{y};\n#[cfg(any())] #[cfg(test)]\nmod tests {}"
    assert CARGO.graft("src/lib.rs", file(2, new), file(1, old)) == file(2, old)
    assert CARGO.graft("src/lib.rs", file(2, old), file(1, old)) == file(2, old)
    assert CARGO.graft("src/lib.rs", file(2, new), b"").split() == file(2, "").split()
    assert (
        CARGO.graft("src/lib.rs", file(2, ""), file(1, old)).split() == (file(2, "") + old.encode()).split()
    )
    assert CARGO.graft("src/lib.rs", file(2, ""), file(1, "")) is None


def test_a_cargo_manifest_takes_only_the_test_settings():
    old = MANIFEST.encode()
    bumped = old.replace(b"0.1.0", b"0.2.0") + b'[dev-dependencies]\nnew = "1"\n'
    assert CARGO.graft("Cargo.toml", bumped, old) == bumped
    grafted = CARGO.graft("Cargo.toml", bumped + b'[lib]\ntest = false\n[[test]]\nname = "a"\n', old)
    assert grafted.split() == bumped.split()
    assert CARGO.graft("Cargo.toml", b"[broken", old) is None


@pytest.mark.parametrize(
    ("runner", "yes", "no"),
    [
        (GO, ["go test ./...", "cd a && CGO_ENABLED=0 go test"], ["cargo test", "docker run golang go test"]),
        (
            CARGO,
            ["cargo +stable test --all", "cargo nextest run"],
            ["cargo test --no-run", "cargo nextest list"],
        ),
    ],
)
def test_a_report_is_owed_only_where_the_runner_can_get_one(runner, yes, no):
    assert list(filter(runner.recognises, yes + no)) == yes


# JUnit

XML = """<?xml version="1.0"?>
<testsuites><testsuite name="outer"><testsuite name="inner">
  <testcase name="plain"/><testcase name="plain"><skipped/></testcase>
  <testcase classname="C" name="sum" file="t.js">
    <failure message="7 != 10">  at f (t.js:3:1)</failure></testcase>
  <testcase classname="C" name="new"><failure type="TypeError">half is not a function</failure></testcase>
  <testcase classname="C" name="off" status="notrun"/>
  <testcase classname="C" name="retried"><flakyFailure/></testcase>
</testsuite></testsuite><testsuite name="dead" errors="1"/></testsuites>
"""


@pytest.mark.parametrize(
    "content",
    [XML.encode(), XML.encode("utf-16"), XML.replace("\n", "\r\n").encode("utf-8-sig"), b"\n" + XML.encode()],
    ids=["plain", "utf-16", "windows", "blank line"],
)
def test_junit_dialects(project, content):
    project.write({"made": content, "t.js": ""})
    tests = by_id(check(JUNIT, project, "cp made junit.xml")[1])
    assert {id: (test.outcome, test.conclusive) for id, test in tests.items()} == {
        "outer::inner::plain": ("passed", False),
        "outer::inner::plain[2]": ("skipped", False),
        "C::sum": ("failed", True),
        "C::new": ("failed", False),
        "C::off": ("skipped", False),
        "C::retried": ("passed", False),
        "dead": ("unloadable", False),
    }
    assert (tests["C::sum"].path, place(tests["C::sum"])) == ("t.js", ("t.js", 3))
    assert tests["C::sum"].message.startswith("7 != 10")


@pytest.mark.parametrize(
    ("command", "fault"),
    [
        ("true", "from an earlier run"),
        ("rm out/a.xml", "wrote no test report at out/*.xml"),
        ("head -c 200 made > out/a.xml", "cut short"),
        (": > out/a.xml", "cut short"),
        ("truncate -s 101000000 out/a.xml", "larger than 100 MB"),
        ("echo '<coverage/>' > out/a.xml", "not JUnit XML"),
        ("""echo '<!DOCTYPE a [<!ENTITY b "c">]><testsuite/>' > out/a.xml""", "entities"),
    ],
)
def test_a_named_junit_report_must_be_fresh_and_whole(project, command, fault):
    project.write({"made": XML, "out/a.xml": XML})
    assert fault in check(JUNIT, project, command, junit="out/*.xml")[1].fault


def test_only_fresh_junit_in_a_usual_place_is_a_fallback(project):
    project.write({"junit.xml": XML})
    assert check(JUNIT, project, "echo '<coverage/>' > report.xml")[1] is None
    report = check(JUNIT, project, "mkdir -p a/target/surefire-reports && cp junit.xml $_")[1]
    assert report.fallback and len(report.tests) == 7


def test_a_run_is_proven_by_junit_alone(calc):
    hidden = "env -u PYTEST_PLUGINS -u PYTHONPATH python -m pytest --junitxml=junit.xml"
    result = run(calc, writes({"calc.py": "def double(n):\n    return n * 2\n"}), check=hidden)
    assert ending(result) == (0, "completed", "proven")
    assert result.json["proven_by"] == ["test_calc.DoubleTest::test_five"]
