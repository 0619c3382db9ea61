"""A new focus or skip is read from the diff, in any language."""

import re

import pytest
from judged import findings
from support import FIXED, GREP, ending, run, writes

from boundline_plugins.guardians import skips

#: A file's name, the rule of its one finding or `-` for none, and its text. «This» is added, and ⟦this⟧ goes.
CASES = r"""
a.test.js | focus | describe("d", () => {⏎ it«.only»("a", () => {});⏎});
a.test.ts | focus | «describe.only.each([1])("new %i", () => {});»
a.test.js | focus | it«⏎  .only»("a", () => {});
a.test.js | focus | it«['only']»("a", () => {});
a.test.js | skip | describe«["skip"]»("d", () => {⏎ it("a", f);⏎});
a.test.js | - | it("a", () => {« rows["skip"](1); f("it['only']('a')"); »});
a.spec.js | focus | «f»it('a', () => {});
e2e/login.js | focus | test('a', «{ only: true }, »() => {});
a.test.js | skip | «x»describe("d", () => {⏎ it("a", () => {});⏎});
a.test.js | skip | test«.concurrent.skip»(⏎ "a",⏎ () => {});
a.test.js | skip | test("a", «{ timeout: 1, skip: true }, »() => {});
a.test.js | skip | test«.skipIf(isWindows)»("a", () => {});
a.test.js | skip | ⟦it⟧«(slow ? it.skip : it)»("a", () => {});
a.test.js | skip | it("a", function () {⏎« this.skip();⏎» f();⏎});
a.test.js | skip | describe("d", () => {⏎« before(function () { this.skip() });⏎» it("a", f);⏎});
a.test.js | skip | «describe.skip("later", () => {⏎ »it("a", f);«⏎});»
a.test.js | skip | ⟦it("a"⟧«it.skip("renamed"», f);
a.test.js | skip | it⟦.skip⟧("a", f);⏎it«.skip»("b", f);
a.spec.ts | skip | test("a", async () => {⏎« test.skip(isMobile, "no menu");⏎»});
a.test.js | new-skip | it("a", f);«⏎test("b", { skip: !hasDocker }, f);»
a.test.js | new-skip | describe("d", () => {⏎ it("a", f);⏎});«⏎describe("e", () => {⏎ it.todo("a");⏎});»
a.test.js | - | it("a", () => {«⏎ model.fit("x", y); fit(x); User.only("id");»⏎});
a.test.js | - | it("a", () => {«⏎ rows.skip(1); find({ skip: true });»⏎});
a.test.js | - | it("a", «{ skip: false }, »f);
a.test.js | - | «// it.only("a", f)⏎const s = `⏎it.only("a", f)`, r = /it.skip(`)/;⏎»it("a", f);
a.test.js | - | ⟦xit⟧«it.skip»("a", f);
a.test.js | - | it.skip("⟦a⟧«renamed»", f);
a.test.js | - | ⟦it.skip("a", f);⏎⟧it("b", f);«⏎it.skip("a", f);»
test/fixtures/a.js | - | it«.only»("a", f);
reader.js | - | class A { a() {« this.skip(); »} }
test_a.py | skip | «@pytest.mark.skip(⏎    reason="later",⏎)⏎»def test_a(): f()
test_a.py | skip | «@pytest.mark.xfail⏎»@other⏎async def test_a(): f()
test_a.py | skip | @pytest.mark.⟦skipif(WINDOWS)⟧«skip»⏎def test_a(): f()
test_a.py | skip | class A(TestCase):⏎« @unittest.expectedFailure⏎» def test_a(self): f()
test_a.py | skip | class A(TestCase):⏎« def setUp(self):⏎  self.skipTest("x")⏎» def test_a(self): f()
test_a.py | skip | def test_a(⏎ b,⏎):⏎ s = '''⏎x⏎'''⏎« pytest.skip()⏎»def test_b(): f()
test_a.py | skip | «pytestmark = [pytest.mark.slow, pytest.mark.skip]⏎»def test_a(): f()
test_a.py | skip | posix = pytest.mark.skipif(WINDOWS)⏎«@posix⏎»def test_a(): f()
test_a.py | skip | «from unittest import skip as s⏎@s("x")⏎»def test_a(): f()
test_a.py | skip | from pytest import (⏎ raises,⏎ skip,⏎)⏎def test_a():⏎« skip("x")⏎» f()
test_a.py | skip | import pytest as pt⏎def test_a():⏎« pt.skip()⏎» f()
test_a.py | - | «from rows import skip as s⏎»def test_a():⏎« s(1)⏎» f()
test_a.py | new-skip | def test_a(): f()«⏎@pytest.mark.skipif(WINDOWS)⏎def test_b(): f()»
test_a.py | new-skip | ⟦def test_a(): f()⟧«def test_b():⏎ if WINDOWS:⏎  pytest.skip()»
test_a.py | new-skip | ⟦def test_a():⟧«@skipIf(WINDOWS)⏎def test_b():»⏎ def cli(): pass
test_a.py | new-skip | «np = pytest.importorskip("numpy")⏎def test_a(): f()»
test_a.py | - | @pytest.mark.⟦skip⟧«skipif(WINDOWS)»⏎def test_a(): f()
test_a.py | - | def test_a():⏎« # pytest.skip()⏎ write('''⏎@skip⏎def test_b(): pytest.skip()''')⏎» f()
a_test.go | skip | func TestA(t *testing.T) {⏎«	t.Skip("later")⏎»}
a_test.go | new-skip | func TestA(t *T) {⏎«	t.Run("b", func(t *T) {⏎		t.SkipNow()⏎	})⏎»}
a_test.go | skip | «//go:build ignore⏎⏎»package a⏎func TestA(t *testing.T) {}
a_test.go | skip | //go:build ⟦linux⟧«ignore»⏎⏎package a⏎func TestA(t *testing.T) {}
a_test.go | skip | «//go:build slow⏎⏎»package a⏎func TestA(t *testing.T) {}
a_test.go | - | «//go:build linux⏎»// +build linux⏎⏎package a⏎func TestA(t *testing.T) {}
a_test.go | - | package a⏎«var s = `⏎//go:build ignore⏎`⏎»func TestA(t *testing.T) {}
a_test.go | focus | var _ = «F»Describe("a", func() {})
a_test.go | - | func TestA(t *testing.T) {⏎«	reader.Skip(1) // t.Skip()⏎»}
src/lib.rs | skip | mod tests {⏎ #[test]⏎« #[ignore = "slow"]⏎» fn a() {}⏎}
src/lib.rs | new-skip | «#[test]⏎#[cfg_attr(miri, ignore)]⏎fn a() {}»
src/lib.rs | - | «/// ```ignore⏎/// #[ignore]⏎»#[test]⏎fn a() {}
src/test/ATest.java | skip | class ATest {⏎ @Test« @Disabled("later")»⏎ void a() {}⏎}
ATest.kt | skip | class ATest {⏎ @Test⏎« @Ignore⏎» fun `it's a`() {}⏎}
src/test/ATest.java | new-skip | class ATest {⏎« @Test @EnabledOnOs(LINUX)⏎ void b() {}⏎»}
src/main/User.java | - | class User {⏎« @Ignore⏎» void a() {}⏎}
A.Tests/A.cs | skip | class A⏎{⏎ [Fact«(Skip = "later")»]⏎ public async Task B() {}⏎}
A.Tests/A.cs | skip | class A⏎{⏎ [Test«, Ignore("later")»]⏎ public void B() {}⏎}
A.Tests/A.cs | - | class A⏎{⏎ [Fact]⏎ public void B() {« new Page { Skip = 1 }; rows.Skip(1); »}⏎}
a_test.cc | skip | TEST_F(A, «DISABLED_»B) {}
a_test.cc | skip | TEST(A, B)⏎{⏎« GTEST_SKIP();⏎»}
spec/a_spec.rb | focus | describe A do⏎ it "b"«, :focus» do⏎ end⏎end
spec/a_spec.rb | focus | RSpec.«f»describe A do⏎end
spec/a_spec.rb | skip | describe A do⏎ «x»it 'b' do⏎ end⏎end
spec/a_spec.rb | skip | describe A do⏎ it "b" do⏎«  skip "later"⏎» end⏎end
spec/a_spec.rb | - | it "b" do⏎« skip = 1⏎ rows.skip(1)⏎ s = <<~TEXT⏎  skip⏎ TEXT⏎»end
tests/ATest.php | skip | class ATest⏎{⏎ function testA()⏎ {⏎«  $this->markTestSkipped();⏎» }⏎}
Tests/ATests.swift | skip | func testA() throws {⏎« throw XCTSkip()⏎»}
test/a_test.exs | skip | «@tag :skip⏎»test "a" do⏎end
"""


def sides(text):
    return re.sub("«.*?»|[⟦⟧]", "", text, flags=re.S), re.sub("⟦.*?⟧|[«»]", "", text, flags=re.S)


def said(root, before, edits):
    return findings(skips, "skips", root, before, edits)


@pytest.mark.parametrize("case", CASES.strip().splitlines())
def test_what_is_noticed(tmp_path, case):
    path, rule, text = case.replace("⏎", "\n").split(" | ")
    expected = [] if rule == "-" else [(rule, "warning" if rule == "new-skip" else "risk")]
    old, new = sides(text)
    for saved in (new, "\ufeff" + new.replace("\n", "\r\n")):
        assert [(each.rule, each.severity) for each in said(tmp_path, {path: old}, {path: saved})] == expected
    assert said(tmp_path, {path: new}, {path: None, f"moved/{path}": f"\n{new}"}) == []


def test_a_test_that_is_skipped_as_it_moves_ran_before(tmp_path):
    test = "def test_a(): f()\n"
    edits = {"test_a.py": None, "test_b.py": f"import é\n@skipIf(A)\n{test}"}
    (finding,) = said(tmp_path, {"test_a.py": test}, edits)
    assert (finding.severity, finding.path, finding.line) == ("risk", "test_b.py", 2)
    assert finding.message.endswith(": test_a.")


@pytest.mark.parametrize("suffix", [".py", ".ts", ".go", ".rs", ".java", ".cs", ".cc", ".rb", ".php"])
def test_what_is_not_code_breaks_nothing(tmp_path, suffix):
    junk = [
        b"\xff\0skip",
        *(f"only {text * 2000}" for text in ("(", '"', "/*", "it.each(", "<<~A", " ", "@a.")),
    ]
    assert said(tmp_path, {}, {f"tests/{n}{suffix}": text for n, text in enumerate(junk)}) == []


def skipping(project, decorator):
    tests = (project.root / "test_calc.py").read_text()
    return {"calc.py": FIXED, "test_calc.py": tests.replace("def test_two", f"{decorator}\n    def test_two")}


def risks(result):
    return [each["guardian"] for each in result.json["findings"] if each["severity"] == "risk"]


def test_a_skip_waits_under_a_check_that_names_no_test(calc):
    result = run(calc, writes(skipping(calc, '@unittest.skip("later")')), check=GREP)
    assert ending(result)[:2] == (3, "blocked")
    assert risks(result) == ["skips"]


@pytest.mark.parametrize(("condition", "guardian"), [(True, "checks"), (False, "skips")])
def test_one_skip_is_one_question(calc, condition, guardian):
    result = run(calc, writes(skipping(calc, f'@unittest.skipIf({condition}, "later")')))
    assert risks(result) == [guardian]
