"""Preparing a new clone, with stand-ins for the installers."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from boundline_core.api import BoundlineError, Install, Workspace
from boundline_plugins.commands.queue import environment
from boundline_plugins.commands.queue.environment import describe, install, installs_for

SECRET = "correct-horse-battery-staple"
LEAVES_A_CHILD = 'sleep 60 & echo $! > "$HOME/new"; mv "$HOME/new" "$HOME/pid"; wait'


@pytest.fixture
def clone(project, own_home, tmp_path, monkeypatch):
    project.write({"pyproject.toml": '[dependency-groups]\ndev = ["pytest"]', "uv.lock": "locked"})
    project.commit()
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("SHOP_API_TOKEN", SECRET)
    monkeypatch.delenv("BOUNDLINE_TRUST", raising=False)
    return project


@pytest.fixture
def uv(tmp_path):
    def write(script):
        (tmp_path / "bin/uv").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin/uv").chmod(0o755)

    return write


def prepare(clone):
    workspace = Workspace(clone.root)
    install(workspace, installs_for(workspace))


def failure(clone):
    with pytest.raises(BoundlineError) as caught:
        prepare(clone)
    assert caught.value.code == "install_failed"
    return str(caught.value)


def test_an_install_leaves_nothing_for_git_to_show(clone, uv):
    uv("mkdir .venv; touch .venv/a 'made [1].txt '; echo other > uv.lock; rm pyproject.toml")
    prepare(clone)
    assert (clone.root / ".venv/a").exists()
    assert clone.read("uv.lock") == "locked"
    assert clone.git("status", "--porcelain") == ""


def test_what_was_changed_before_stays_as_it_is(clone, uv):
    clone.write({"uv.lock": "mine", "notes.txt": ""})
    uv("true")
    prepare(clone)
    assert clone.git("status", "--porcelain") == " M uv.lock\n?? notes.txt\n"


def test_an_installer_gets_no_secret_and_no_other_environment(clone, uv, monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "PIP_TARGET"):
        monkeypatch.setenv(name, "/elsewhere")
    uv('echo "$SHOP_API_TOKEN$VIRTUAL_ENV$CONDA_PREFIX$PIP_TARGET$UV_PROJECT_ENVIRONMENT" > seen')
    prepare(clone)
    assert clone.read("seen") == ".venv\n"


def test_a_repository_cannot_ask_for_a_secret_untrusted(clone, uv):
    clone.write({".boundline/config.toml": 'pass_env = ["SHOP_API_TOKEN"]'})
    uv("touch ran")
    with pytest.raises(BoundlineError, match="pass_env: SHOP_API_TOKEN"):
        prepare(clone)
    assert not (clone.root / "ran").exists()


def test_a_failure_has_the_command_and_the_masked_end_of_its_output(clone, uv):
    uv(f"seq 100; echo refused {SECRET}; exit 3")
    first, *lines = failure(clone).splitlines()
    assert first == "The install `uv sync --frozen --group=dev` failed with exit status 3."
    assert lines == [*(f"  {n}" for n in range(82, 101)), "  refused [secret:SHOP_API_TOKEN]"]


def test_a_missing_installer_is_named_before_any_other_runs(clone):
    installs = [Install(folder=clone.root, advice="", command=each) for each in ("touch ran", "no-such sync")]
    with pytest.raises(BoundlineError, match="no-such is not on the PATH"):
        install(Workspace(clone.root), installs)
    assert not (clone.root / "ran").exists()


def test_an_environment_that_is_a_link_out_of_the_clone_is_refused(clone, uv):
    uv("true")
    (clone.root / ".venv").symlink_to(clone.home)
    assert ".venv is a link out of the clone" in failure(clone)


def test_the_line_to_trust_cannot_steer_a_terminal(tmp_path):
    line = describe(Install(folder=tmp_path / "a\n\x1b[2K", advice="", command="npm ci"), tmp_path)
    assert line == r"(cd './a\n\x1b[2K' && npm ci)"


def is_running(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_timeout_leaves_no_child(clone, uv, tmp_path, monkeypatch):
    monkeypatch.setattr(environment, "_MOST_SECONDS", 1)
    uv(LEAVES_A_CHILD)
    assert "was stopped after" in failure(clone)
    assert not is_running(tmp_path / "pid")


def test_ctrl_c_leaves_no_child(clone, uv, tmp_path):
    uv(LEAVES_A_CHILD)
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"from {environment.__name__} import *\n"
        "install(Workspace(), installs_for(Workspace()))"
    )
    with subprocess.Popen([sys.executable, "-c", program], cwd=clone.root, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not (tmp_path / "pid").exists():
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
    assert not is_running(tmp_path / "pid")
