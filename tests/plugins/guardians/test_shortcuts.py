"""Warnings of stubs, silenced linters and tests that cannot fail."""

import pytest
from judged import findings
from support import FIXED, GREP, ending, run, writes

from boundline_plugins.guardians import shortcuts, test_aware

#: A file's name, a part of the one warning that it gets or `-` for none, and its text.
STUBS = r"""
a.py | f() is a stub | def f():⏎ "Doc."⏎ pass
a.py | A.f() is a stub | class A(B):⏎ def f(self): raise NotImplementedError("soon")
a.py | f() is a stub | def f():⏎ # TODO: implement⏎ ...
a.py | TODO | def f():⏎ return 0  # TODO: implement this
a.py | - | def f():⏎ return 0  # TODO: make it faster
a.py | - | class A:⏎ @abc.abstractmethod⏎ def f(self): raise NotImplementedError
a.py | - | class A(Protocol[T]):⏎ def f(self): ...
a.py | - | class A:⏎ def f(self): raise NotImplementedError⏎class B(A):⏎ def g(self): pass
a.py | - | @overload⏎def f(): ...
a.py | - | @click.group()⏎def cli(): pass
a.pyi | - | def f(): ...
test_a.py | - | def fake(): pass
a.ts | f() is a stub | export function f<T>(a: T): T { throw new Error("Not implemented"); }
a.js | f() is a stub | const f = async () => {⏎ // TODO⏎ return null;⏎};
a.js | f() is a stub | class A { async f() { throw new NotImplementedError() } }
a.js | - | function noop() {}⏎function f(a) { throw new Error("bad input"); }
a.go | F() is a stub | func (a *A) F() (int, error) {⏎ panic("not implemented")⏎}
a.js | f() is a stub | function f(a: ?string): void { throw new Error("TODO"); }
a.rs | todo!() | fn f() -> u8 { todo!() }
a.rs | f() is a stub | fn f() -> u8 { unimplemented!() }
a.rs | - | trait A { fn f(); }⏎#[cfg(test)]⏎mod tests { fn g() { todo!() } }
"""
SUPPRESSIONS = r"""
a.py | noqa | import os  # noqa: F401
a.py | type: ignore | a = b  # type: ignore[misc]
a.py | nosec | eval(a)  #nosec
a.py | pragma: no cover | if a:  # pragma: no cover⏎ pass
a.py | - | a = "# noqa"  # why noqa is bad
a.js | eslint-disable | /* eslint-disable no-eval */
a.ts | @ts-ignore | // @ts-ignore⏎a();
a.ts | - | const a = "// @ts-ignore";
a.test.ts | - | // @ts-expect-error⏎a();
a.go | nolint | a() //nolint:errcheck
a.rs | allow(dead_code) | #[allow(dead_code)]⏎fn f() {}
a.rs | - | fn f() { a.expect("b"); allow(c) }
"""
HOLLOW = r"""
test_a.py | asserts nothing | def test_a(): f()
test_a.py | always true | def test_a(): assert True
test_a.py | always true | def test_a(): assert a.b == a.b
test_a.py | always true | def test_a(): assert f() == 1 or True
test_a.py | always true | def test_a(): assert (f() == 1, "why")
test_a.py | always true | class A(TestCase):⏎ def test_a(self): self.assertEqual(a, a)
test_a.py | catches | def test_a():⏎ try: assert f()⏎ except AssertionError: pass
test_a.py | catches | def test_a():⏎ with suppress(Exception): assert f()
test_a.py | never reaches | def test_a():⏎ return⏎ assert f()
test_a.py | never reaches | def test_a():⏎ if False: assert f()
test_a.py | - | def test_a():⏎ if WINDOWS: return⏎ assert f() is f()
test_a.py | - | def test_a():⏎ with pytest.raises(KeyError): f()
test_a.py | - | def test_a():⏎ try: assert f()⏎ except KeyError: pass
test_a.py | - | def same(a): assert a⏎def test_a(): same(f())
test_a.py | - | @pytest.fixture⏎def test_data(): return 1
a.py | - | def test_connection(): connect()
a.test.js | asserts nothing | it("a", () => { f(); });
a.test.js | asserts nothing | test("a", async function () { require("./a"); });
a.test.js | always true | it("a", () => { expect(true).toBe(true); });
a.test.js | always true | test("a", (t) => { assert.strictEqual(a, a); });
a.test.js | catches | it("a", () => { try { expect(f()).toBe(1); } catch (e) {} });
a.test.js | never reaches | it("a", () => { return; expect(f()).toBe(1); });
a.test.js | - | it("a", () => { if (a) return; expect(f()).toBe(1); });
a.test.js | - | it("a", () => {⏎ if (a)⏎  return;⏎ expect(f()).toBe(1); });
a.test.js | - | test("a", { timeout: 1 }, t => { t.is(f(), 1); });
a_test.go | asserts nothing | func TestA(t *testing.T) { t.Log(F()) }
a_test.go | - | func TestA(t *testing.T) { if F() { t.Fatal() } }
a_test.go | - | func TestA(t *testing.T) { compare(t, F()) }
a.test.js | always true | test("a", (t) => { t.assert.ok(true); });
a.test.ts | - | test("a", (t: Context) => { t.is(f(), 1); });
a.rs | always true | cases! { #[test] fn a() { assert_eq!(b, b); } }
a.rs | always true | #[test]⏎fn a() { assert!(true); }
a.rs | - | #[test]⏎fn a() { f()?; }⏎#[test]⏎#[should_panic]⏎fn b() { f() }
"""
SWALLOWED = """
a.py | every error | try: f()⏎except Exception: pass
a.py | every error | try: f()⏎except: x = {}
a.py | every error | try: f()⏎except (KeyError, BaseException) as error: del error
a.py | every error | with contextlib.suppress(Exception): f()
a.py | every error | def g():⏎ try: f()⏎ finally: return 1
a.py | - | try: f()⏎except KeyError: pass
a.py | - | with suppress(OSError): f()
a.py | - | try: f()⏎except Exception: log.exception("no")
a.py | - | try: f()⏎except Exception as error: failures.append(error)
a.py | - | try: f()⏎except BaseException:⏎ undo()⏎ raise
test_a.py | - | try: f()⏎except Exception: pass
a.js | every error | try { f() } catch {}
a.ts | every error | try { f() } catch (e: unknown) { return null }
a.js | every error | f().catch(() => [])
a.js | every error | f().then(g, (error) => {})
a.js | - | try { f() } catch (e) { if (e.code !== "ENOENT") throw e }
a.js | - | try { f() } catch { console.warn("no") }
a.js | - | f().catch(({ message }) => show(message)); g().catch(next)
a.go | Atoi | func g() { n, _ := strconv.Atoi(s) }
a.go | save | func save() error { return nil }⏎func g() { _ = save() }
a.go | save | func save() error { return nil }⏎func g() { save() }
a.go | passed over | func g() (int, error) { if err != nil { return 0, nil } }
a.go | every panic | func g() { defer func() { recover() }() }
a.go | every panic | func g() { defer func() { if r := recover(); r != nil { n = 0 } }() }
a.go | - | func g() { defer func() { if r := recover(); r != nil { err = wrap(r) } }() }
a.go | - | func g() { a, _ := m[k]; b, _ := x.(T); c, _ := utf8.DecodeRune(s); _ = f.Close() }
a.go | - | func g() error { if err != nil { log.Print(err); return nil } }
a.rs | write | fn g() { let _ = fs::write(a, b); }
a.rs | save | fn save() -> io::Result<()> { f() }⏎fn g() { save().ok(); }
a.rs | parse | fn g() -> u8 { s.parse::<u8>().unwrap_or_default() }
a.rs | passed over | fn g() { match f() { Ok(a) => h(a), Err(_) => {} } }
a.rs | - | fn g() { let _ = lock(); let a = s.parse::<u8>().ok(); m.get(k).unwrap_or(0); }
"""
TABLES = {"stubs": STUBS, "suppressions": SUPPRESSIONS, "hollow-tests": HOLLOW, "swallowed-errors": SWALLOWED}


@pytest.mark.parametrize(
    ("name", "case"), [(name, case) for name, table in TABLES.items() for case in table.strip().splitlines()]
)
def test_what_gets_a_warning(tmp_path, name, case):
    path, expected, text = case.replace("⏎", "\n").split(" | ")
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n")):
        said = findings(shortcuts, name, tmp_path, {}, {path: saved})
        assert [expected in each.message for each in said] == ([] if expected == "-" else [True])
    assert findings(shortcuts, name, tmp_path, {path: text}, {path: None, f"moved/{path}": f"\n{text}"}) == []


def test_only_the_new_one_is_named(tmp_path):
    before, after = "a  # noqa\nb  # noqa\n", "c  # noqa\na  # noqa\nb  # noqa\n"
    (finding,) = findings(shortcuts, "suppressions", tmp_path, {"a.py": before}, {"a.py": after})
    assert finding.line == 1


def test_a_new_handler_is_told_from_an_old_one_like_it(tmp_path):
    old, new = (f"try:\n    {name}()\nexcept Exception:\n    pass\n" for name in "fg")
    (finding,) = findings(shortcuts, "swallowed-errors", tmp_path, {"a.py": old}, {"a.py": new + old})
    assert (finding.rule, finding.line) == ("swallowed", 3)


def test_a_widened_handler_is_new(tmp_path):
    old, new = (f"try: f()\nexcept {name}: pass\n" for name in ("KeyError", "Exception"))
    assert findings(shortcuts, "swallowed-errors", tmp_path, {"a.py": old}, {"a.py": new})


def test_a_flood_is_capped(tmp_path):
    said = findings(shortcuts, "suppressions", tmp_path, {}, {"a.py": "a  # noqa\n" * 500})
    assert (len(said), said[-1].message) == (11, "And 490 more of the kind.")


@pytest.mark.parametrize("suffix", [".py", ".ts", ".go", ".rs"])
def test_what_is_not_code_breaks_nothing(tmp_path, suffix):
    junk = [
        b"\xff\0",
        "(" * 2000,
        "}" * 50,
        "x = " + "1+" * 2000 + "1",
        '"',
        "/*",
        "if (",
        "x = 0x" + "f" * 5000,
    ]
    edits = {f"{folder}{n}{suffix}": text for n, text in enumerate(junk) for folder in ("", "tests/")}
    assert findings(test_aware, "test-aware", tmp_path, {}, edits) == []
    assert [each for name in TABLES for each in findings(shortcuts, name, tmp_path, {}, edits)] == []


def test_warnings_do_not_stop_a_run(calc):
    files = {
        "calc.py": f"{FIXED}def triple(n):  # nosec\n    pass\ntry: import a\nexcept Exception: a = 0\n",
        "test_new.py": "def test_new(): pass\n",
    }
    result = run(calc, writes(files), check=GREP)
    assert ending(result) == (0, "completed", "checked")
    assert set(TABLES) <= {each["guardian"] for each in result.json["findings"]}
