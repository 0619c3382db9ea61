"""Stand-ins for new names and parameters: a new test compiles against them, and fails only by behaviour."""

import json
import subprocess

import pytest
from invoking import invoke, shell
from support import ending, run, writes

from boundline_plugins.runners import cargo, go, javascript

[GO], [CARGO], [JS, *_] = (each.boundline_runners() for each in (go, cargo, javascript))
real_tools = pytest.mark.real_tools


def proving(runner, project, command, old, new):
    """The names of the tests that pass on the new source, and conclusively fail on the stand-ins."""
    project.write(new)
    done, reports = invoke([runner], project, command)
    assert done.returncode == 0
    tests = reports[runner.name].tests
    for path, text in old.items():
        project.write({path: runner.stub(path, text and text.encode(), new[path].encode())})
    results = invoke([runner], project, command, only=tests)[1][runner.name].tests
    assert {test.id for test in results} == {test.id for test in tests}
    return {test.id.rpartition("::")[2] for test in results if test.conclusive}


GO_OLD = {
    "shop.go": """package shop

type Kind int

const (
	Food Kind = iota
)

type Cart struct{ items map[string]int }

func (c *Cart) Add(name string) { c.items[name]++ }

func Price(n int) int { return n * 2 }

func Label(name string) string { return name }

func half(n int) int { return n / 2 }
""",
    "user.go": 'package shop\n\nfunc Bill() (int, string) { return Price(1), Label("a") }\n',
    "set.go": None,
}
GO_NEW = {
    "go.mod": "module x.test/shop\n\ngo 1.21\n",
    "shop.go": """package shop

import (
	"io"
	"strings"
)

type Kind int

const (
	Food Kind = iota
	Drink
)

type Cart struct {
	items map[string]int
	Owner io.Reader
}

func NewCart() (*Cart, error) { return &Cart{items: map[string]int{}}, nil }

func (c *Cart) Add(name string) { c.items[name]++ }

func (c *Cart) Size() (n, kinds int) { return 1, len(c.items) }

func Price(n, tax int) int { return n*2 + tax }

func Label(loud bool, name string) string {
	if loud {
		return strings.ToUpper(name)
	}
	return name
}

func halve(n int) int { return n / 2 }
""",
    "user.go": 'package shop\n\nfunc Bill() (int, string) { return Price(1, 0), Label(false, "a") }\n',
    "set.go": """package shop

type Set[T comparable] []T

func (s Set[T]) First() T { return s[0] }

func (s Set[T]) Copy() Set[T] { return s }
""",
    "shop_test.go": """package shop

import "testing"

func want(t *testing.T, ok bool) { if !ok { t.Fatal("wrong") } }

func TestMethod(t *testing.T) { n, _ := (&Cart{Owner: nil}).Size(); want(t, n == 1) }
func TestType(t *testing.T) { want(t, Set[int]{3}.First() == 3) }
func TestItem(t *testing.T) { want(t, Set[int]{3}.Copy()[0] == 3) }
func TestOnlyIndexes(t *testing.T) { _ = Set[int]{3}.Copy()[0] }
func TestLastParameter(t *testing.T) { want(t, Price(1, 1) == 3) }
func TestFirstParameter(t *testing.T) { want(t, Label(true, "a") == "A") }
func TestIgnoredParameter(t *testing.T) { want(t, Price(1, 0) == 2) }
func TestConstant(t *testing.T) { want(t, Drink == 1) }
func TestRenamed(t *testing.T) { want(t, halve(4) == 2) }
func TestOnlyExists(t *testing.T) { c, err := NewCart(); want(t, c != nil && err == nil) }
func TestOnlyCalls(t *testing.T) { c, _ := NewCart(); t.Log(c); c.Add("a") }
""",
}


@pytest.fixture
def module(project):
    project.env["GOCACHE"] = subprocess.check_output(["go", "env", "GOCACHE"], text=True).strip()
    return project


@real_tools
def test_in_go_only_a_test_of_new_behaviour_fails_on_the_stand_ins(module):
    assert proving(GO, module, "go test .", GO_OLD, GO_NEW) == {
        *("TestMethod", "TestType", "TestItem", "TestLastParameter", "TestFirstParameter")
    }


@real_tools
def test_a_fix_is_proven_though_the_stand_ins_of_moved_code_do_not_compile(module):
    half, fixed = "func half(n int) int { return n / 2 }\n", "package shop\n\nfunc One() int { return 1 }\n"
    test = 'package shop\n\nimport "testing"\n\nfunc TestHalf(t *testing.T) { half(2) }\n'
    module.write({"go.mod": GO_NEW["go.mod"], "a.go": fixed.replace("1", "2") + half, "a_test.go": test})
    module.commit()
    test += "func TestOne(t *testing.T) { if One() != 1 { t.Fail() } }\n"
    work = writes({"a.go": fixed, "b.go": f"package shop\n\n{half}", "a_test.go": test})
    assert ending(run(module, work, check="go test .")) == (0, "completed", "proven")


RUST_OLD = {
    "src/lib.rs": """#![deny(warnings)]
pub enum Kind { Food }

pub struct Cart { items: Vec<u8> }

impl Cart {
    pub fn new() -> Self { Cart { items: vec![7] } }
    pub fn first(&self) -> u8 { self.items[0] }
}

pub trait Named { fn id(&self) -> u8; }
impl Named for Cart { fn id(&self) -> u8 { 1 } }

pub fn rate(kind: Kind) -> u8 { match kind { Kind::Food => 1 } }
pub fn price(n: u8) -> u8 { n * 2 }
pub fn bill() -> u8 { price(1) }
pub fn half(n: u8) -> u8 { n / 2 }
""",
    "src/tag.rs": None,
}
RUST_NEW = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
    "src/lib.rs": """#![deny(warnings)]
mod tag;
pub use tag::{opened, Tag};

#[derive(Debug, PartialEq)]
pub enum Kind { Food, Drink }

pub struct Cart { items: Vec<u8>, pub owner: String }

impl Cart {
    pub fn new() -> Self { let owner = String::new(); Cart { items: vec![7], owner } }
    pub fn full() -> Self { Self::new() }
    pub fn first(&self) -> u8 { self.items[0] }
    pub fn owned(mut self, owner: &str) -> Self { self.owner = owner.into(); self }
    pub fn each(&self) -> impl Iterator<Item = &u8> { self.items.iter() }
}

pub trait Named { fn id(&self) -> u8; fn name(&self) -> &str; }
impl Named for Cart { fn id(&self) -> u8 { 1 } fn name(&self) -> &str { "cart" } }

pub fn rate(kind: Kind) -> u8 { match kind { Kind::Food => 1, Kind::Drink => 2 } }
pub fn price(n: u8, tax: u8) -> u8 { n * 2 + tax }
pub fn bill() -> u8 { price(1, 0) }
pub fn halve(n: u8) -> u8 { n / 2 }
""",
    "src/tag.rs": """use std::{fmt, time::Instant};

pub struct Tag(u8, Option<String>);

impl Tag {
    pub const fn size(&self) -> u8 { self.0 }
    pub fn parse(text: &str) -> Result<Tag, ()> { Ok(Tag(text.len() as u8, None)) }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result { write!(f, "{:?}", self.1) }
}

pub fn opened() -> Instant { Instant::now() }
""",
    "tests/shop.rs": """use shop::*;

#[test] fn new_type() { assert_eq!(Tag::parse("ab").unwrap().size(), 2); }
#[test] fn new_impl() { assert_eq!(Tag::parse("").unwrap().to_string(), "None"); }
#[test] fn new_field() { assert_eq!(Cart::new().owned("a").owner, "a"); }
#[test] fn iterator() { assert_eq!(Cart::new().each().count(), 1); }
#[test] fn trait_method() { assert_eq!(Cart::new().name(), "cart"); }
#[test] fn parameter() { assert_eq!(price(1, 1), 3); }
#[test] fn ignored_parameter() { assert_eq!(price(1, 0), 2); }
#[test] fn renamed() { assert_eq!(halve(4), 2); }
#[test] fn only_exists() { assert_eq!(Kind::Drink, Kind::Drink); Tag::parse("").unwrap(); }
#[test] fn only_calls() { Cart::full().first(); }
#[test] fn only_calls_with_a_variant() { rate(Kind::Drink); }
#[test] fn only_calls_without_an_empty_value() { opened(); }
""",
}


@real_tools
def test_in_rust_only_a_test_of_new_behaviour_fails_on_the_stand_ins(project):
    assert proving(CARGO, project, "cargo test --test shop", RUST_OLD, RUST_NEW) == {
        *("new_type", "new_impl", "new_field", "iterator", "trait_method", "parameter")
    }


@real_tools
def test_a_new_rust_function_with_an_inline_test_is_proven(project):
    old = "pub fn one() -> u8 { 1 }\n#[cfg(test)]\nmod tests {\n    #[test] fn one() { super::one(); }\n}\n"
    project.write(
        {"Cargo.toml": RUST_NEW["Cargo.toml"], ".gitignore": "target/\nCargo.lock\n", "src/lib.rs": old}
    )
    project.commit()
    new = (
        "pub fn two() -> u8 { 2 }\n" + old[:-2] + "    #[test] fn two() { assert_eq!(super::two(), 2); }\n}\n"
    )
    assert ending(run(project, writes({"src/lib.rs": new}), check="cargo test")) == (0, "completed", "proven")


@real_tools
def test_in_javascript_old_code_ignores_a_new_parameter_and_has_new_methods(project):
    old = "class A extends Array {}\nconst f = (a) => a;\nfunction g(a) { return a; }\n"
    old += "const h = () => { return g(1); };\n"
    new = "class A extends Array { b() { return 1; } at() {} }\nconst f = (a, b) => b;\n"
    new += "function g(z, a) { return z; }\nconst h = () => { return g(0, 1); };\n"
    script = "console.log(JSON.stringify([new A().b(), A.of(5).at(0), f(1, 2), g(1, 2), h()]));"
    project.write({"a.js": JS.stub("a.js", old.encode(), new.encode()).decode() + script})
    assert json.loads(shell(project, "node a.js").stdout) == [{}, 5, 1, 2, 1]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("function f(a: A) {}", "function f(a: A, b?: B) {}", "function f(a: A, ..._boundline: any[]) {}"),
        ("const f = (a: A) => a", "const f = (b: B, a: A) => b", "const f = (_boundline0: any, a: A) => a"),
        ("interface O { a: A }", "interface O { a: A; b: B }", "interface O { b?: any; a: A }"),
        ("type O = { a: A }", "type O = { a: A; b: B }", "type O = { b?: any; a: A }"),
        ("", "export interface O<T> { a: T }", "\n;\nexport type O<_0 = any> = any;\n"),
    ],
)
def test_in_typescript_old_types_accept_what_a_new_test_passes(old, new, expected):
    assert JS.stub("a.ts", old.encode(), new.encode()).decode() == expected


@pytest.mark.parametrize(
    ("runner", "path", "old", "new"),
    [
        (
            GO,
            "a.go",
            'package a\nimport "path"\nfunc f() { path.Join(b) }',
            'package a\nimport "path"\nfunc f() { path.Join(a, b) }',
        ),
        (GO, "a.go", "package a\nfunc f() { g(a) }", "package a\nfunc f() { g(a, b) }"),
        (GO, "a.go", "package a\nfunc f() {}", "package a\nfunc f() {}\nfunc init() { f() }"),
        (CARGO, "a.rs", "impl Iterator for A {}", "impl Iterator for A { fn count(self) -> usize { 1 } }"),
        (CARGO, "a.rs", "fn f() {}", "use std::fmt;\nfn f() { g() }\n#[cfg(test)]\nmod tests { fn t() {} }"),
        (JS, "a.js", "function f() { g(b); }", "function f() { g(a, b); }"),
    ],
)
def test_stand_ins_bring_in_nothing_of_a_fix(runner, path, old, new):
    assert runner.stub(path, old.encode(), new.encode()) == old.encode()
