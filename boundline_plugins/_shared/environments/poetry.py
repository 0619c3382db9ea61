"""Where Poetry keeps a project's environment. Asking Poetry itself would take a second each time."""

import base64
import hashlib
import os
import re
from pathlib import Path

from boundline_plugins._shared.environments.documents import read_toml, value_at


def uses_poetry(project: Path) -> bool:
    settings = value_at(read_toml(project / "pyproject.toml"), "tool", "poetry")
    return (project / "poetry.lock").exists() or (bool(settings) and not (project / "uv.lock").exists())


def poetry_environment(project: Path) -> Path | None:
    """Return the environment that Poetry has made for this project in its own folder, if there is one."""
    if not uses_poetry(project):
        return None
    folder, name = _environments_folder(project), _environment_name(project)
    version = value_at(read_toml(folder / "envs.toml"), name, "minor") or "*"
    markers = sorted(folder.glob(f"{name}-py{version}/pyvenv.cfg"), key=os.path.getmtime)
    return markers[-1].parent if markers else None


def _environment_name(project: Path) -> str:
    manifest = read_toml(project / "pyproject.toml")
    name = value_at(manifest, "project", "name") or value_at(manifest, "tool", "poetry", "name")
    normalised = re.sub(r"[-_.]+", "-", str(name or "non-package-mode")).lower()
    digest = hashlib.sha256(os.fsencode(project.resolve())).digest()
    safe = re.sub(r'[ $`!*@"\\\r\n\t]', "_", normalised)[:42]
    return f"{safe}-{base64.urlsafe_b64encode(digest).decode()[:8]}"


def _environments_folder(project: Path) -> Path:
    import platformdirs

    home = os.environ.get("POETRY_CONFIG_DIR") or platformdirs.user_config_path("pypoetry")
    files = [read_toml(project / "poetry.toml"), read_toml(Path(home, "config.toml"))]

    def setting(*keys: str) -> str | None:
        variable = "_".join(["poetry", *keys]).upper().replace("-", "_")
        values = [os.environ.get(variable), *(value_at(file, *keys) for file in files)]
        return next((str(value) for value in values if value), None)

    cache = setting("cache-dir") or platformdirs.user_cache_dir("pypoetry")
    folder = setting("virtualenvs", "path") or "{cache-dir}/virtualenvs"
    data = os.environ.get("POETRY_HOME") or platformdirs.user_data_dir("pypoetry")
    return project / Path(folder.replace("{cache-dir}", cache).replace("{data-dir}", data)).expanduser()
