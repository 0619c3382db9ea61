"""The languages that a package can have, and how their files and programs are named."""

import posixpath
import re

import attrs


@attrs.frozen(kw_only=True, eq=False)
class Language:
    name: str
    suffixes: str
    manifests: str  # their names, or suffixes such as ".sln"
    testers: str  # a pattern for the start of a command that runs tests
    builders: str = "(?!)"  # and for one that only builds or lints
    interpreters: str = "(?!)"  # and for one that runs whatever it is given
    tests: str = r"(?i:(^|[/._-])(tests?|specs?)[/._-])|Tests?[/.]"  # for the path of a test in its package
    declaration: str = ""  # and for what such a file holds, as source may be named like a test
    has_modules: bool = False  # a manifest beneath another is a module of the same build
    is_embedded: bool = False  # the packages of other languages often build or load such files
    hosts: str = ""  # or only a package that has one of these files


PYTHON = Language(
    name="Python",
    suffixes=".py .pyi .pyx .pxd",
    manifests="pyproject.toml setup.py setup.cfg Pipfile manage.py requirements.txt",
    testers=r"py\.?test|unittest|nose2|tox|nox|hatch test|(\S*manage\.py|django(-admin)?) test",
    builders=r"ruff|mypy|(based)?pyright|ty check|flake8|pylint|black|isort|bandit|compileall|py_compile",
    interpreters=r"python[\d.]*|coverage",
    tests=r"(^|/)(test[^/]*|[^/]*_test)\.py$",
    declaration=r"^[ \t]*(async )?def test|\bclass .*TestCase\b",
)
JAVASCRIPT = Language(
    name="JavaScript",
    suffixes=".js .jsx .cjs .mjs .ts .tsx .cts .mts .vue .svelte .astro",
    manifests="package.json pnpm-workspace.yaml deno.json deno.jsonc",
    testers=r"vitest|jest|_?mocha|ava|tape?|uvu|borp|karma|jasmine|(node|tsx)( -\S+( [^-]\S*)?)* --test"
    r"|(bun|deno|playwright|ng|react-scripts) test",
    builders=r"(vue-)?tsc|eslint|oxlint|biome|prettier|standard|xo|tsd|tsup|rollup|webpack|esbuild|vite",
    interpreters=r"node|tsx|ts-node",
    tests=r"(^|/)(tests?|__tests__|spec)/|(^|[/._-])(test|spec)\.\w+$",
    declaration=r"\b(it|test|describe|suite|tap|tape|assert\w*|expect\w*)\b",
)
GO = Language(
    name="Go",
    suffixes=".go",
    manifests="go.mod go.work",
    testers=r"go( -C \S+)? test|gotestsum|ginkgo",
    builders=r"go( -C \S+)? (build|vet|install|run|generate)|gofmt|golangci-lint|staticcheck",
    tests=r"_test\.go$",
    declaration=r"^func (Test|Example|Fuzz)",
)
RUST = Language(
    name="Rust",
    suffixes=".rs",
    manifests="Cargo.toml",
    testers=r"(cargo|cross)( [+-]\S+)* (t|test|nextest|llvm-cov|tarpaulin)(?!.* --no-run)",
    builders=r"cargo( [+-]\S+)* (build|check|clippy|fmt|doc|test)|rustc|maturin",
    tests=r"",
    declaration=r"^[ \t]*(#\[(\w+::)*(rs)?test\b|//[/!] ```rust$|//[/!] +(# )?assert)",
)
C = Language(
    name="C",
    suffixes=".c .h .cc .cpp .cxx .hh .hpp .hxx .m .mm",
    manifests="CMakeLists.txt meson.build",
    testers=r"ctest|meson test",
    builders=r"cmake|meson|ninja|g?cc|[cg]\+\+|clang(\+\+)?",
    has_modules=True,
    is_embedded=True,
)
DOTNET = Language(
    name=".NET",
    suffixes=".cs",
    manifests=".sln .slnx .csproj .fsproj",
    testers=r"dotnet test",
    builders=r"dotnet",
    has_modules=True,
)
LANGUAGES = (
    *(PYTHON, JAVASCRIPT, GO, RUST, C, DOTNET),
    Language(
        name="JVM",
        suffixes=".java .kt .scala .groovy .clj",
        manifests="pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts build.sbt",
        testers=r"mvnw?|gradlew?|sbt|ant|lein|java",
        builders=r"javac|kotlinc",
        has_modules=True,
    ),
    Language(
        name="Ruby",
        suffixes=".rb",
        manifests="Gemfile .gemspec",
        testers=r"rspec|rake|rails test",
        builders=r"rubocop",
        interpreters=r"ruby",
    ),
    Language(
        name="PHP",
        suffixes=".php",
        manifests="composer.json",
        testers=r"phpunit|pest|composer( run)? test|artisan test",
        builders=r"phpstan|psalm|phpcs",
        interpreters=r"php",
    ),
    Language(
        name="Solidity",
        suffixes=".sol",
        manifests="foundry.toml",
        testers=r"forge (test|coverage)",
        builders=r"forge|solc|solhint",
        hosts="hardhat.config.js hardhat.config.cjs hardhat.config.ts truffle-config.js brownie-config.yaml"
        " ape-config.yaml",
    ),
    *(
        Language(name=name, suffixes=suffixes, manifests=manifests, testers=testers, is_embedded=is_embedded)
        for name, suffixes, manifests, testers, is_embedded in [
            ("Dart", ".dart", "pubspec.yaml", "(dart|flutter) test", False),
            ("Elixir", ".ex .exs .erl", "mix.exs rebar.config", "mix test|rebar3", False),
            ("Haskell", ".hs", "stack.yaml .cabal", "(cabal|stack) test", False),
            ("Julia", ".jl", "Project.toml", "julia", False),
            ("Lua", ".lua", ".rockspec", "busted|luarocks test", False),
            ("Nim", ".nim", ".nimble", "nimble test", False),
            ("OCaml", ".ml", "dune-project", "dune (run)?test", False),
            ("Perl", ".pm", "cpanfile Makefile.PL", "prove", False),  # a .pl is a script, as a .sh is
            ("R", ".R .r", "", "R CMD check|Rscript", False),
            ("Swift", ".swift", "Package.swift", "swift test|xcodebuild", True),
            ("Zig", ".zig", "build.zig", "zig", True),
        ]
    ),
)

_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes.split()}
_BY_MANIFEST = {name: language for language in LANGUAGES for name in language.manifests.split()}
_MANIFEST_ENDINGS = tuple(_BY_MANIFEST)

#: What only serves the tests around it, and what was copied from another project.
FIXTURES = re.compile(r"(?i)(^|/)(_*(\w+[-_])?fixtures?_*|test[-_]?(data|cases|projects)|__mocks__)/")
TEST_FOLDERS = re.compile(r"(?i)(^|/)(_*tests?_*|specs?|e2e|(integration|e2e)[-_]tests?)/")
VENDORED = re.compile(r"(?i)(^|/)(_?vendor(ed)?|(third|3rd)[-_]?party|extern(al)?|deps)/")
DOCUMENTATION = re.compile(r"(?i)(^|/)(docs?|documentation|\.[^/]+)/")
#: What shows or measures the product, and is no part of it.
SAMPLES = re.compile(
    r"(?i)(^|/)_*((\w+[-_])?templates?([-_][^/]+)?|examples?|samples?|demos?|playgrounds?|starters?"
    r"|bench(es|marks?)?|fuzz|[^/]*\{\{[^/]*)/"
)


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(path[path.rfind(".") :])


def manifest_language(path: str) -> Language | None:
    """Return the language of the package that this file declares, if it is a manifest."""
    if not path.endswith(_MANIFEST_ENDINGS):
        return None
    name = posixpath.basename(path)
    return _BY_MANIFEST.get(name) or _BY_MANIFEST.get(posixpath.splitext(name)[1])
