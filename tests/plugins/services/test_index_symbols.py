"""Symbols in each language, and `index related`."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import error

from boundline_core.api import Retriever, Workspace
from boundline_plugins.services.index.chunks import MOST_LINES, chunks
from boundline_plugins.services.index.languages import parse
from boundline_plugins.services.index.question import understand
from boundline_plugins.services.index.terms import Lexicon, terms

#: In each, `Till.ring` calls `tally` in another file, `checkout` calls it, and a test calls it too.
LANGUAGES = {
    "python": {
        "app/till.py": "from .sums import tally\n\nclass Till:\n    @logged\n    def ring(self):\n"
        "        return tally()\n",
        "app/sums.py": "def tally():\n    pass\n",
        "app/main.py": "def checkout(till):\n    till.ring()\n\ndef other():\n    'not ring()'\n",
        "tests/test_till.py": "def test_rings():\n    Till().ring()\n",
    },
    "javascript": {
        "lib/till.js": "const { tally } = require('./sums')\n\nfunction Till () {}\n"
        "Till.prototype.ring = function () {\n  return tally()\n}\n",
        "lib/sums.js": "exports.tally = () => 0\n",
        "lib/main.js": "const checkout = (till) => till.ring()\nfunction other () { /* ring() */ }\n",
        "test/till.js": "describe('till', () => {\n  it('test_rings', () => {\n    till.ring()\n  })\n})\n",
    },
    "typescript": {
        "src/till.ts": "import { tally } from './sums'\n\nexport class Till {\n  // Opens it.\n"
        "  ring(): number { return tally<number>()\n  }\n}\n",
        "src/sums.ts": "export function tally<T>(): number { return 0 }\n",
        "src/main.tsx": "export const checkout = (t: Till) => <b>{t.ring()}</b>\n",
        "src/till.test.ts": "test('test_rings', async () => {\n  new Till().ring()\n})\n",
    },
    "go": {
        "till/till.go": 'package till\nimport "example.org/app/sums"\n\n// Opens it.\n'
        "func (t *Till) ring() int { return sums.tally()\n}\n",
        "sums/sums.go": "package sums\nfunc tally() int { return 0 }\n",
        "main.go": "package main\nfunc checkout(t Till) { t.ring() }\n",
        "till/till_test.go": "package till\nfunc test_rings(t *testing.T) { New().ring() }\n",
    },
    "rust": {
        "src/till.rs": "use crate::sums::tally;\n\nimpl<T> Till<T> {\n    #[inline]\n"
        "    pub fn ring(&self) -> u8 { tally()\n    }\n}\n",
        "src/sums.rs": "pub fn tally() -> u8 { 0 }\n",
        "src/main.rs": "fn checkout(t: Till) { t.ring(); }\n",
        "tests/till.rs": "#[test]\nfn test_rings() { assert_eq!(till.ring(), 0); }\n",
    },
    "java": {
        "src/main/a/Till.java": "package a;\nimport b.Sums;\nclass Till {\n  @Override\n"
        "  int ring() { return Sums.tally();\n  }\n}\n",
        "src/main/b/Sums.java": "package b;\nclass Sums { static int tally() { return 0; }\n}\n",
        "src/main/a/Main.java": "class Main {\n  void checkout(Till t) { t.ring(); }\n}\n",
        "src/test/a/TillTest.java": "class TillTest {\n  void test_rings() { new Till().ring(); }\n}\n",
    },
}


@pytest.fixture
def retriever(project, own_home):
    with Workspace(project.root).service(Retriever) as service:
        yield service


def names(matches):
    return [(match.path, match.symbol.rpartition(".")[2]) for match in matches]


def where(match):
    return match.path, match.symbol, match.start, match.end


@pytest.mark.parametrize("language", LANGUAGES)
def test_symbols_calls_and_imports(project, retriever, language):
    till, sums, main, test = files = LANGUAGES[language]
    decoy = f"elsewhere/other.{sums.rpartition('.')[2]}"  # it defines `tally` too, and nothing imports it
    project.write({**files, decoy: files[sums]})
    found = retriever.related("Till.ring")
    assert list(map(where, found.definitions)) == [(till, "Till.ring", 4, 6)]
    assert names(found.callers) == [(main, "checkout")]
    assert names(found.callees) == [(sums, "tally")]
    assert names(found.tests) == [(test, "test_rings")]
    assert where(retriever.search("ring", 1)[0]) == (till, "Till.ring", 4, 6)


def test_related_reads_well(shop):
    assert shop.boundline("index", "related", "shop/prices.py::apply_discount()").stdout.splitlines() == [
        *("Definitions:", "  shop/prices.py:1-2  apply_discount"),
        *("Callers:", "  shop/cart.py:12  Cart.total"),
        *("Callees:", "  shop/prices.py:5-6  round_cents"),
        *("Tests:", "  tests/test_prices.py:5  test_half_off"),
    ]


def test_an_unknown_symbol_leads_to_search(shop):
    for symbol in ("Wallet.total", "'; --"):
        assert "Next: boundline index search " in shop.boundline("index", "related", symbol).stdout
    assert error(shop.boundline("index", "related", "", "--json")) == (2, "symbol_empty")


def test_a_long_function_is_cut_into_pieces_under_its_name(project, retriever):
    body = "".join(f"    step{n}()\n" for n in range(119)).replace("step100", "walrus")
    project.write({"long.py": f"def lengthy():\n{body}"})
    assert where(retriever.search("walrus", 1)[0]) == ("long.py", "lengthy", 81, 120)
    assert list(map(where, retriever.related("lengthy").definitions)) == [("long.py", "lengthy", 1, 120)]


SOURCES = {path: text for files in LANGUAGES.values() for path, text in files.items()}
LINES = sorted({line for text in SOURCES.values() for line in text.split("\n")} | {"# A", "===", "```"})


@given(st.sampled_from([*SOURCES, "a.md", "a.cfg"]), st.lists(st.sampled_from(LINES), max_size=130))
def test_each_line_that_is_not_blank_is_in_one_chunk(path, texts):
    lines = (content := "\n".join(texts).encode()).split(b"\n")
    found = list(chunks(path, lines, parse(path, content)))
    assert all(a.end < b.start for a, b in itertools.pairwise(found))
    assert all(0 <= each.end - each.start < MOST_LINES for each in found)
    covered = {number for each in found for number in range(each.start, each.end + 1)}
    assert {number for number, line in enumerate(lines, 1) if line.strip()} <= covered


@given(st.text(st.sampled_from("abXY_1 (.-é語\n")))
def test_a_text_has_the_terms_that_a_query_of_it_asks_for(text):
    listed = Lexicon().read(text.encode())[0]
    assert [int(term) for term in listed.split(",") if term] == list(terms(text))
    assert set(map(abs, terms(text))) <= understand(text).terms.keys()


def test_wrapped_functions_references_and_constants(project, retriever):
    project.write(
        {
            "lib/send.js": "const RETRIES = 3\nexport const send = debounce(() => go(RETRIES))\n",
            "app/main.js": "import { send } from '../lib/send'\nfunction start () { send.call(this) }\n",
            "other/far.js": "function unrelated (send) { return send }\n",
        }
    )
    found = retriever.related("send")
    assert names(found.definitions) == [("lib/send.js", "send")]
    assert names(found.callers) == [("app/main.js", "start")]
    assert names(retriever.related("RETRIES").callers) == [("lib/send.js", "send")]


def test_a_function_is_found_by_the_object_that_it_is_put_on(project, retriever):
    project.write(
        {"lib/response.js": "res.send = function () {}\n", "lib/mail.js": "exports.send = () => 0\n"}
    )
    assert names(retriever.related("res.send").definitions) == [("lib/response.js", "send")]
    assert retriever.related("req.send").definitions == ()


def test_each_name_of_a_chained_assignment_is_defined(project, retriever):
    project.write({"res.js": "res.set =\nres.header = function () {\n  store()\n}\nfunction store () {}\n"})
    for symbol in "res.set", "res.header":
        found = retriever.related(symbol)
        assert names(found.definitions) == [("res.js", symbol.removeprefix("res."))]
        assert names(found.callees) == [("res.js", "store")]


def test_a_private_method(project, retriever):
    project.write({"a.js": "class A {\n  #hide() {}\n  show() { this.#hide() }\n}\n"})
    found = retriever.related("A.#hide")
    assert names(found.definitions) == [("a.js", "#hide")]
    assert names(found.callers) == [("a.js", "show")]
    assert names(retriever.related("A#show").callees) == [("a.js", "#hide")]


def test_a_call_with_a_type_argument(project, retriever):
    project.write({"a.go": "package a\nfunc Conv[T any](n int) {}\nfunc Use() { Conv[int](3) }\n"})
    assert names(retriever.related("Use").callees) == [("a.go", "Conv")]


def test_a_function_from_elsewhere_has_the_callers_that_spell_it_so(project, retriever):
    project.write({"a.py": "def nap():\n    time.sleep(1)\n\ndef doze():\n    cat.sleep()\n"})
    assert names(retriever.related("time.sleep").callers) == [("a.py", "nap")]


@pytest.mark.parametrize("member", ["*each() {}", "@bound each() {}"])
def test_a_short_method_is_not_taken_for_a_comment_on_the_next(project, retriever, member):
    project.write({"a.ts": f"class A {{\n  {member}\n  show() {{}}\n}}\n"})
    assert [each.start for each in retriever.related("show").definitions] == [3]


def test_a_function_that_is_exported_twice_is_defined_once(project, retriever):
    project.write({"a.js": "module.exports = exports = function make () {\n  return 1\n}\n"})
    assert names(retriever.related("make").definitions) == [("a.js", "make")]
