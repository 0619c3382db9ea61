"""The checks of Go, Rust, Ruby, PHP and .NET projects."""

import os
import shlex
import shutil
from pathlib import Path

from boundline_core.api import Check, Detection
from boundline_plugins._shared.environments.documents import read_json, read_text, read_toml, value_at
from boundline_plugins._shared.environments.folders import enclosing_folders, nearest_with
from boundline_plugins._shared.runners.declared.calls import Grammar, calls_in, declared_calls
from boundline_plugins._shared.runners.declared.scripts import in_recipes

PHPUNIT_CACHE = ".phpunit.cache"
_GO = Grammar(
    start=r"go test",
    switches=r"-short",
    options=r"-tags",
    subset=r"-(run|bench|fuzz).*|-tags=.*(integration|e2e).*",
    is_target=lambda word, folder: False,
)
_CARGO = Grammar(
    start=r"cargo (test|nextest run)",
    switches=r"--all-features",
    options=r"--features",
    subset=r"-p|--(package|test|doc|manifest-path).*",
    is_target=lambda word, folder: False,
)
_PHPUNIT = Grammar(
    start=r"phpunit",
    options=r"-c|--(configuration|bootstrap|testsuite|exclude-group)",
    subset=r"--(group|filter).*",
)
_DOTNET_TESTS = ("Microsoft.NET.Test.Sdk", "MSTest", "xunit", "NUnit", "TUnit", "IsTestProject")


def go(root: Path) -> Detection | None:
    if not (root / "go.mod").exists():
        return None
    return _found("Go, with go test", ["go", "test", *_recipe_options(root, _GO), "./..."])


def cargo(root: Path) -> Detection | None:
    if not (root / "Cargo.toml").exists():
        return None
    is_workspace = "workspace" in read_toml(root / "Cargo.toml")
    options = [*(["--workspace"] if is_workspace else []), *_recipe_options(root, _CARGO)]
    programs = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo", "bin")
    has_nextest = shutil.which("cargo-nextest") or (programs / "cargo-nextest").exists()
    if not (has_nextest and nearest_with([".config/nextest.toml"], root, root)):
        return _found("Rust, with cargo test", ["cargo", "test", *options])
    command = shlex.join(["cargo", "nextest", "run", *options])
    depths = ("", "*/", "*/*/") if is_workspace else ("",)
    if any(any(root.glob(f"{depth}src/lib.rs")) for depth in depths):  # nextest runs no doctest
        command += f" && {shlex.join(['cargo', 'test', '--doc', *options])}"
    return Detection(summary="Rust, with nextest", checks=(Check(command=command),))


def _recipe_options(root: Path, grammar: Grammar) -> tuple[str, ...]:
    """Return the tags or features with which the Makefile tests. Those in CI may need other compilers."""
    calls = (call for script in in_recipes(root) for call in calls_in(script, root, [grammar]))
    return next((call.options for call in calls), ())


def rspec(root: Path) -> Detection | None:
    if not any(root.glob("spec/**/*_spec.rb")):
        return None
    is_bundled = any((folder / "Gemfile").exists() for folder in enclosing_folders(root))
    return _found("Ruby, with RSpec", ["bundle", "exec", "rspec"] if is_bundled else ["rspec"])


def phpunit(root: Path) -> Detection | None:
    manifest = read_json(root / "composer.json")
    packages = [
        name for name in ("pestphp/pest", "phpunit/phpunit") if value_at(manifest, "require-dev", name)
    ]
    is_configured = any(root.glob("phpunit*.xml*"))
    calls = declared_calls(root, _PHPUNIT) if manifest or is_configured else []
    if not (is_configured or calls or (packages and (root / "tests").is_dir())):
        return None
    name = packages[0].partition("/")[2] if packages else "phpunit"
    is_own = packages or (root / "vendor/bin" / name).exists()
    program, report = f"vendor/bin/{name}" if is_own else name, f"{PHPUNIT_CACHE}/junit.xml"
    commands = [call.line(program, "--log-junit", report) for call in calls]
    commands = commands or [f"{program} --log-junit {report}{'' if is_configured else ' tests'}"]
    checks = tuple(Check(command=command, junit=report) for command in commands)
    return Detection(summary=f"PHP, with {'Pest' if name == 'pest' else 'PHPUnit'}", checks=checks)


def dotnet(root: Path) -> Detection | None:
    """A file is named, as `dotnet test` refuses to choose among several."""
    solutions = sorted([*root.glob("*.sln"), *root.glob("*.slnx")], key=lambda file: (len(file.name), file))
    projects = [file for file in sorted(root.glob("*.[cfv][sb]proj")) if _is_test_project(file)]
    file = next(iter([*solutions, *projects]), None)
    if file is None or (
        file in solutions and not any(f"{kind}proj" in read_text(file) for kind in ("cs", "fs", "vb"))
    ):
        return None
    runner = value_at(read_json(nearest_with(["global.json"], root, root) or root), "test", "runner")
    option = ["--solution" if solutions else "--project"] if runner == "Microsoft.Testing.Platform" else []
    return _found(".NET, with dotnet test", ["dotnet", "test", *option, f"./{file.name}"])


def _is_test_project(file: Path) -> bool:
    text = read_text(file)
    return file.stem.endswith(("Test", "Tests")) or any(name in text for name in _DOTNET_TESTS)


def _found(summary: str, words: list[str]) -> Detection:
    return Detection(summary=summary, checks=(Check(command=shlex.join(words)),))
