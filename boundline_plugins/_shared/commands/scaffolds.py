"""The folder for a new package of plugins."""

import re
from collections.abc import Collection
from pathlib import Path

from boundline_core.api import BoundlineError, workspace_folder

_NAME = re.compile(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*")
_LONGEST_NAME = 50


def new_folder(name: str, kind: str, taken: Collection[str], example: str) -> Path:
    folder = Path(workspace_folder() or "", name)
    if len(name) > _LONGEST_NAME or not _NAME.fullmatch(name):
        problem = (
            f"{name!r} cannot name the {kind}. Use up to {_LONGEST_NAME} lower-case letters, digits and "
            f"hyphens, starting with a letter, such as {example}."
        )
    elif name in taken:
        problem = f"The name {name} is taken by another {kind}."
    elif folder.exists() or folder.is_symlink():
        problem = f"{folder} exists, and nothing is overwritten."
    else:
        return folder
    words = "guardian new NAME --policy" if kind == "policy" else f"{kind} new NAME"
    raise BoundlineError(problem, code="name_invalid", next_command=f"boundline {words}")
