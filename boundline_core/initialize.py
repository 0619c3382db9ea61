"""`init`: asking the runners what they detect, and writing the files that are missing."""

from collections.abc import Sequence

import attrs

from boundline_core import config
from boundline_core.capabilities import Runner
from boundline_core.errors import BoundlineError
from boundline_core.layout import RUNTIME_FILES, Layout
from boundline_core.plugins import Plugins
from boundline_core.settings import Check
from boundline_core.storage import write_atomically


@attrs.frozen(kw_only=True)
class Setup:
    """What `init` found and did."""

    detected: tuple[str, ...]
    checks: tuple[str, ...]
    written: tuple[str, ...]
    skipped_plugins: dict[str, str]


def detect(layout: Layout, plugins: Plugins) -> tuple[list[str], list[Check], dict[str, str]]:
    """What the project is, its checks, and the runners that failed to say."""
    found, checks, skipped = [], list[Check](), {}
    for name in plugins.names(Runner.kind):
        try:
            runner = plugins.get(Runner, name)
            with plugins.blame(runner):
                if detection := runner.detect(layout.root):
                    found.append(detection.summary)
                    checks += detection.checks
        except BoundlineError as error:
            skipped[f"runners.{name}"] = str(error)
    return found, checks, skipped


def initialize(layout: Layout, commands: Sequence[str]) -> Setup:
    """Only `commands` ever replace something that is there."""
    files = config.read_rules(layout)
    settings = config.resolve(layout, files, {"checks": list(commands)} if commands else {}).settings
    detected, checks, skipped = detect(layout, Plugins(settings.prefer))
    if commands or files["config"].get("checks"):
        checks = list(settings.checks)

    written = []
    for path, content in {
        layout.folder / ".gitignore": "".join(f"/{name}\n" for name in RUNTIME_FILES).encode(),
        layout.config: (config.TEMPLATES / "config.toml").read_bytes(),
        layout.workflows: (config.TEMPLATES / "workflows.toml").read_bytes(),
    }.items():
        if not path.exists():
            write_atomically(path, content)
            written.append(path)
    if checks and (commands or not files["config"].get("checks")):
        tables = [attrs.asdict(check, filter=lambda field, value: value != field.default) for check in checks]
        config.set_value(
            layout.config, "checks", [each if len(each) > 1 else each["command"] for each in tables]
        )
        written.append(layout.config)
    return Setup(
        detected=tuple(detected),
        checks=tuple(check.command for check in checks),
        written=tuple(dict.fromkeys(str(path.relative_to(layout.root)) for path in written)),
        skipped_plugins=skipped,
    )
