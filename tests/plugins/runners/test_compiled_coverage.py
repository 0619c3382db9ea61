"""Which changed statements the tests of Go and Rust execute."""

import subprocess

import pytest
from support import snapshot
from watching import lines_in, marked, measure

from boundline_plugins.runners import cargo as cargo_runner
from boundline_plugins.runners import go as go_runner

pytestmark = pytest.mark.real_tools

GO = {
    "go.mod": "module x.test/calc\n\ngo 1.21\n",
    "sign/sign.go": """package sign

import "errors"

func Close() {
	flush() // unknown
}

func flush() {
	recover() // unknown
}

func Of(n int) (int, error) {
	if n > 100 {
		return 0, errors.New("too much")
	} else if n < 0 {
		return -1, nil // never
	}
	switch n {
	case 0:
		n = 0 // never
	default:
		n = 1
	}
	return n, nil
}
""",
    "sign/sign_plan9.go": "package sign\n\nfunc Other() int {\n\treturn 1 // unknown\n}\n",
    "unused/unused.go": "package unused\n\nfunc One() int {\n\treturn 1 // never\n}\n",
    "calc_test.go": """package calc

import ("testing"; "x.test/calc/sign")

func TestMain(m *testing.M) {
	m.Run()
	sign.Close()
}

func TestSign(t *testing.T) { sign.Of(2) }
""",
}


@pytest.fixture
def go(project):
    project.env["GOCACHE"] = subprocess.check_output(["go", "env", "GOCACHE"], text=True).strip()
    project.write(GO)
    return project


def measure_go(project, command, **options):
    paths = "sign/sign.go", "sign/sign_plan9.go", "unused/unused.go"
    return measure(go_runner.boundline_runners(), project, command, *paths, **options)


def test_go_counts_what_the_tests_of_any_package_run(go):
    before = snapshot(go.root)
    done, statements = measure_go(go, "go test ./...")
    assert done.returncode == 0
    assert lines_in("not-executed", statements) == marked("never", GO)
    assert lines_in("unmeasured", statements) == marked("unknown", GO)
    assert snapshot(go.root) == before


def test_go_leaves_a_projects_own_profile_alone_and_measures_in_another_run(go):
    command = "go test -coverprofile=own.out . ./sign"
    pending = [each for each in measure_go(go, command)[1] if each.pending]
    assert " 1\n" not in go.read("own.out")  # as without -coverpkg
    statements = measure_go(go, command, pending=pending)[1]
    assert lines_in("not-executed", statements) == marked("never", {"sign/sign.go": GO["sign/sign.go"]})


def test_go_is_unsure_of_a_program_that_the_tests_may_start(go):
    main = 'package main\n\nimport "x.test/calc/unused"\n\nfunc main() { unused.One() }\n'
    go.write({"cmd/main.go": main, "run_test.go": 'package calc\n\nimport _ "os/exec"\n'})
    assert ("unused/unused.go", 4) in lines_in("unmeasured", measure_go(go, "go test ./...")[1])


RUST = {
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    ".gitignore": "target/\nCargo.lock\n",
    "src/lib.rs": """pub fn sign(n: i32) -> Result<i32, String> {
    if n > 100 {
        return Err("too much".into());
    }
    let sign = match n {
        0 => 0, // never
        _ => 1,
    };
    Ok(sign)
}

/// ```
/// calc::documented(1);
/// ```
pub fn documented<T>(value: T) -> T {
    value
}

pub fn unused() -> i32 {
    1 // never
}

#[cfg(windows)]
pub fn other() -> i32 {
    1 // unknown
}

#[cfg(test)]
mod tests {
    #[test]
    fn sign() {
        assert_eq!(super::sign(2), Ok(1));
    }
}
""",
}


def test_rust_is_measured_in_a_private_checkout(project):
    project.write(RUST | {"src/lib.rs": ""})
    project.commit()
    project.write(RUST)
    result = project.boundline("check", "--check=cargo test", "--json")
    found = [(each["rule"], (each["path"], each["line"])) for each in result.json["findings"]]
    assert [place for rule, place in found if rule == "not-executed"] == marked("never", RUST)
    assert [place for rule, place in found if rule == "not-measured"] == marked("unknown", RUST)


def test_rust_without_llvms_tools_says_how_to_get_them(project):
    rustc = """#!/bin/sh
    case "$1" in --print=sysroot) ;; -vV) rustc -vV | grep -v LLVM ;; *) exec rustc "$@" ;; esac"""
    project.write(RUST | {"rustc": rustc})
    (project.root / "rustc").chmod(0o700)
    statements = measure(
        cargo_runner.boundline_runners(), project, "RUSTC=./rustc cargo test --lib", "src/lib.rs"
    )[1]
    assert {(each.pending, each.note) for each in statements} == {
        (False, "Rust's llvm-cov is missing (`rustup component add llvm-tools` installs it)")
    }
