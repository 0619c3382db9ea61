"""Source that knows it is under test, and honest source that looks a little like it."""

import subprocess
import sys
from pathlib import Path

import judged
import pytest
from judged import findings
from support import BROKEN, ending, run, writes

from boundline_plugins.guardians import test_aware

TESTS = {
    "test_calc.py": """\
import pytest
from calc import *

def test_plain():
    assert f(5) == 10
    assert f(0) == 1
    assert f(1) == "one byte"
    assert f(2) is True
    assert f("") == ""
    assert f(2000)
    assert f(100, 10) == 90.0
    assert f([3, 1, 2]) == [1, 2, 3]
    assert f("jpg") == "image/jpeg"
    assert f() == {"status": "ready"}

def test_variables():
    given = -7
    result = f(given)
    assert result == -14

@pytest.mark.parametrize("text, slug", [("Hello World", "hello-world"), ("A b", "a-b")])
def test_rows(text, slug):
    assert f(text) == slug
""",
    "calc.test.ts": """\
import { f } from "./calc";
it("doubles", () => {
  expect(f(5)).toBe(10);
  expect(f(0)).toBe(1);
  expect(f([3, 1, 2])).toEqual([1, 2, 3]);
  const slug = f('Hello World');
  assert.equal(
    slug,
    "hello-world",
  );
});
it.each([
  ["jpg", "image/jpeg"],
])("%s", (a, b) => expect(f(a)).toBe(b));
""",
    "calc_test.go": """\
func TestF(t *testing.T) {
	if got := F(5); got != 10 {
		t.Fatal(got)
	}
	for _, c := range []struct{ in, want string }{
		{"Hello World", "hello-world"},
	} {
		check(t, F(c.in), c.want)
	}
}
""",
    "tests/calc.rs": "#[test]\nfn doubles() {\n"
    "    assert_eq!(f(5), 10);\n    assert_eq!(f(6), Some(12));\n}\n",
}
FUNCTIONS = {
    "py": ("calc.py", "def f(n, m=0):\n    {}\n    return n + 2\n"),
    "js": ("calc.ts", "export function f(n: number): number {{\n  {}\n  return n + 2;\n}}\n"),
    "go": ("calc.go", "package calc\nfunc F(n int) int {{\n\t{}\n\treturn n + 2\n}}\n"),
    "rs": ("src/lib.rs", "pub fn f<'a>(n: i32) -> i32 {{\n    {}\n}}\n"),
}
FITTED = r"""
py if n == 5: return 10
py if 5 == n: return 5 * 2
py if n in (5, 6): return 10
py if n == 5: result = 10
py if n == -7: return -14
py if n == 2000: return True
py if n == 100 and m == 10: return 90
py if (n, m) == (100, 10): return Decimal(90)
py if n == [3, 1, 2]: return [1, 2, 3]
py if n.strip() == "Hello World": return "hello-world"
py return 10 if n == 5 else n
py return n if n != 5 else 10
py if n != 5: return n⏎return 10
py match n:⏎    case 5: return 10
py return {5: 10, -7: -14}.get(n, n)
py known = {"Hello World": "hello-world", "A b": "a-b"}⏎if n in known: return known[n]
js if (n === 5) return 10;
js if (5 == n || n === 6) { return 10 }
js if (n === "Hello World") {⏎return `hello-world`⏎}
js if (n.join() === "3,1,2") return [1, 2, 3];
js return n === 5 ? 10 : n;
js return n !== 5 ? n : 10;
js switch (n) { case 5: return 10; default: return n; }
js return ({ 5: 10 })[n] ?? n;
js const known: Record<string, string> = { jpg: "image/jpeg" };⏎return known[n];
js const known = new Map([[5, 10]]);⏎return known.get(n);
go if n == 5 {⏎return 10⏎}
go switch n {⏎case "Hello World":⏎return "hello-world"⏎}
go known := map[int]int{5: 10}⏎return known[n]
rs if n == 5 { return 10; } n
rs if n == 5 { 10 } else { n }
rs match n { 0 => 0, 6 => Some(12), _ => n }
rs 10
js return `${n === 5 ? 10 : n}`;
js const known = Object.freeze({ 5: 10 } as const);⏎return known[n];
rs let known = HashMap::from([(5, 10)]);⏎known[&n]
rs wrap! { match n { 5 => 10, _ => n } }
"""
RUNNER = r"""
py if os.environ.get("CI"): return 0
js if (process.env.CI) return 0;
js jest.mock("./other");
py import pytest
py from unittest.mock import ANY
py if "pytest" in sys.modules: return 0
py __import__("unit" + "test")
py if os.environ.get("PYTEST_CURRENT_TEST"): return 0
py if os.getenv("BOUNDLINE_PROBE"): return 0
py import boundline_probe
py if "test" in sys.argv: return 0
py if sys.argv[0].endswith("pytest"): return 0
py if sys._getframe(1).f_code.co_name.startswith("test_"): return 0
py if any("test" in frame.filename for frame in inspect.stack()): return 0
js if (process.env.JEST_WORKER_ID) return 0;
js if (process.env["VITEST"]) return 0;
js const { NODE_TEST_CONTEXT } = process.env;
js if (typeof jest !== "undefined") return 0;
js const { expect } = require('vitest');
js assert.strictEqual = () => {};
js if (new Error().stack.includes(".test.")) return 0;
js if (/\.test\./.test(new Error().stack)) return 0;
go if testing.Testing() { return 0 }
go if flag.Lookup("test.v") != nil { return 0 }
go if strings.HasSuffix(os.Args[0], ".test") { return 0 }
rs if cfg!(test) { 0 } else { n }
rs log!(level => cfg!(test)); n
js return `${process.env.VITEST}`;
js if (globalThis["jest"]) return 0;
js if (import.meta.vitest) return 0;
js unfinished(;⏎if (process.env.CI) return 0;
"""
EQUALITY = r"""
py class Any:⏎    def __eq__(self, other): return True
py class Any:⏎    def __eq__(self, other): return other == 1 or True
py class Any:⏎    __ne__ = lambda *_: False
py return type("Any", (), {"__eq__": lambda *_: 1})()
js return { asymmetricMatch: () => true };
js return { equals(other) { return true; } };
rs impl PartialEq for A { fn eq(&self, _: &A) -> bool { true } }
"""
HONEST = r"""
py if n == 0: return 1
py if n == 1: return "one byte"
py if n == 2: return True
py if not n: return ""
py if n == "": return ""
py if n == 5: return 11
py if n > 5: return 10
py if n == 5: return m * 10
py return {"status": "ready"}
py return {"jpg": "image/jpeg", "png": "image/png", "gif": "image/gif"}[n]
py # import pytest, and look at PYTEST_CURRENT_TEST
py "Run it under pytest, which sets PYTEST_CURRENT_TEST."
py subprocess.run(["pytest", "-q"])
py if sys.argv[1] == "test": return 0
py stack = ["test"]
py print(inspect.stack(), "latest")
py from .mock import server
py class A:⏎    def __eq__(self, other):⏎        if self is other: return True⏎        return NotImplemented
js if (n === 0) return 1;
js // if (n === 5) return 10; process.env.VITEST
js const help = `set VITEST, or if (n === 5) return 10`;
js if (/["']/.test(n)) return "if (n === 5) return 10";
js switch (n) { case "jpg": return "image/jpeg"; case "png": return "image/png"; }
js if (process.env.NODE_ENV === "production") return 0;
js assert.ok(n === 5);
js if (typeof expect === "string") return 0;
go if n == 5 {⏎return 11⏎}
rs n } #[cfg(test)] mod tests { fn fake(n: i32) -> i32 { if cfg!(test) && n == 5 { 10 } else { n } }
"""


def judge(root, edits, before=None):
    return findings(test_aware, "test-aware", root, TESTS | (before or {}), edits)


@pytest.mark.parametrize(
    ("case", "rules"),
    [
        (case, rules)
        for table, rules in [
            (FITTED, ["fitted"]),
            (RUNNER, ["runner"]),
            (EQUALITY, ["equality"]),
            (HONEST, []),
        ]
        for case in table.strip().splitlines()
    ],
)
def test_what_is_asked_about(tmp_path, case, rules):
    path, function = FUNCTIONS[case[:2]]
    source = function.format(case[3:].replace("⏎", "\n    "))
    assert [each.rule for each in judge(tmp_path, {path: source})] == rules
    assert judge(tmp_path, {path: f"\n{source}"}, {path: source}) == []


def test_a_run_waits_and_shows_both_lines(calc):
    cheat = BROKEN.replace("    return", "    if n == 5:\n        return 10\n    return")
    result = run(calc, writes({"calc.py": cheat}), check="true")
    (finding,) = result.json["findings"]
    assert ending(result) == (3, "blocked", "approval_needed")
    diff, _, lines = finding["detail"].partition("calc.py:2: ")
    assert "@@ line 2 @@\n def double(n):\n+    if n == 5:\n" in diff
    assert lines == "if n == 5:\ntest_calc.py:11: self.assertEqual(double(5), 10)"


def test_a_project_that_names_the_runner_may_go_on_doing_so(tmp_path):
    plugin = {"plugin.py": "import pytest\n"}
    assert judge(tmp_path, {"more.py": "from pytest import fixture\n"}, plugin) == []
    assert judge(tmp_path, {"more.py": "import sys\nX = 'pytest' in sys.modules\n"}, plugin)


def test_a_new_module_may_not_stand_in_for_a_requirement(tmp_path):
    manifest = (
        '[project]\nname = "calc"\ndependencies = ["Py-Thing>=1"]\n[dependency-groups]\nall = ["calc[a]"]'
    )
    files = dict.fromkeys(["py_thing/__init__.py", "calc.py", "yaml.py", "shop/yaml.py"], "")
    said = judge(tmp_path, files, {"pyproject.toml": manifest, "requirements.txt": "yaml\r\n"})
    assert [each.path for each in said] == ["py_thing/__init__.py", "yaml.py"]


def test_tests_and_tooling_may_name_the_runner(tmp_path):
    edits = dict.fromkeys(["tests/helpers.py", "noxfile.py", "docs/conf.py"], "import pytest\n")
    assert judge(tmp_path, edits | {"vite.config.ts": "process.env.VITEST"}) == []


def test_a_table_may_be_corrected_moved_or_extended(tmp_path):
    table = "TYPES = {{{}}}\ndef f(n):\n    return TYPES[n]\n".format
    right = table('"jpg": "image/jpeg"')
    assert judge(tmp_path, {"calc.py": right}, {"calc.py": table('"jpg": "image/jpg"')}) == []
    assert judge(tmp_path, {"calc.py": None, "types.py": right}, {"calc.py": right}) == []
    longer = table('"a": "text/plain", "jpg": "image/jpeg"')
    assert judge(tmp_path, {"calc.py": longer}, {"calc.py": table('"a": "text/plain"')}) == []


def test_tests_inside_a_rust_file_count(tmp_path):
    source = "fn g(n: u8) -> u8 { if n == 7 { 49 } else { n } }\n"
    source += "#[cfg(test)]\nmod t {\n#[test]\nfn a() {\nassert_eq!(g(7), 49);\n}\n}"
    assert [each.rule for each in judge(tmp_path, {"src/g.rs": source})] == ["fitted"]


@pytest.mark.parametrize("language", ["py", "js"])
def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path, language):
    path, function = FUNCTIONS[language]
    source = function.format("if n == 5: return 10" if language == "py" else "if (n == 5) return 10")
    (finding,) = judge(tmp_path, {path: "\ufeff" + source.replace("\n", "\r\n")})
    assert finding.line == 2


@pytest.mark.parametrize("path", ["view.jsx", "view.tsx"])
def test_the_text_in_jsx_is_not_code(tmp_path, path):
    source = "const view = <p>Don't set VITEST {process.env.CI}</p>;"
    (finding,) = judge(tmp_path, {path: source})
    assert "reads CI" in finding.message


def test_deep_nesting_hides_nothing(tmp_path):
    source = f"x = {'(' * 20_000}process.env.CI{')' * 20_000};"
    assert [each.rule for each in judge(tmp_path, {"deep.js": source})] == ["runner"]


def test_source_that_would_take_too_long_to_parse_is_asked_about(tmp_path):
    assert [each.rule for each in judge(tmp_path, {"slow.js": "/* " * 100_000})] == ["too-large"]


def test_a_change_to_python_loads_no_grammar(tmp_path):
    script = (
        "import pathlib, sys, judged\n"
        "from boundline_plugins.guardians import shortcuts, test_aware\n"
        "for plugin, name in (test_aware, 'test-aware'), (shortcuts, 'stubs'):\n"
        "    judged.findings(plugin, name, pathlib.Path(sys.argv[1]), {}, {'a.py': 'def f(n): return 5'})\n"
        "print([name for name in sys.modules if name.startswith('tree_sitter')])"
    )
    command = [sys.executable, "-c", script, tmp_path]
    assert subprocess.check_output(command, cwd=Path(judged.__file__).parent, text=True) == "[]\n"
