"""`init`: detecting the checks, and writing the files that are missing."""

import contextlib
from collections.abc import Sequence

import attrs

from boundline_core.configuration import config, trust
from boundline_core.configuration.grants import Grants
from boundline_core.configuration.workflows import TEMPLATES
from boundline_core.journal.projections import write_projections
from boundline_core.journal.session import Session
from boundline_core.layout import Layout
from boundline_core.records.capabilities import Service
from boundline_core.records.protocols import Projects
from boundline_core.records.settings import Check
from boundline_core.sessions.configure import set_value
from boundline_core.sessions.open import as_writer, memory_runtime
from boundline_core.sessions.rules import rules_for
from boundline_core.sessions.secret_settings import refuse_secret_flags, refuse_secret_settings
from boundline_core.storage import write_atomically
from boundline_core.system.lock import folder_lock, turn
from boundline_core.system.secrets.redactor import Redactor


@attrs.frozen(kw_only=True)
class Setup:
    """What `init` found and did."""

    detected: tuple[str, ...]
    checks: tuple[str, ...]
    written: tuple[str, ...]
    skipped_plugins: dict[str, str]

    def __str__(self) -> str:
        checks = self.checks or ("none found; without one, work can only end unverified",)
        rows = [
            *(("Found", summary) for summary in self.detected),
            *(("Check", check) for check in checks),
            *(("Skipped", f"{name}. {cause}") for name, cause in self.skipped_plugins.items()),
            ("Wrote", ", ".join(self.written) or "nothing; it was all there"),
        ]
        return "\n".join(f"{label:<10} {text}" for label, text in rows)


def detect(layout: Layout, rules: config.Rules) -> tuple[list[str], list[Check], dict[str, str]]:
    """What the project is, its checks, and the plugins that failed to say."""
    with contextlib.closing(memory_runtime(layout, rules)) as runtime:
        with runtime.plugins.blame(runtime.plugins.get(Service, "projects")):
            summaries, checks = runtime.services.get(Projects).detect()
        return summaries, checks, runtime.optional.skipped


def initialize(layout: Layout, checks: Sequence[str], policies: Sequence[str] = ()) -> Setup:
    """Set a workspace up. `checks` replace the configured ones, and `policies` may bring their own."""
    flags = {"checks": list(checks)} if checks else {}
    rules = rules_for(layout, Session(), flags | {"extends": list(policies)})
    refuse_secret_flags(Redactor(), flags)
    layout.folder.mkdir(exist_ok=True)
    with as_writer(layout), turn(layout), folder_lock(layout):
        if not (layout.sessions() or layout.session.exists()):
            write_projections(layout, Session())
        return _write_files(layout, rules, replace_checks=bool(checks))


def _write_files(layout: Layout, rules: config.Rules, *, replace_checks: bool) -> Setup:
    """Nothing that is there is overwritten, except the checks when asked."""
    detected, checks, skipped = detect(layout, rules)
    from_policy = any(policy.config.get("checks") for policy in rules.policies)
    configured = from_policy or bool(rules.files["config"].get("checks"))
    if replace_checks or configured:
        checks = list(rules.settings.checks)

    # The configuration comes last and in one piece, because it marks the workspace as initialised.
    written = [path for path in (layout.config, layout.workflows) if not path.exists()]
    if layout.workflows in written:
        write_atomically(layout.workflows, (TEMPLATES / "workflows.toml").read_bytes())
    template = (TEMPLATES / "config.toml").read_text()
    if from_policy:  # an empty list would replace its checks
        template = template.replace("\nchecks = []", "\n# checks = []")
    if checks and (replace_checks or not configured):
        tables = [attrs.asdict(check, filter=lambda field, value: value != field.default) for check in checks]
        value = [each if len(each) > 1 else each["command"] for each in tables]
        refuse_secret_settings(layout, {"checks": value})
        trust.accept(Grants(layout), {"checks": value})
        set_value(layout.config, "checks", value, template=template)
        written.append(layout.config)
    elif layout.config in written:
        write_atomically(layout.config, template.encode())
    return Setup(
        detected=tuple(detected),
        checks=tuple(check.line for check in checks),
        written=tuple(dict.fromkeys(str(path.relative_to(layout.home)) for path in written)),
        skipped_plugins=skipped,
    )
