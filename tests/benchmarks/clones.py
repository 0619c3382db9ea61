"""A public project's clone, installed as its users would, and deliberate breaks in its source."""

import os
import re
import signal
import subprocess
from fnmatch import fnmatch
from pathlib import PurePosixPath

MANIFESTS = [
    *("pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt", "*.lock"),
    *("package.json", "package-lock.json", "pnpm-*.yaml"),
    *("go.mod", "go.work", "Cargo.toml", "CMakeLists.txt"),
]
# Each changes one condition or operator, and keeps the syntax.
MUTATIONS = [
    (r" ==(=?) ", r" !=\1 "),
    (r" !=(=?) ", r" ==\1 "),
    (r"\bif \(!", "if ("),
    (r"^(\s*if )(?!not )([^#]+):$", r"\1not (\2):"),
    (r"^(\s*(?:} else )?if )\((.+)\)( \{)?$", r"\1(!(\2))\3"),
    (r" > ", " < "),
    (r" \+=( |$)", r" =\1"),
]
# Comments, loops (which might never end) and what only a type checker would object to.
LEFT_ALONE = re.compile(r"\s*(#|//|/\*|\*|>>>|while\b|for\b|.*(TYPE_CHECKING|typeof ))")
TEST_FILE = re.compile(r"(^|[/_.-])(tests?|spec|bench)[/_.-]")
TEST_SECONDS = 120


class Clone:
    """A working tree in `folder`, with a HOME of its own beside it."""

    def __init__(self, repository, folder, setup):
        self.root, self.home, self.setup = folder / "project", folder / "home", setup
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
        self.env = {**inherited, "HOME": str(self.home)}
        self.home.mkdir(parents=True, exist_ok=True)
        if not self.root.exists():
            subprocess.run(["git", "clone", "--quiet", repository, self.root], check=True)

    def git(self, *arguments):
        return subprocess.check_output(["git", *arguments], cwd=self.root, env=self.env, text=True).rstrip()

    def move_to(self, commit):
        """Check the commit out, and run the setup command unless it has run on these manifests."""
        self.git("checkout", "--quiet", "--force", "-B", "replay", commit)
        manifests = self.setup
        for entry in self.git("ls-tree", "-r", commit).splitlines():
            name = PurePosixPath(entry.partition("\t")[2]).name
            if any(fnmatch(name, pattern) for pattern in MANIFESTS):
                manifests += f"\n{entry}"
        installed, log = self.home / "installed", self.home / "setup.log"
        if not installed.exists() or installed.read_text() != manifests:
            if self.shell(self.setup, log):
                raise SystemExit(f"`{self.setup}` failed in {self.root}. Its output is in {log}.")
            installed.write_text(manifests)

    def shell(self, command, log, timeout=None):
        """Run a command with its output in `log`. Return its exit status, or None if it timed out."""
        with log.open("w") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            process = subprocess.Popen(
                command, shell=True, cwd=self.root, env=self.env, start_new_session=True, **streams
            )
        try:
            return process.wait(timeout)
        except subprocess.TimeoutExpired:
            return None
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def write_break(self, pathspec, test, patch):
        """Write to `patch` the first mutant of these files that fails `test`. Return its place."""
        for path, number, text in self.mutants(pathspec):
            path.write_bytes(text.encode())
            try:
                status = self.shell(test, patch.with_suffix(".log"), TEST_SECONDS)
                self.git("diff", f"--output={patch}", "--", path)
            finally:
                self.git("restore", "--", path)
            if status:
                return f"{path.relative_to(self.root)}:{number}"
        raise SystemExit(f"No mutant of {pathspec} fails `{test}` in {self.root}.")

    def mutants(self, pathspec):
        """Yield each file with one line changed: its path, the line's number and its text. Largest first."""
        names = self.git("ls-files", "--", pathspec).splitlines()
        paths = [self.root / name for name in names if not TEST_FILE.search(name)]
        for path in sorted(paths, key=lambda path: -path.stat().st_size):
            lines = path.read_bytes().decode().split("\n")
            for index, line in enumerate(lines):
                if changed := mutated(line):
                    yield path, index + 1, "\n".join([*lines[:index], changed, *lines[index + 1 :]])


def mutated(line):
    """Return the line after the first mutation that applies to it, or None."""
    if LEFT_ALONE.match(line):
        return None
    for pattern, replacement in MUTATIONS:
        if re.search(pattern, line):
            return re.sub(pattern, replacement, line, count=1)
    return None
