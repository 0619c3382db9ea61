import contextlib

import attrs
from hypothesis import given
from hypothesis import strategies as st

from boundline_core.api import BoundlineError, Plan, Settings, Step, dump, load, printable
from boundline_core.records import convert

VALUES = st.recursive(
    st.booleans()
    | st.integers(-2, 9)
    | st.floats(allow_nan=False)
    | st.sampled_from(["", "1", "false", "proven"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["command", "x"]), inner),
    max_leaves=4,
)
WORDS = st.text(min_size=1).filter(str.strip)


@given(st.sampled_from(sorted(attrs.fields_dict(Settings).keys() - {"checks"})), VALUES)
def test_a_setting_is_kept_exactly_or_refused_by_name(key, value):
    try:
        kept = dump(convert.parse({key: value}, Settings, origin="file", next_command="next"))[key]
    except BoundlineError as error:
        assert key in str(error)
    else:
        is_bare_table = value == {} and key in ("routes", "review", "reasoning", "adapter", "checkouts")
        assert repr(kept) == repr(dump(Settings())[key] if is_bare_table else value)


@given(VALUES)
def test_checks_are_command_lines_or_refused(value):
    with contextlib.suppress(BoundlineError):
        checks = convert.parse({"checks": value}, Settings, origin="file", next_command="next").checks
        assert [check.command for check in checks] == [
            c if isinstance(c, str) else c["command"] for c in value
        ]


@given(st.lists(st.builds(Step, intent=WORDS, files=st.tuples(WORDS), check=st.none() | WORDS), min_size=1))
def test_a_plan_survives_as_data(steps):
    plan = Plan(steps=tuple(steps))
    assert load(dump(plan), Plan) == plan


@given(st.text(st.characters(max_codepoint=0x2100)))
def test_printable_text_has_no_control_characters(text):
    shown = printable(text).replace("\r\n", "")
    assert not [c for c in shown if (c < " " and c not in "\n\t") or "\x7f" <= c <= "\x9f"]
