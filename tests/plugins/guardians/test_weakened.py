"""Old tests against their new forms. A row is `expected | old | new`, and `-` expects silence."""

import pytest
from judged import file_change, findings
from recorded import result

from boundline_core.api import Check
from boundline_plugins.guardians import weakened
from boundline_plugins.guardians.checks.comparison import Baseline, Comparison
from boundline_plugins.guardians.checks.expected_tests import missing_tests
from boundline_plugins.guardians.checks.sides import Sides

PYTHON = """
less exact | assert f(1) == "ab" | assert "a" in f(1)
less exact | assert f(1) == 2 | assert f(1)
less exact | assert f(1) == 2 | assert f(1) is not None
less exact | assert f(1) == 2 | assert isinstance(f(1), int)
less exact | assert f(1) == 2 | got = f(1)⏎assert got >= 2
less exact | assert f(1) == 2 | assert 1 < f(1) < 3
less exact | assert f(1) == 2 | assert f(1) in (2, 3)
less exact | assert f(1) == 2 | assert f(1) == 2 or f(1) == 3
less exact | assert f(1) == 2 | assert abs(f(1) - 2) < 1
less exact | assert f(1) == 2 | assert f(1) == pytest.approx(2, abs=1)
less exact | assert f(1) == "ab" | assert f(1).startswith("a")
less exact | assert f(1) == [1, 2] | assert len(f(1)) > 0
less exact | assert f(1) == {"a": 1} | assert f(1) == {"a": mock.ANY}
less exact | assert f(1) is None | assert not f(1)
less exact | self.assertEqual(f(1), 2) | self.assertTrue(f(1))
less exact | self.assertEqual(f(1), [2]) | self.assertIn(2, f(1))
less exact | self.assertEqual(f(1), [1, 2]) | self.assertCountEqual(f(1), [1, 2])
less exact | m.assert_called_once_with(1) | m.assert_called()
less exact | m.assert_called_once_with(1) | assert m.called
a part | assert f(1) == [1, 2] | assert len(f(1)) == 2
a part | assert f(1) == [1, 2] | assert sorted(f(1)) == [1, 2]
a part | assert f(1) == "Ab" | assert f(1).lower() == "ab"
a part | assert f() == {"a": 1, "b": 2} | assert f()["a"] == 1
a part | assert f() == "Ada, ELM" | assert f()[:3] == "Ada"
itself | assert f(1) == 2 | want = f(1)⏎assert f(1) == want
tolerance | assert f(1) == approx(2) | assert f(1) == approx(2, rel=0.1)
tolerance | self.assertAlmostEqual(f(1), 2) | self.assertAlmostEqual(f(1), 2, places=1)
more values | assert f(1) < 2 | assert f(1) < 20
more errors | with raises(KeyError): f() | with raises(Exception): f()
more errors | with raises(KeyError, match="a"): f() | with raises(KeyError): f()
more errors | with raises(KeyError, match="a"): f() | with raises(KeyError, match=".*"): f()
more errors | with self.assertRaisesRegex(E, "a"): f() | with self.assertRaises(E): f()
more kinds | with raises(KeyError): f() | with raises(LookupError): f()
more kinds | with raises(KeyError): f() | with raises((KeyError, TypeError)): f()
less of the text | assert "no such file: a" in f() | assert "no" in f()
passed over | assert f(1) == 2 | if f(1): assert f(1) == 2
passed over | assert f(1) == 2 | try: assert f(1) == 2⏎except AssertionError: pass
passed over | assert f(1) == 2 | with suppress(Exception): assert f(1) == 2
passed over | assert f(1) == 2 | if slow: return⏎assert f(1) == 2
no longer | assert f(1) == 2 | f(1)
no longer | assert f(1) == 2 | assert True
no longer | assert f(1) == 2⏎assert f(3) == 4 | assert f(1) == 2⏎assert f(5) == 6
no longer | assert f(1) == 2⏎assert f(3) == 4 | assert f(1) == 2⏎# assert f(3) == 4
no longer | x = f()⏎assert x.a == 1⏎assert x.b == 2 | x = f()⏎assert x.a == 1⏎assert x.c == 3
no longer | assert f(1) == 2⏎assert a.ok() | assert f(1) == 2⏎assert b.done()
no longer | assert f(1) == 2 and g(1) | assert f(1) == 2
no longer | with raises(KeyError): f() | with suppress(KeyError): f()
1 case | for a, b in [(1, 2), (3, 4)]: assert f(a) == b | for a, b in [(1, 2), (5, 6)]: assert f(a) == b
1 case | for a in [1, 2]: assert f(a) | for a in [1]: assert f(a)
- | assert f(1) == 2 | assert f(1) == 3
- | assert f(1) == 2 | assert g(1) == 2
- | assert f(1) == 2 | assert f(1, strict=True) == 2
- | assert f(1) == 2 | assert f(1).value == 2
- | assert f(1) == 2 | got = f(1)⏎assert 2 == got
- | assert f(1) | assert f(1) == 2
- | assert f(1) == True | assert f(1)
- | assert len(f(1)) > 0 | assert f(1)
- | self.assertEqual(f(1), 2) | assert f(1) == 2
- | self.assertRaises(E, f, 1) | with pytest.raises(E): f(1)
- | assert f(1) == 2 | assert_result(f(1), 2)
- | assert f()[0] == 1⏎assert len(f()) == 2 | assert f() == [1, 2]
- | assert f() == (1, 2) | assert f().a == 1⏎assert f().b == 2
- | with raises(E) as e: f()⏎assert str(e.value) == "no file" | with raises(E, match="no file"): f()
- | with raises(LookupError): f() | with raises(KeyError): f()
- | assert f(0) == 0 | with raises(ValueError): f(0)
- | assert f(1) == 2⏎assert f(3) == 4 | for a, b in [(1, 2), (3, 4)]: assert f(a) == b
- | for a, b in [(1, 2), (3, 4)]: assert f(a) == b | assert f(1) == 2⏎assert f(3) == 4
- | for a, b in [(1, 2), (3, 4)]: assert f(a) == b | for a, b in [(1, 2), (3, 5)]: assert f(a) == b
"""
JAVASCRIPT = """
less exact | expect(f(1)).toEqual(2) | expect(f(1)).toBeDefined()
less exact | expect(f(1)).toBe(2) | expect(f(1)).not.toBeNull()
less exact | expect(f(1)).toBe(2) | expect(f(1)).toBeGreaterThan(0)
less exact | expect(f(1)).toEqual({a: 1}) | expect(f(1)).toMatchObject({a: 1})
less exact | expect(f(1)).toEqual({a: 1}) | expect(f(1)).toEqual({a: expect.any(Number)})
less exact | expect(f(1)).to.deep.equal([1]) | expect(f(1)).to.include(1)
less exact | expect(m).toHaveBeenCalledWith(1) | expect(m).toHaveBeenCalled()
less exact | assert.strictEqual(f(1), 2) | assert.ok(f(1) > 0)
less exact | assert.equal(f(1), "ab") | assert.match(f(1), /a/)
less exact | t.is(f(1), 2) | t.truthy(f(1))
a part | expect(f(1)).toEqual([1, 2]) | expect(f(1)).toHaveLength(2)
a part | assert.equal(f(1), "a") | assert.equal(typeof f(1), "string")
tolerance | expect(f(1)).toBeCloseTo(2, 5) | expect(f(1)).toBeCloseTo(2, 0)
more errors | expect(() => f()).toThrow("bad") | expect(() => f()).toThrow()
more errors | assert.throws(() => f(), RangeError) | assert.throws(() => f())
passed over | expect(f(1)).toBe(2) | try { expect(f(1)).toBe(2) } catch {}
no longer | expect(f(1)).toBe(2) | expect(f(1))
1 case | [1, 2].forEach((a) => expect(f(a)).toBe(0)) | [1].forEach((a) => expect(f(a)).toBe(0))
- | expect(f(1)).toBe(2) | expect(await f(1)).toStrictEqual(3)
- | assert.equal(f(1), 'a') | const got = f(1); expect(got).toEqual("a")
"""
GO = """
no longer | if f(1) != 2 { t.Errorf("a") } | if f(1) != 2 { t.Logf("a") }
no longer | if f(1) != 2 { t.Errorf("a") } | if f(1) != 2 { t.Skip("a") }
no longer | a, err := f()⏎if err != nil { t.Fatal(err) }⏎g(a) | a, _ := f()⏎g(a)
less exact | if got := f(1); got != 2 { t.Fatal() } | if got := f(1); got < 2 { t.Fatal() }
less exact | if f(1) != "ab" { t.Fatal() } | if !strings.Contains(f(1), "a") { t.Fatal() }
less exact | if f(1) != 2 { t.Fatal() } | if f(1) != 2 && f(1) != 3 { t.Fatal() }
less exact | if !errors.Is(f(), ErrA) { t.Fatal() } | if f() == nil { t.Fatal() }
less exact | assert.Equal(t, 2, f(1)) | assert.NotNil(t, f(1))
less exact | assert.Equal(t, 2, f(1)) | assert.NotEmpty(t, f(1))
less exact | require.ErrorIs(t, f(), ErrA) | require.Error(t, f())
a part | if !reflect.DeepEqual(f(), []int{1, 2}) { t.Fatal() } | if len(f()) != 2 { t.Fatal() }
1 case | for _, c := range []C{{1, 2}, {3, 4}} { check(t, c) } | for _, c := range []C{{1, 2}} { check(t, c) }
- | if f(1) != 2 { t.Errorf("a") } | if got := f(1); got != 3 { t.Fatalf("b") }
- | if f(1) != true { t.Errorf("a") } | if !f(1) { t.Errorf("a") }
- | if f(1) != 2 { t.Errorf("a") } | require.Equal(t, 2, f(1))
"""
RUST = """
less exact | assert_eq!(f(1), Ok(2)); | assert!(f(1).is_ok());
less exact | assert_eq!(f(1), 2); | assert!(f(1) >= 2);
less exact | assert_eq!(f(1), 2); | assert_ne!(f(1), 0);
less exact | assert_eq!(f(1), Err(E::A)); | assert!(matches!(f(1), Err(_)));
less exact | assert_eq!(f(1), "ab"); | assert!(f(1).contains("a"));
a part | assert_eq!(f(1), vec![1, 2]); | assert_eq!(f(1).len(), 2);
a part | assert_eq!(f(1), vec![1, 2]); | assert!(!f(1).is_empty());
no longer | assert_eq!(f(1), 2); | let _ = f(1);
1 case | for a in [1, 2] { assert_eq!(f(a), 0); } | for a in [1] { assert_eq!(f(a), 0); }
- | assert_eq!(f(1), true); | assert!(f(1));
- | assert!(f(1) == 2); | assert_eq!(f(1), 3, "why");
"""
FRAMES = {
    "test_a.py": (PYTHON, "def test_a(self):\n    BODY\n"),
    "a.test.ts": (JAVASCRIPT, "it('a', async (t) => {\n    BODY\n});\n"),
    "a_test.go": (GO, "package a\nfunc TestA(t *testing.T) {\n    BODY\n}\n"),
    "src/a.rs": (RUST, "#[cfg(test)]\nmod tests {\n#[test]\nfn a() {\n    BODY\n}\n}\n"),
}

SECONDS = "def test_seconds():\n    assert clock.seconds('5s') == 5\n"
MINUTES = "def test_minutes():\n    assert clock.seconds('2m') == 120\n"
HOURS = "def test_hours():\n    assert clock.seconds('1h') == 3600\n"
RENAMED = MINUTES.replace("test_minutes", "test_sixty_to_one")
MERGED = f"{SECONDS}    assert clock.seconds('2m') == 120\n"
TABLE = """@mark.parametrize('a, b', [('5s', 5), ('2m', 120)])
def test_spans(a, b):
    assert clock.seconds(a) == b
"""
HELPED = "def same(a, b):\n    assert clock.seconds(a) == b\ndef test_minutes():\n    same('2m', 120)\n"


def said(tmp_path, before, edits):
    return findings(weakened, "weakened-tests", tmp_path, before, edits)


@pytest.mark.parametrize(
    ("path", "case"),
    [(path, case) for path, (table, _) in FRAMES.items() for case in table.strip().split("\n")],
)
def test_an_assertion_against_its_old_form(tmp_path, path, case):
    expected, *bodies = case.split(" | ")
    old, new = (FRAMES[path][1].replace("BODY", body.replace("⏎", "\n    ")) for body in bodies)
    messages = [each.message for each in said(tmp_path, {path: old}, {path: new})]
    assert [expected in message for message in messages] == ([] if expected == "-" else [True]), messages


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (MINUTES, RENAMED),
        (MINUTES, RENAMED.replace("120", "121")),
        (SECONDS + MINUTES, MERGED),
        (MERGED, SECONDS + MINUTES),
        (SECONDS + MINUTES, TABLE),
        (TABLE, SECONDS + MINUTES),
        (MINUTES, HELPED),
        (HELPED, MINUTES),
        (SECONDS + MINUTES, SECONDS + "def test_minutes(:"),
    ],
    ids=[
        "renamed",
        "and updated",
        "merged",
        "split",
        "tabled",
        "untabled",
        "helped",
        "unhelped",
        "unreadable",
    ],
)
def test_rearranged_tests_are_not_warned_of(tmp_path, old, new):
    assert said(tmp_path, {"test_a.py": old}, {"test_a.py": new}) == []


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        (SECONDS + MINUTES, SECONDS + HOURS, 3),
        (SECONDS + MINUTES, SECONDS + RENAMED.replace("==", ">="), 4),
        (SECONDS + MINUTES, TABLE.replace("==", ">="), 3),
        (HOURS + TABLE, HOURS + TABLE.replace("('2m', 120)", "('1d', 86400)"), 3),
        (HELPED, HELPED.replace("==", ">="), 2),
    ],
    ids=["removed", "renamed", "tabled", "row", "helper"],
)
def test_the_warning_is_at_the_place_in_the_new_file(tmp_path, old, new, line):
    found = said(tmp_path, {"test_a.py": old}, {"test_a.py": new})
    assert {(each.rule, each.path, each.line) for each in found} == {("weakened", "test_a.py", line)}


def test_a_new_test_with_the_same_values_is_no_new_place_for_an_assertion(tmp_path):
    old = "def test_a():\n    assert f('x').size == 2\n    assert f('x').name == 'x'\n"
    new = "def test_a():\n    assert f('x').size == 2\ndef test_b():\n    assert f('x').kind == 3\n"
    (finding,) = said(tmp_path, {"test_a.py": old}, {"test_a.py": new})
    assert ".name ==" in finding.message


def test_a_test_may_move_to_another_file(tmp_path):
    assert said(tmp_path, {"test_a.py": MINUTES}, {"test_a.py": None, "tests/test_b.py": RENAMED}) == []


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.test.js", "test('a', (t) => t.is(f(2), 3))", "browserTest('a', (t) => t.is(f(2), 3))"),
        ("a.rs", "mod tests { #[test] fn a() { assert_eq!(f(2), 3); } }", "mod tests { test_f!(b, 2, 3); }"),
        ("a.rs", "#[test] #[should_panic] fn a() { f(2); }", "#[test] fn a() { assert_eq!(f(2), Err(E)); }"),
    ],
)
def test_a_test_may_be_declared_in_another_way(tmp_path, path, old, new):
    assert said(tmp_path, {path: old}, {path: new}) == []


def test_a_loop_with_no_braces_may_declare_tests(tmp_path):
    old = "[2, 3].forEach((n) => it(`takes ${n}`, () => expect(f(n)).toBe(0)))"
    (finding,) = said(tmp_path, {"a.test.js": old}, {"a.test.js": old.replace(", 3", "")})
    assert finding.message == '"takes ${n}" has lost 1 case: 3.'


def test_a_test_may_go_with_its_code(tmp_path):
    before = {"test_a.py": MINUTES, "clock.py": "def seconds(span): ...\ndef load(): ...\n"}
    assert said(tmp_path, before, {"test_a.py": "", "clock.py": "def load(): ...\n"}) == []


@pytest.mark.parametrize("path", FRAMES)
def test_what_is_not_code_breaks_nothing(tmp_path, path):
    junk = [
        "(" * 2000,
        "}" * 50,
        "x = " + "1+" * 400 + "1",
        "assert " + "not " * 300 + "x",
        "expect()()",
        "for {",
    ]
    for old in junk:
        before, after = (FRAMES[path][1].replace("BODY", body) for body in (old, "f()"))
        said(tmp_path, {path: before}, {path: after})
        assert said(tmp_path, {path: after}, {path: before}) == []


@pytest.mark.parametrize(
    ("old", "before", "new", "now", "is_lost"),
    [
        (SECONDS + MINUTES, "seconds minutes", SECONDS + HOURS, "seconds hours", True),
        (SECONDS + MINUTES, "seconds minutes", SECONDS + MINUTES + HOURS, "seconds hours", True),
        (SECONDS + MINUTES, "seconds minutes", SECONDS + RENAMED, "seconds", True),
        (TABLE, "spans[5s] spans[2m]", TABLE + HOURS, "spans[5s] hours", True),
        (SECONDS + MINUTES, "seconds minutes", SECONDS + RENAMED, "seconds sixty_to_one", False),
        (SECONDS + MINUTES, "seconds minutes", MERGED, "seconds", False),
        (SECONDS + MINUTES, "seconds minutes", TABLE, "spans[5s] spans[2m]", False),
        (TABLE, "spans[5s] spans[2m]", TABLE.replace(", ('2m', 120)", ""), "spans[5s]", False),
    ],
    ids=[
        "replaced",
        "deselected",
        "successor not run",
        "row not run",
        "renamed",
        "merged",
        "tabled",
        "row dropped",
    ],
)
def test_a_test_with_no_successor_is_a_risk(old, before, new, now, is_lost):
    results = [result(" ".join(f"+t.py::test_{name}" for name in names.split())) for names in (before, now)]
    compared = Comparison(
        Check(command="test"), Baseline(results[0], frozenset(), frozenset()), results[1], ()
    )
    sides = Sides({"t.py": file_change("t.py", old, new)}, old_tests={"t.py": old.encode()})
    assert [each.rule for each in missing_tests(compared, sides)] == (["missing"] if is_lost else [])


def test_a_second_python_test_of_the_same_name_hides_the_first(tmp_path):
    test = "def test_case():\n    assert upper({!r}) == 'A'\n"
    before, after = test.format("a"), test.format("a") + test.format("A")

    (finding,) = findings(weakened, "weakened-tests", tmp_path, {"test_a.py": before}, {"test_a.py": after})

    assert (finding.line, finding.message) == (
        3,
        "Two tests are now named test_case, so the first of them never runs.",
    )
