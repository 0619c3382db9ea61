"""The programs that only read, and what they read."""

import getopt
import re
from collections.abc import Sequence

_SHOW_NO_CONTENT = ("ls", "stat", "test", "du", "wc", "find", "tree", "realpath", "readlink", "cd")
_TAKE_NO_FILE = ("pwd", "echo", "printf", "tr", "true", "false", "which", "basename", "dirname")
_SEARCH = ("grep", "egrep", "fgrep", "rg")
_PRINT = ("cat", "head", "tail", "nl", "cut", "tac", "comm", "cmp", "diff", "od", "sha256sum", "md5sum")
#: The arguments with which a program does more than read. Long options may be abbreviated.
_DOES_MORE = {
    **dict.fromkeys([*_SHOW_NO_CONTENT, *_TAKE_NO_FILE, *_SEARCH, *_PRINT], ""),
    **dict.fromkeys(["wc", "du"], r"--f.*"),
    "rg": r"--(pre|hostname-bin|search-zip).*|-\w*z.*",
    "find": r"-(exec|ok|delete|fprint|fls|files0).*",
    "sort": r"-\w*[oT].*|--(o|co|t|fi).*",
    "tree": r"-\w*[oR].*",
    "file": r"-\w*[Cf].*|--(co|fi).*",
    "printf": r"-v.*|.*%[^a-zA-Z]*n.*",
    "test": r"-[vR]",
    "jq": r".*\b(import|include)\b.*",
}
_GIT_READS = {
    *("status", "diff", "log", "show", "blame", "grep", "shortlog", "ls-files", "ls-tree"),
    *("rev-parse", "rev-list", "merge-base", "describe", "cat-file", "check-ignore"),
}
_GIT_DOES_MORE = r"--(ou|op|ext|exec|textc|filters|h|show-sig).*|-\w*O.*"
_WHOLE_LINES = re.compile(
    r"git (branch( (-a|-r|-vv?|--all|--list|--show-current))*|tag( -l| --list)?|stash list|reflog)"
    r"|(python[\d.]*|pip3?|pytest|node|npm|git|cargo|rustc) (--version|-V)|go version|command -v [\w.-]+"
)
_GREP_SHORT = "EFGPiwxvrRnhHosaITbzZe:A:B:C:m:"
_GREP_LONG = (
    *("recursive", "line-number", "ignore-case", "word-regexp", "invert-match", "only-matching", "color="),
    *("extended-regexp", "fixed-strings", "perl-regexp", "regexp=", "context=", "max-count="),
    *("include=", "exclude=", "exclude-dir=", "no-filename", "with-filename", "no-messages"),
)
_LINE = r"(\d+|\$|/[^/\\\[\n]*/)"
#: The flags that these may have, and the scripts that only print.
_SCRIPTS = {
    "sed": ({"-n", "-E", "-e"}, rf"({_LINE}(,\+?{_LINE})?[pq];? *)+"),
    "awk": (set[str](), r"(NR|[\d\s<>=&|,])*(\{ *print(NR|NF|[$\d\s,]|\"[\w :]*\")*\})?"),
}


def plain(words: Sequence[str]) -> list[str]:
    """Return the words without what only says where or how long the program runs."""
    words = list(words)
    while match := re.match(r"(time|timeout\0\d+[smh]?)\0(?!-)", "\0".join(words)):
        del words[: match[0].count("\0")]
    while words[0] == "git" and (match := re.match(r"(--no-pager|-C\0\.)\0", "\0".join(words[1:]))):
        del words[1 : 1 + match[0].count("\0")]
    return words


def delegated(words: Sequence[str], before: Sequence[str]) -> list[str] | None:
    """Return the search or count that `find -exec`, or `xargs` behind a `find`, runs on what is found."""
    find, inner = list(before), list(words[1:])
    if words[0] == "find" and "-exec" in words and list(words[-2:]) in (["{}", "+"], ["{}", ";"]):
        find, inner = list(words[: words.index("-exec")]), list(words[words.index("-exec") + 1 : -2])
    elif words[0] != "xargs":
        return None
    if inner[:1] in (["-0"], ["-r"]):
        del inner[0]
    lists = find[:1] == ["find"] and only_reads(find) and "-printf" not in find
    is_simple = inner[:1] in (["grep"], ["wc"]) and {";", "+"}.isdisjoint(inner) and only_reads(inner)
    return inner if lists and is_simple else None


def finder(words: Sequence[str], before: Sequence[str]) -> Sequence[str]:
    """Return the `find` that lists the files for what these words have `delegated`."""
    return before if words[0] == "xargs" else words[: words.index("-exec")]


def only_reads(words: Sequence[str]) -> bool:
    program, *arguments = words
    rest = [each for each in arguments if each == "-" or not each.startswith("-")]
    if _WHOLE_LINES.fullmatch(" ".join(words)) and not any(" " in word for word in words):
        return True
    if program == "git":
        return bool(arguments) and arguments[0] in _GIT_READS and not _any_is(_GIT_DOES_MORE, arguments)
    if program in _SCRIPTS:
        flags, script = _SCRIPTS[program]
        has_one_script = bool(rest) and "-e" not in arguments[arguments.index(rest[0]) :]
        return has_one_script and set(arguments) - set(rest) <= flags and bool(re.fullmatch(script, rest[0]))
    if program == "uniq":  # it writes to a second operand
        return len(rest) < 2 and "--" not in arguments
    return program in _DOES_MORE and not _any_is(_DOES_MORE[program], arguments)


def operands(words: Sequence[str]) -> list[str]:
    """Return the arguments that may name files, and so not a search's pattern or what it leaves out."""
    program, *arguments = words[1:] if list(words[:2]) == ["git", "grep"] else words
    if program in _TAKE_NO_FILE:
        return []
    if program == "cut":
        return _without(r"-d\0?[^\0]", arguments)
    if program in _SEARCH:
        arguments = _without(r"--exclude(-dir)?[=\0][^\0]*|-[ABCm]\0\d+", arguments)
        if not _any_is(r"-[a-zA-Z]*[ef].*|--(reg|file(?!s-with)).*|--", arguments):
            pattern = next((each for each in arguments if not each.startswith("-")), None)
            if pattern is not None:
                arguments.remove(pattern)
    return arguments


def grep_options(arguments: Sequence[str]) -> list[str] | None:
    """Return the options and patterns of a `grep`, without its files. None if one is not a common one."""
    try:
        options, rest = getopt.gnu_getopt(list(arguments), _GREP_SHORT, list(_GREP_LONG))
    except getopt.GetoptError:
        return None
    if not any(name in ("-e", "--regexp") for name, _ in options):
        options += [("-e", pattern) for pattern in rest[:1]]
    words = []
    for name, value in options:
        if name in ("-e", "--regexp"):
            words += ["-e", value]
        elif name.startswith("--") and value:
            words.append(f"{name}={value}")
        else:
            words.append(name + value)
    return words


def shows_content(words: Sequence[str]) -> bool:
    return words[0] not in _SHOW_NO_CONTENT


def reads_folders(words: Sequence[str]) -> bool:
    """Whether it may show the content of files that it does not name."""
    if words[0] == "git":
        patches = _any_is(r"-[a-zA-Z]*[puUcLW].*|--(patch|unified|cc|word|color-words|binary).*", words)
        only_names = _any_is(r"--(stat|numstat|shortstat|name-only|name-status)", words) and not patches
        return not only_names and (
            words[1] in ("grep", "diff", "show", "cat-file") or (words[1] == "log" and patches)
        )
    return words[0] in ("rg", "diff") or (words[0] in _SEARCH and _any_is(r"-\w*[rRd].*|--(rec|d).*", words))


def _without(pattern: str, arguments: Sequence[str]) -> list[str]:
    """`pattern` matches whole arguments, which a zero byte separates."""
    return re.sub(rf"\0(?:{pattern})(?=\0)", "", "\0".join(["", *arguments, ""])).split("\0")[1:-1]


def _any_is(pattern: str, arguments: Sequence[str]) -> bool:
    return bool(pattern) and any(re.fullmatch(pattern, each, re.DOTALL) for each in arguments)
