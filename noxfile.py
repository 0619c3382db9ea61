"""`nox` runs the tests and the linters. The other sessions are asked for by name."""

import os
import re
import tempfile
from pathlib import Path

import nox

PROJECT = nox.project.load_toml("pyproject.toml")
TOOLCHAINS = [
    "go-nocgo=1.26.3",
    "nodejs=20.20",
    "rust=1.95",
    "cargo-nextest=0.9.132",
    "cmake=4.4",
    "make",
    "bubblewrap",
]
JVM = ["openjdk=21", "maven=3.9.16", "gradle=9.3.1"]
OLLAMA = ["ollama=0.24.0=cpu*"]
LLAMA = ["llama.cpp=9222=cpu*"]
AGENTS = [
    "@anthropic-ai/claude-code@2.1.358",
    "@google/gemini-cli@0.72.0",
    "@openai/codex@0.177.3",
    "opencode-ai@1.19.5",
]
WORKERS = f"--numprocesses={(os.cpu_count() or 1) + 1}"  # one more, as tests also wait
RIVAL = ["mini-swe-agent==2.4.6", "litellm==1.81.10"]
SPECIFY = "specify-cli==1.2.3"
BENCHMARKS = [
    "guarding",
    "checking",
    "councils",
    "routing",
    "overhead",
    "strength",
    "looking",
    "samples",
    "startup",
    "rival",
    "size",
    "scale",
    "plans",
    "many_goals",
    "checkouts",
    "indexing",
    "retrieval",
]
nox.options.sessions = ["lint", "tests"]


def install(session: nox.Session, group: str) -> None:
    """As a user would: built and installed, not linked to the checkout."""
    session.install("--constraint=constraints.txt", ".[all]", *nox.project.dependency_groups(PROJECT, group))


def test(session: nox.Session, *options: str, path: str | None = None) -> None:
    """In a random order, which `-- --randomly-seed=N` changes."""
    session.run("pytest", "--randomly-seed=1", *options, *session.posargs, env={"PATH": path} if path else {})


def run_offline(session: nox.Session, *command: str | Path, path: str, **env: str | Path) -> None:
    """With an empty HOME and environment, and only loopback. Nothing that it starts lives on."""
    isolated = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid():
        isolated.append("--map-root-user")
    with tempfile.TemporaryDirectory() as home:
        variables = (f"{name}={value}" for name, value in {"HOME": home, "PATH": path, **env}.items())
        loopback = ["bash", "-c", 'ip link set lo up && "$@"; exit', "-"]
        session.run("env", "-i", *variables, *isolated, *loopback, *command, external=True)


def path_with(session: nox.Session, packages: list[str]) -> str:
    """A PATH that has these programs from conda-forge."""
    programs = session.cache_dir / "-".join(packages).replace("*", "").replace("=", "-")  # cmake fails on =
    if not programs.exists():
        create = ["micromamba", "create", "--quiet", "--yes", "--channel=conda-forge", f"--prefix={programs}"]
        session.run(*create, *packages, external=True)
    return os.pathsep.join([session.bin, str(programs.resolve() / "bin"), os.environ["PATH"]])


@nox.session
def lint(session: nox.Session) -> None:
    """Run ruff, mypy and import-linter."""
    install(session, "lint")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("mypy", "--strict", "adapter-template/src")
    session.run("mypy", ".github/actions/check")
    session.run("lint-imports")


@nox.session
def tests(session: nox.Session) -> None:
    """Run the default suite, which downloads no model."""
    install(session, "test")
    test(session, WORKERS, "--dist=worksteal")


@nox.session
def examples(session: nox.Session) -> None:
    """Run the manual's examples, each command in a new interpreter."""
    install(session, "test")
    test(session, WORKERS, "-m", "examples")


@nox.session
def oldest(session: nox.Session) -> None:
    """Run the default suite with every dependency at its lower bound."""
    project = PROJECT["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    bounds = {re.match(r"[^,;]+", each)[0] for group in groups for each in group if ">=" in each}
    pins = sorted(bound.replace(">=", "==") for bound in bounds)
    session.install(".[all]", *pins, *nox.project.dependency_groups(PROJECT, "test"))
    test(session, WORKERS, "--dist=worksteal")


@nox.session
def package(session: nox.Session) -> None:
    """Install the wheel, the sdist and a git URL outside the checkout, and run the main job with each."""
    install(session, "package")
    test(session, WORKERS, "-m", "real_install")


@nox.session
def workflows(session: nox.Session) -> None:
    """Check the workflows, the actions' steps and the manual's CI examples. It needs micromamba."""
    session.install("--constraint=constraints.txt", "pyyaml")
    path = path_with(session, ["actionlint=1.7.12", "shellcheck"])
    session.run("python", "tests/workflow_lint.py", env={"PATH": path})


@nox.session
def docs(session: nox.Session) -> None:
    """Write the generated pages of the manual anew, and add what is new to the listing of the surface."""
    install(session, "test")
    session.run("python", "tests/reference.py")
    session.run("python", "tests/surface.py")


@nox.session
def lock(session: nox.Session) -> None:
    """Write constraints.txt anew. With `-- --upgrade`, take the latest versions."""
    session.install("uv")
    groups = (f"--group={name}" for name in PROJECT["dependency-groups"])
    compile = [
        "uv",
        "pip",
        "compile",
        "--quiet",
        "--universal",
        "--python-version=3.11",
        "--all-extras",
        *groups,
    ]
    plain = ["--no-header", "--no-annotate", "--output-file=constraints.txt"]
    session.run(*compile, *plain, *session.posargs, "pyproject.toml")


@nox.session
def tools(session: nox.Session) -> None:
    """Test against the real runners, linters and sandbox, and try every cheat. It needs micromamba."""
    install(session, "tools")
    test(session, WORKERS, "-m", "real_tools", path=path_with(session, TOOLCHAINS + JVM))


@nox.session
def ollama(session: nox.Session) -> None:
    """Run the `openai` and `ollama` providers against a real Ollama and model. It needs micromamba."""
    install(session, "test")
    test(session, "-m", "real_ollama", path=path_with(session, OLLAMA))


@nox.session
def llama(session: nox.Session) -> None:
    """Send a run's, a council's and the judge's requests to a real `llama-server`. It needs micromamba."""
    install(session, "llama")
    test(session, "-m", "real_llama", path=path_with(session, LLAMA))


@nox.session
def speckit(session: nox.Session) -> None:
    """Take two features in a row to `proven`, in a project that the real Spec Kit has set up."""
    install(session, "test")
    session.install(SPECIFY)
    test(session, "-m", "real_speckit")


@nox.session
def agents(session: nox.Session) -> None:
    """Run the four real coding agents against a scripted provider, with no network. It needs Linux."""
    install(session, "test")
    path = path_with(session, ["nodejs=20.20", "bubblewrap"])
    modules = session.cache_dir.resolve() / "agents/node_modules"
    npm = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", f"--prefix={modules.parent}"]
    session.run(*npm, *AGENTS, env={"PATH": path}, external=True, silent=True)
    for script in ("@anthropic-ai/claude-code/install.cjs", "opencode-ai/postinstall.mjs"):
        run_offline(session, "node", modules / script, path=path)
    pytest = ["pytest", "--randomly-seed=1", "-m", "real_agents", *session.posargs]
    run_offline(session, *pytest, path=path, BOUNDLINE_TEST_AGENTS=modules / ".bin")


@nox.session
def dask(session: nox.Session) -> None:
    """Take a goal through 20 repositories on a real Dask cluster on loopback, and kill a worker meanwhile."""
    install(session, "test")
    test(session, "-m", "real_dask")


@nox.session
def browser(session: nox.Session) -> None:
    """Open the report in the `chromium` on the PATH."""
    install(session, "browser")
    test(session, "-m", "real_browser")


@nox.session
def crash(session: nox.Session) -> None:
    """Stop real runs at their writes by a kill, a full disk, Ctrl+C and the deletion of their checkout."""
    install(session, "test")
    test(session, WORKERS, "-m", "exhaustive")


@nox.session
def demo(session: nox.Session) -> None:
    """Run the demo once with the real model, seeded, and search with the real embedding model."""
    install(session, "test")
    test(session, "-m", "real_model")


@nox.session
def bench(session: nox.Session) -> None:
    """Measure every target, or those that are named, as in `nox -s bench -- retrieval`."""
    install(session, "bench")
    missed = []
    for name in session.posargs or BENCHMARKS:
        try:
            if name == "rival":
                bench_rival(session)
            else:
                session.run("python", f"tests/benchmarks/{name}.py")
        except nox.command.CommandFailed:
            missed.append(name)
    if missed:
        session.error(f"A target is missed in: {', '.join(missed)}")


def bench_rival(session: nox.Session) -> None:
    """Each is installed by itself, without extras."""
    ours, theirs = (session.cache_dir.resolve() / name for name in ("base", "rival"))
    for folder, packages in (ours, ["--constraint=constraints.txt", ".", "pytest"]), (theirs, RIVAL):
        session.run("python", "-m", "venv", folder)
        session.run(folder / "bin/pip", "install", *packages, external=True, silent=True)
    benchmark = [ours / "bin/python", "tests/benchmarks/rival.py", theirs / "bin/mini"]
    run_offline(session, *benchmark, path=os.environ["PATH"])


@nox.session
def rewriting(session: nox.Session) -> None:
    """Measure the real model on the demo over 20 seeds, and on ten other bugs."""
    install(session, "test")
    session.run("python", "tests/benchmarks/rewriting.py")
