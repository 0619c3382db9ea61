"""Started by the shim, to find LLVM's tools and, in a run of its own, to test with coverage.

Only the workspace's crates are built again. Cargo keeps what it builds through a wrapper apart from the rest.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_RUSTC = """\
#!/bin/sh
printf '%s\\n' "$@" > {folder}/$$.arguments
exec "$@" -C instrument-coverage
"""
# Stable rustdoc deletes each example's program, without which its counts cannot be read.
_RUSTDOC = """\
#!/bin/sh
RUSTC_BOOTSTRAP=1 exec {rustdoc} "$@" -C instrument-coverage \\
  -Z unstable-options --persist-doctests {folder}/doc/$$
"""


def main(shims: Path, workspace: str, arguments: list[str]) -> int:
    settings = json.loads((shims / "settings.json").read_bytes())
    folder = shims / f"{os.getpid()}.coverage"
    folder.mkdir()
    toolchain = [word for word in arguments[:1] if word.startswith("+")]
    profdata, cov = _find_tools([os.environ.get("RUSTC", "rustc"), *toolchain])
    result: dict[str, Any] = {"workspace": workspace, "has_tools": bool(profdata and cov)}
    if settings["is_trial"] and profdata and cov:
        result["status"] = _test([settings["program"], *arguments], folder)
        built = list(_built(folder))
        result["files"] = _export(
            profdata, cov, [*built, *folder.glob("doc/**/*")], folder, settings["watched"]
        )
        _remove(built)
    (folder / "result.json").write_text(json.dumps(result))
    return 0


def _find_tools(rustc: list[str]) -> list[str | None]:
    """Return llvm-profdata and llvm-cov. Those of another LLVM cannot read what this compiler writes."""
    about = dict(re.findall(r"(?m)^(host|LLVM version): ([\w-]+)", _output([*rustc, "-vV"])))
    sysroot, major = _output([*rustc, "--print=sysroot"]).strip(), about.get("LLVM version")
    tools = []
    for name in ("llvm-profdata", "llvm-cov"):
        tool = shutil.which(f"{sysroot}/lib/rustlib/{about.get('host')}/bin/{name}")
        tool = tool or shutil.which(f"{name}-{major}")
        if not tool and f"version {major}." in _output([name, "--version"]):
            tool = name
        tools.append(tool)
    return tools


def _test(command: list[str], folder: Path) -> int:
    env = {**os.environ, "LLVM_PROFILE_FILE": str(folder / "%4m.profraw"), "CARGO_INCREMENTAL": "0"}
    words = {"folder": shlex.quote(str(folder)), "rustdoc": shlex.quote(os.environ.get("RUSTDOC", "rustdoc"))}
    for variable, script in ("RUSTC_WORKSPACE_WRAPPER", _RUSTC), ("RUSTDOC", _RUSTDOC):
        wrapper = folder / variable.lower()
        wrapper.write_text(script.format(**words))
        wrapper.chmod(0o700)
        env[variable] = str(wrapper)
    return subprocess.run(command, env=env).returncode


def _built(folder: Path) -> Iterator[Path]:
    """Yield what the compiler wrote through the wrapper."""
    for file in folder.glob("*.arguments"):
        arguments = os.fsdecode(file.read_bytes())
        output = re.search(r"(?m)^--out-dir\n(.+)", arguments)
        suffix = re.search(r"(?m)^extra-filename=(.+)", arguments)
        if output and suffix:
            yield from Path(output[1]).glob(f"*{suffix[1]}*")


def _export(
    profdata: str, cov: str, files: list[Path], folder: Path, sources: list[str]
) -> dict[str, Any] | None:
    """Return the segments of each source that was compiled."""
    merged = folder / "merged.profdata"
    _output([profdata, "merge", "-sparse", f"--output={merged}", *map(str, folder.glob("*.profraw"))])
    programs = [str(file) for file in files if file.is_file() and os.access(file, os.X_OK)]
    objects = [*programs[:1], *(f"--object={program}" for program in programs[1:])]
    options = [f"--instr-profile={merged}", "--skip-functions", "--skip-expansions"]
    try:
        exported = json.loads(_output([cov, "export", *options, *objects, *sources]))
    except ValueError:
        return None
    return {file["filename"]: file["segments"] for file in exported["data"][0]["files"]}


def _remove(built: list[Path]) -> None:
    """Remove these files, and the links to them that cargo puts in the folder above."""
    files = {file for file in built if file.is_file()}
    nodes = {file.stat().st_ino for file in files}
    for above in {file.parent.parent for file in files}:
        files.update(file for file in above.iterdir() if file.lstat().st_ino in nodes)
    for file in files:
        file.unlink(missing_ok=True)


def _output(command: list[str]) -> str:
    try:
        return os.fsdecode(subprocess.run(command, capture_output=True).stdout)
    except OSError:
        return ""


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
