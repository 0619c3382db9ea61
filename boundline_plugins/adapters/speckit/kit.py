"""Spec Kit's own scripts, which need bash."""

import contextlib
import json
import os
import subprocess
from pathlib import Path
from typing import Any

from boundline_plugins._shared.text.wording import gist
from boundline_plugins.adapters.speckit import features
from boundline_plugins.adapters.speckit.answers import Stop

SCRIPTS = ".specify/scripts/bash"
NEW_FEATURE = f'bash {SCRIPTS}/create-new-feature.sh "TEXT"'


def create_feature(root: Path, goal: str) -> str:
    """It becomes Spec Kit's active feature."""
    options = root / ".specify/init-options.json"
    by_time = options.is_file() and b'"timestamp"' in options.read_bytes()
    words = gist(goal, 200).lstrip("- ") or "feature"
    flags = ["--timestamp"] if by_time else []
    made = _script(root, "create-new-feature", *flags, words)
    return Path(made["SPEC_FILE"]).parent.resolve().relative_to(root).as_posix()


def lay_out(root: Path, feature: str, name: str) -> str | None:
    """Leave `name`.md as Spec Kit does for its own agent. Return the template, if it lies elsewhere."""
    env = {features.VARIABLE: feature, "SPECIFY_FEATURE_NO_PERSIST": "1"}
    env["SPECIFY_FEATURE"] = Path(feature).name  # or older scripts ask for a feature branch
    file = root / feature / f"{name}.md"
    if name == "tasks":
        template = Path(_script(root, "setup-tasks", env=env)["TASKS_TEMPLATE"]).resolve()
        is_usable = template.is_relative_to(root) and template.is_file()
        return template.relative_to(root).as_posix() if is_usable else None
    if name == "plan" and not file.exists():
        _script(root, "setup-plan", env=env)
    elif not (file.exists() and file.read_bytes().strip()):
        file.write_text(_script(root, "resolve-template", f"{name}-template")["TEMPLATE_CONTENT"], "utf-8")
    return None


def template_of(root: Path, name: str) -> str:
    override = f".specify/templates/overrides/{name}-template.md"
    return override if (root / override).is_file() else f".specify/templates/{name}-template.md"


def _script(root: Path, name: str, *arguments: str, env: dict[str, str] | None = None) -> dict[str, Any]:
    script = f"{SCRIPTS}/{name}.sh"
    if not (root / script).is_file():
        raise Stop(
            f"Drafting needs {script}.",
            "Install Spec Kit's bash scripts with `specify init --here --script sh`.",
        )
    done = subprocess.run(
        ["bash", script, "--json", *arguments],
        cwd=root,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode == 0:
        with contextlib.suppress(ValueError, TypeError):
            return dict(json.loads(done.stdout.strip().rpartition("\n")[2]))
    raise Stop(f"{script} failed, with status {done.returncode}: {gist(done.stderr or done.stdout, 400)}")
