"""The queue on a real Dask scheduler and real workers, all on loopback."""

import contextlib
import json
import re
import signal
import socket
import subprocess
import threading
import zlib

import pytest
from goals import ABSOLUTE, absolute, add, column, listing, repository, set_up, work
from support import FINISH, KEY, call, error, is_running, wait_for

pytestmark = pytest.mark.real_dask

OPERATORS_KEY = "sk-dummy-93d07c41be5a2f86"


class Cluster(contextlib.ExitStack):
    """Whoever connects to `address` reaches the scheduler through a relay, which keeps what passes."""

    def __init__(self, project):
        super().__init__()
        self._project, self.traffic = project, []
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self._relay = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.address = f"tcp://127.0.0.1:{self._relay.getsockname()[1]}"

    def start_scheduler(self, **env):
        self.scheduler = self._start("scheduler", f"--host=tcp://127.0.0.1:{self._port}", env=env)
        wait_for(lambda: socket.socket().connect_ex(("127.0.0.1", self._port)) == 0)
        threading.Thread(target=self._accept, daemon=True).start()

    def start_worker(self, *prefix, **env):
        """Each has a home of its own, as on another machine."""
        home = self._project.home / f"machine{len(list(self._project.home.glob('machine*')))}"
        (home / ".config/boundline").mkdir(parents=True)
        (home / ".config/boundline/config.toml").write_text('disable = ["guardians.bandit"]\n')
        flags = "--host=127.0.0.1", "--nthreads=1", "--no-nanny", f"--local-directory={home}"
        return self._start("worker", self.address, *flags, env={"HOME": str(home), **env}, prefix=prefix)

    def _start(self, *arguments, env, prefix=()):
        command = [*prefix, "dask", *arguments, "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(command, cwd=self._project.home, env=self._project.env | env, **quiet)
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, far = self._relay.accept()[0], socket.create_connection(("127.0.0.1", self._port))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, target):
        self.traffic.append(passed := bytearray())
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                passed += data
                target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def everything_sent(self):
        """All that has passed, with the members of each archive unpacked."""
        texts = list(map(bytes, self.traffic))
        for stream in texts[:]:
            for header in re.finditer(rb"PK\x03\x04.{22}(..)(..)", stream, re.DOTALL):
                start = header.end() + sum(int.from_bytes(size, "little") for size in header.groups())
                with contextlib.suppress(zlib.error):
                    texts.append(zlib.decompressobj(-15).decompress(stream[start : start + 100_000]))
        return b"".join(texts)


@pytest.fixture
def cluster(project):
    with Cluster(set_up(project)) as cluster:
        yield cluster


def test_twenty_repositories_arrive_once_though_a_worker_is_killed(project, cluster, model):
    edits = [
        call("edit_file", path="a.py", old="return x", new="return abs(x)"),
        call("edit_file", path="test_a.py", old="    def test_one", new=NEGATIVE + "    def test_one"),
    ]
    logins, begun = set(), []

    def reply(handler):
        logins.add(handler.headers["Authorization"])
        if handler.asked["messages"][-1]["role"] == "tool":
            return handler.answer(FINISH)
        begun.append(handler.path)
        if sum(path.startswith("/doomed") for path in begun) == 3 and handler.path.startswith("/doomed"):
            doomed.kill()
            return doomed.wait()
        return handler.answer(edits)

    model.scripts = {"scripted": [reply]}
    url = project.env.pop("OPENAI_BASE_URL")
    project.env["OPENAI_API_KEY"] = OPERATORS_KEY
    cluster.start_scheduler()
    doomed = cluster.start_worker(OPENAI_API_KEY=KEY, OPENAI_BASE_URL=url.replace("/v1", "/doomed/v1"))
    cluster.start_worker(OPENAI_API_KEY=KEY, OPENAI_BASE_URL=url)
    repositories = [repository(project, f"r{number}") for number in range(20)]
    flags = "--model=openai:scripted", "--planner=direct", "--attempts=1", "--trust"
    project.boundline(
        "queue", "add", "Give absolute values", listing(project, *(git.root for git in repositories)), *flags
    )

    result = project.boundline("queue", "run", f"--scheduler={cluster.address}", "--json", timeout=900)
    assert (result.exit_code, column(result, "proof")) == (0, ["proven"] * 20)
    assert doomed.returncode == -signal.SIGKILL
    assert len(begun) == 21  # only the one that was running began again
    for git, branch in zip(repositories, column(result, "branch"), strict=True):
        assert git("branch", "--list", "boundline/*").split() == [branch]
        assert (git("show", f"{branch}:a.py"), git("rev-list", "--count", branch)) == (ABSOLUTE, "2\n")

    sent = cluster.everything_sent()
    assert logins == {f"Bearer {KEY}"}
    assert b'"kind": "verdict.reached"' in sent  # so the journals have been searched too
    assert KEY.encode() not in sent
    assert OPERATORS_KEY.encode() not in sent


NEGATIVE = "    def test_negative(self):\n        self.assertEqual(f(-2), 2)\n\n"


def test_the_workspaces_own_goal_runs_on_a_machine_without_its_path_and_lands(project, cluster):
    if subprocess.run(["unshare", "--map-root-user", "--mount", "true"], check=False).returncode:
        pytest.skip("the path can be hidden only in a mount namespace")
    hide = f'mount -t tmpfs none {project.root} && exec "$@"'
    cluster.start_scheduler()
    cluster.start_worker("unshare", "--map-root-user", "--mount", "sh", "-c", hide, "-")
    for name in "ab":
        add(project, absolute(name))
    assert column(work(project, f"--scheduler={cluster.address}"), "proof") == ["proven", "proven"]
    assert b"git bundle" in cluster.everything_sent()
    assert project.boundline("land", "1", "2").exit_code == 0
    assert project.read("b.py") == ABSOLUTE


def test_a_worker_that_comes_late_is_waited_for_and_ctrl_c_stops_its_job(project, cluster):
    pid = project.home / "pid"
    add(project, f"import os, time\nopen({str(pid)!r}, 'w').write(str(os.getpid()))\ntime.sleep(120)")
    cluster.start_scheduler()
    assert error(work(project, f"--scheduler={cluster.address}", "--wait=0.5")) == (4, "no_workers")
    with project.start("queue", "run", f"--scheduler={cluster.address}") as process:
        assert any("has no worker" in line for line in process.stderr)
        cluster.start_worker()
        wait_for(lambda: pid.exists() and pid.read_text())
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    wait_for(lambda: not is_running(int(pid.read_text())))
    assert column(project.boundline("queue", "list", "--json"), "state") == ["queued"]

    pid.unlink()
    with project.start("queue", "run", f"--scheduler={cluster.address}") as process:
        wait_for(pid.exists)
        cluster.scheduler.kill()
        said = "".join(process.communicate())
    assert (process.returncode, "Traceback" in said) == (4, False)
    assert f"The Dask scheduler at {cluster.address}" in said


def test_a_scheduler_that_is_not_there_or_has_another_version_is_named(project, cluster):
    add(project, absolute("a"))
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        unreachable = work(project, f"--scheduler={address}")
    assert error(unreachable) == (4, "scheduler_unreachable")
    assert address in unreachable.json["error"]["message"]
    assert error(work(project, "--scheduler=carrier://pigeon")) == (2, "scheduler_invalid")

    (other := project.home / "other/boundline-9.9.dist-info").mkdir(parents=True)
    (other / "METADATA").write_text("Metadata-Version: 2.1\nName: boundline\nVersion: 9.9\n")
    cluster.start_scheduler(PYTHONPATH=str(other.parent))
    refused = work(project, f"--scheduler={cluster.address}")
    assert error(refused) == (2, "version_differs")
    assert "has Boundline 9.9" in json.dumps(refused.json)
