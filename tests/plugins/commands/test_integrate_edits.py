"""Properties of the edits to settings texts, whatever their layout."""

import json
import tomllib

import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from boundline_plugins.commands.integrate import entries, json_text
from boundline_plugins.commands.integrate.hosts import CLAUDE, CODEX, VSCODE

ENTRY = {"command": "/a b/é/boundline", "args": ["mcp"]}
WORDS = st.text('ab"\\/*,{}[]#\u2028é \n', max_size=5)
VALUES = st.recursive(
    st.booleans() | st.integers(-9, 9) | st.floats(-1e30, 1e30) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)
TABLES = st.dictionaries(WORDS, VALUES, max_size=2)
GAPS = st.sampled_from(["", " ", "\n", "\r\n\t", "\n    ", ' // note, "a": }\n', "/* note */"])


@st.composite
def commented(draw, value):
    """This value as JSON, with any white space, comments and trailing commas."""
    if isinstance(value, dict):
        items, ends = [draw(commented(key)) + ":" + draw(commented(value[key])) for key in value], "{}"
    elif isinstance(value, list):
        items, ends = [draw(commented(item)) for item in value], "[]"
    else:
        return draw(GAPS) + json.dumps(value, ensure_ascii=draw(st.booleans())) + draw(GAPS)
    last = "," * (bool(items) and draw(st.booleans()))
    return draw(GAPS) + ends[0] + ",".join(items) + last + draw(GAPS) + ends[1] + draw(GAPS)


@given(st.data(), TABLES, TABLES)
def test_a_json_edit_changes_one_value_and_keeps_every_comment(data, servers, rest):
    before = {"servers": servers, **rest}
    text = data.draw(commented(before)).encode()
    assert json_text.load(text, allows_comments=True) == before

    added = entries.with_server(text, VSCODE, ENTRY)
    assert json_text.load(added, allows_comments=True) == {**rest, "servers": servers | {"boundline": ENTRY}}
    assert entries.with_server(added, VSCODE, ENTRY) == added
    removed = entries.without_server(added, VSCODE)
    assert {"servers": {}} | json_text.load(removed, allows_comments=True) == before
    assert text.count(b"note") == added.count(b"note") == removed.count(b"note")
    assert removed == text or not servers


@given(st.data(), TABLES, TABLES)
def test_the_server_is_removed_from_any_place_and_layout(data, earlier, later):
    text = data.draw(commented({"servers": {**earlier, "boundline": ENTRY, **later}})).encode()
    removed = json_text.load(entries.without_server(text, VSCODE), allows_comments=True)
    assert removed.get("servers", {}) == earlier | later


@given(TABLES, st.integers(0, 2), st.sampled_from([None, 2, "\t"]))
def test_hooks_go_after_the_users_own_and_come_out_again(rest, number, indent):
    own = [{"hooks": [{"type": "command", "command": "say"}]}] * number
    before = {"model": "opus", **({"hooks": {"Stop": own}} if own else {}), **rest}
    text = json.dumps(before, indent=indent).encode()
    added = entries.with_hooks(text, CLAUDE, line := entries.hook_line(CLAUDE, ["boundline"], 3))
    *kept, ours = json.loads(added)["hooks"]["Stop"]
    assert (kept, ours["hooks"][0]["command"]) == (own, line)
    assert entries.without_hooks(added, CLAUDE) == text


@given(st.text('{}[]":,/*a1\n ', max_size=12))
def test_plain_json_is_what_the_standard_library_takes_it_for(text):
    def outcome(load, *arguments, **options):
        try:
            return load(*arguments, **options)
        except ValueError:
            return "refused"

    expected = outcome(json.loads, text.strip() or "{}")
    assert outcome(json_text.load, text.encode(), allows_comments=False) == expected


@given(st.dictionaries(WORDS, TABLES, max_size=2), TABLES, st.sampled_from(["\n", "\r\n"]))
def test_a_toml_edit_changes_one_table_and_keeps_every_comment(servers, rest, newline):
    plain = "# note\n" + tomlkit.dumps({"mcp_servers": servers, **rest}).replace("\n[", "\n# note\n[")
    text = plain.replace("\n", newline).encode()
    added = entries.with_server(text, CODEX, ENTRY)
    assert added.startswith(text)
    assert tomllib.loads(added.decode()) == {**rest, "mcp_servers": servers | {"boundline": ENTRY}}
    later = f"# note{newline}[later]{newline}".encode()
    assert entries.without_server(added + later, CODEX) == text + later
