"""The real installers, which are fetched once, and a user's way of running them."""

import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from invoking import shell

_FROM_PYPI = ["uv==0.14.0", "poetry==2.5.4"]
_FROM_NPM = ["pnpm@10.34.11", "classic@npm:yarn@1.22.22", "berry@npm:@yarnpkg/cli-dist@4.19.0"]
_PROGRAMS = {
    "uv": ("uv", "venv/bin/uv"),
    "poetry": ("poetry", "venv/bin/poetry"),
    "pnpm": ("pnpm", "node_modules/pnpm/bin/pnpm.cjs"),
    "yarn": ("yarn", "node_modules/classic/bin/yarn.js"),
    "berry": ("yarn", "node_modules/berry/bin/yarn.js"),
}
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "PIP_CERT", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


def provide(project, *names):
    """Put these installers on the project's PATH, and nothing that stands beside them."""
    folder, programs = _fetched(), project.home / "installers"
    programs.mkdir()
    for name in names:
        program, path = _PROGRAMS[name]
        (folder / path).chmod(0o755)
        (programs / program).symlink_to(folder / path)
    project.env |= {name: os.environ[name] for name in _CERTIFICATES if name in os.environ}
    project.env |= {
        "PATH": f"{programs}{os.pathsep}{project.env['PATH']}",
        "UV_PYTHON_DOWNLOADS": "never",
        "POETRY_KEYRING_ENABLED": "false",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "npm_config_update_notifier": "false",
        "YARN_ENABLE_TELEMETRY": "0",
    }
    for name, variable in ("yarn", "YARN_REGISTRY"), ("berry", "YARN_NPM_REGISTRY_SERVER"):
        if name in names:
            project.env[variable] = subprocess.check_output(["npm", "get", "registry"], text=True).strip()


def by_hand(project, command):
    done = shell(project, command)
    assert done.returncode == 0, done.stdout
    return done.stdout.strip()


def _fetched():
    import fcntl

    folder = Path(tempfile.gettempdir(), "-".join(["boundline-tests", *_FROM_PYPI, _FROM_NPM[0]]))
    with Path(f"{folder}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
            venv.create(folder / "venv", symlinks=True)
            pip = [sys.executable, "-m", "pip", f"--python={folder / 'venv/bin/python'}", "install", "-q"]
            subprocess.run([*pip, *_FROM_PYPI], check=True)
            npm = ["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", "--no-bin-links"]
            subprocess.run([*npm, "--prefix=.", *_FROM_NPM], cwd=folder, check=True)
            (folder / "ready").touch()
    return folder
