"""The commands of ordinary work: those that only read, and other ways to call a check's test runner."""

import re
from collections.abc import Sequence

#: Each program that only reads, and the arguments with which it does more. Long options may be abbreviated.
_READERS = {
    **dict.fromkeys(
        ["ls", "cat", "head", "tail", "nl", "cut", "tr", "tac", "comm", "cmp", "diff", "stat"], ""
    ),
    **dict.fromkeys(
        ["pwd", "echo", "true", "false", "which", "basename", "dirname", "realpath", "readlink"], ""
    ),
    **dict.fromkeys(["grep", "egrep", "fgrep", "od", "sha256sum", "md5sum", "cd"], ""),
    **dict.fromkeys(["wc", "du"], r"--f.*"),
    "rg": r"--(pre|hostname-bin|search-zip).*|-\w*z.*",
    "find": r"-(exec|ok|delete|fprint|fls|files0).*",
    "sort": r"-\w*[oT].*|--(o|co|t|fi).*",
    "tree": r"-\w*[oR].*",
    "file": r"-\w*[Cf].*|--(co|fi).*",
    "printf": r"-v.*|.*%[^a-zA-Z]*n.*",
    "test": r"-[vR]",
}
_GIT_READS = {
    *("status", "diff", "log", "show", "blame", "grep", "shortlog"),
    *("ls-files", "ls-tree", "rev-parse", "merge-base", "describe"),
}
_GIT_DOES_MORE = r"--(ou|op|ext|exec|textc|h|show-sig).*|-\w*O.*"
_GIT_LISTS = r"branch( (-a|-r|-vv?|--all|--list|--show-current))*|tag( -l| --list)?|stash list"
_ADDRESS = r"(\d+|\$|/[^/\\\[\n]*/)"
_SED_PRINTS = rf"({_ADDRESS}(,\+?{_ADDRESS})?[pq];? *)+"

_RUNNER = re.compile(
    r"(.* )?(\S*/)?(pytest|unittest|jest|vitest|mocha|node --test|(go|cargo|npm|pnpm|yarn) test)"
)
_HARMLESS = re.compile(
    r"-[qvxsfb]+|-[kmt]|-r[a-zA-Z]+|-(run|count)(=.*)?|--|[\w.][^=]*"
    r"|--(tb|maxfail|durations|color|capture|testNamePattern|test-name-pattern)(=.*)?"
    r"|--(verbose|quiet|exitfirst|failfast|lf|ff|last-failed|no-header|collect-only|co|nocapture|silent|run)"
)


def only_reads(words: Sequence[str]) -> bool:
    program, *arguments = words
    if program == "git":
        action, *rest = arguments[arguments[:1] == ["--no-pager"] :] or [""]
        lists = re.fullmatch(_GIT_LISTS, " ".join([action, *rest]))
        return bool(lists) or (action in _GIT_READS and not _any_is(_GIT_DOES_MORE, rest))
    operands = [each for each in arguments if each == "-" or not each.startswith("-")]
    if program == "sed":
        flags = set(arguments) - set(operands)
        return flags <= {"-n", "-E"} and bool(operands and re.fullmatch(_SED_PRINTS, operands[0]))
    if program == "uniq":  # it writes to a second operand
        return len(operands) < 2 and "--" not in arguments
    return program in _READERS and not _any_is(_READERS[program], arguments)


def reads_folders(words: Sequence[str]) -> bool:
    """Whether it may show the content of files that it does not name."""
    if words[0] == "git":
        return not {"grep", "diff", "show", "-p", "--patch"}.isdisjoint(words)
    return words[0] in ("rg", "diff") or (
        words[0].endswith("grep") and _any_is(r"-\w*[rRd].*|--(rec|d).*", words)
    )


def narrows(check: Sequence[str], words: Sequence[str]) -> bool:
    """Whether `words` call the same test runner as `check`, on other tests or with other output."""
    check, words = _plain(check), _plain(words)
    stem = next((n for n in range(1, len(check) + 1) if _RUNNER.fullmatch(" ".join(check[:n]))), 0)
    extras = (word for word in words[stem:] if word not in check[stem:])
    return bool(stem) and words[:stem] == check[:stem] and all(map(_HARMLESS.fullmatch, extras))


def _plain(words: Sequence[str]) -> list[str]:
    """`python -m pytest` is `pytest`."""
    is_python = re.fullmatch(r"python[\d.]*", words[0].removeprefix(".venv/bin/")) and words[1:2] == ["-m"]
    return list(words[2:] if is_python else [words[0].removeprefix(".venv/bin/"), *words[1:]])


def _any_is(pattern: str, arguments: Sequence[str]) -> bool:
    return bool(pattern) and any(re.fullmatch(pattern, each, re.DOTALL) for each in arguments)
