"""The environment variables that a child process may inherit."""

import os
import re
from collections.abc import Callable, Collection

from boundline_core.system.secrets.command_lines import secret_in
from boundline_core.system.secrets.values import is_secret, is_secret_variable

_GIT_SETTING = re.compile(r"GIT_CONFIG_(COUNT|(KEY|VALUE)_\d+)")

#: These lead git to another repository or change what a path means, as they do inside a git hook.
_GIT_LOCATION = re.compile(
    r"GIT_(DIR|COMMON_DIR|(IMPLICIT_)?WORK_TREE|INDEX_FILE|(INTERNAL_SUPER_)?PREFIX|NAMESPACE|QUARANTINE_PATH"
    r"|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|(GRAFT|SHALLOW)_FILE|REPLACE_REF_BASE|CONFIG|\w+_PATHSPECS)"
)


def safe_environment(holds_secret: Callable[[str], bool], allowed: Collection[str]) -> dict[str, str]:
    """Return this process's variables, less secrets and those that would lead git to another repository."""
    kept = {}
    for name, value in os.environ.items():
        if _GIT_SETTING.fullmatch(name):
            continue
        is_withheld = _GIT_LOCATION.fullmatch(name) or is_secret_variable(name, value) or holds_secret(value)
        if name in (*allowed, "PATH", "HOME") or not is_withheld:
            kept[name] = value
    return kept | _git_settings(holds_secret, allowed)


def _git_settings(holds_secret: Callable[[str], bool], allowed: Collection[str]) -> dict[str, str]:
    """Return git's numbered settings without the secret ones, renumbered, as git dies of a gap."""
    count = os.environ.get("GIT_CONFIG_COUNT", "")
    if not count.isdecimal():
        return {}
    kept: dict[str, str] = {}
    for number in range(min(int(count), len(os.environ))):
        names = f"GIT_CONFIG_KEY_{number}", f"GIT_CONFIG_VALUE_{number}"
        key, value = map(os.environ.get, names)
        if key is None or value is None:
            continue
        setting = f"{key} {value}"
        is_withheld = holds_secret(setting) or is_secret(key.rpartition(".")[2], value) or secret_in(setting)
        if not is_withheld or any(name in allowed for name in names):
            place = len(kept) // 2
            kept |= {f"GIT_CONFIG_KEY_{place}": key, f"GIT_CONFIG_VALUE_{place}": value}
    return kept | {"GIT_CONFIG_COUNT": str(len(kept) // 2)}
