"""What cannot hurt in a private checkout: writing to its own repository, and to files that are reset."""

import posixpath
from collections.abc import Sequence

from boundline_core.api import Git, PathsLeftOut, Services
from boundline_plugins._shared.secrets.sensitive import sensitive_kind
from boundline_plugins.guardians.shadow.places import Places

#: With these options, git shows no ignored or denied file, and starts no program but the project's hooks.
_GIT = {
    "add": {"-A", "--all", "-u", "--update", "--"},
    "commit": {
        "-m",
        "--message",
        "-a",
        "--all",
        "-am",
        "-q",
        "--quiet",
        "-qm",
        "-qam",
        "--amend",
        "--no-edit",
    },
    "stash": {"-m", "--message", "-q", "--quiet", "-u", "--include-untracked", "-k", "--keep-index", "--"},
}
_STASH_VERBS = ("push", "save", "pop", "apply", "drop", "list")
_FILE_PROGRAMS = {"rm": {"-r", "-R", "-f", "-rf", "-fr"}, "mkdir": {"-p"}, "rmdir": set(), "touch": set()}


def is_harmless(words: Sequence[str], places: Places, services: Services) -> bool:
    """Return whether a command writes only what never lands. What it does to the tree is judged later."""
    if not _applies(services):
        return False
    program, *arguments = words
    options = {word.partition("=")[0] for word in arguments if word.startswith("-")}
    operands = [word for word in arguments if not word.startswith("-")]
    if program == "git" and arguments and arguments[0] in _GIT:
        verb = arguments[1] if arguments[0] == "stash" and arguments[1:] else "push"
        return options <= _GIT[arguments[0]] and (verb in _STASH_VERBS or verb.startswith("-"))
    if program in _FILE_PROGRAMS and options <= _FILE_PROGRAMS[program]:
        return all(is_reset(path, services) for word in operands for path in places.paths(word))
    return False


def is_reset(path: str, services: Services) -> bool:
    """Return whether what a command writes at this path is taken back before the checks."""
    if not _applies(services) or posixpath.isabs(path) or {".git", ".boundline"} & set(path.split("/")):
        return False
    if path == "." or any(f"{file}/".startswith(f"{path}/") for file in services.files()):
        return False
    for event in services.events_of(PathsLeftOut):
        if any(f"{path}/".startswith(f"{place.rstrip('/')}/") for place in event.paths):
            return True
    # The worker may have written the rule that ignores it, and such a file lands.
    return not sensitive_kind(path) and Git(services.root).output("check-ignore", f"./{path}") is not None


def _applies(services: Services) -> bool:
    return services.in_copy and services.settings.shadow == "standard"
