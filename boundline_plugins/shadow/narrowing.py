"""Other ways to call a check's test runner: on fewer tests, or with other output."""

import re
from collections.abc import Sequence

from boundline_plugins.shadow.parsing import Part

_RUNNER = re.compile(
    r"(.* )?(\S*/)?(pytest|unittest|jest|vitest|mocha|node --test|(go|cargo|npm|pnpm|yarn) test)"
)
_SAME_PROGRAM = re.compile(r"(?<![^\0])(\.venv/bin/)?(python[\d.]*\0-m\0)?")
_HARMLESS = re.compile(
    r"-[qvxsfbl]+|-[kmtnW]|-r[a-zA-Z]+|-(run|count)(=.*)?|--|[\w.][^=\[]*(\[.*)?"
    r"|--(tb|maxfail|durations|color|capture|testNamePattern|test-name-pattern)(=.*)?"
    r"|--(verbose|quiet|exitfirst|failfast|lf|ff|last-failed|no-header|no-cov|disable-warnings|showlocals)"
    r"|--(collect-only|co|nocapture|silent|run)"
)
_HARMLESS_VARIABLE = re.compile(
    r"(CI|NO_COLOR|PYTHONDONTWRITEBYTECODE|PYTHONUNBUFFERED)=\w*|PYTHONPATH=(\.|\w+)"
)


def narrows(check: Part, assignments: Sequence[str], words: Sequence[str]) -> bool:
    if not check.values:
        return False
    known, asked = _plain(check.values), _plain(words)
    stem = next((n for n in range(1, len(known) + 1) if _RUNNER.fullmatch(" ".join(known[:n]))), 0)
    return (
        bool(stem)
        and asked[:stem] == known[:stem]
        and all(word in known[stem:] or _HARMLESS.fullmatch(word) for word in asked[stem:])
        and all(each in check.assignments or _HARMLESS_VARIABLE.fullmatch(each) for each in assignments)
    )


def _plain(words: Sequence[str]) -> list[str]:
    """`python -m pytest` is `pytest`, and `npm run test` is `npm test`."""
    line = "\0".join(words).replace("\0-p\0no:cacheprovider", "").replace("npm\0run\0", "npm\0")
    return _SAME_PROGRAM.sub("", line).split("\0")
