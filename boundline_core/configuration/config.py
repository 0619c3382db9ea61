"""Reading the configuration files, and laying them over each other."""

import contextlib
import functools
import shlex
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs

from boundline_core.configuration import strictness
from boundline_core.configuration.strictness import Loosening
from boundline_core.errors import BoundlineError, did_you_mean
from boundline_core.layout import Layout, foreign_state, personal_config
from boundline_core.records import convert
from boundline_core.records.settings import Settings, Workflow, Workflows
from boundline_core.storage import read_authored

VERSION = 1
TEMPLATES = Path(__file__).with_name("templates")
_ADDITIVE = (
    *("guardians", "advisory", "waivers", "unwaivable", "context_sources", "guidance", "extends"),
    *("tools", "observers", "disable", "pass_env", "prices"),
    *("allow_commands", "deny_commands", "allow_paths", "deny_paths"),
)
_FROM_WORKFLOW = ("require", "allow_old_failures", "guardians", "shadow", "review", "profile", "reasoning")

Table = dict[str, Any]


@attrs.frozen(kw_only=True)
class Rules:
    """The settings and workflow in force, and the layers they came from, weakest first."""

    settings: Settings
    workflow: Workflow
    layers: dict[str, Table]
    files: Mapping[str, Table]  # the workspace's own, for a session to record

    @property
    def rule_files(self) -> Mapping[str, str]:
        """The text of each file of rules and rubrics, by its path."""
        return self.files["guardians"]

    def origin(self, key: str) -> str:
        """The strongest layer that sets `key`, which may be dotted."""
        for name, layer in reversed(self.layers.items()):
            value: Any = layer
            for part in key.split("."):
                value = value.get(part) if isinstance(value, dict) else None
            if value is not None:
                return name
        return "default"

    def loosenings(self, other: "Rules") -> Iterator[Loosening]:
        """Yield each way in which the `other` rules let more pass, or let a worker do more."""
        for key in strictness.GUARDING:
            yield from strictness.loosenings(key, self.settings, other.settings)
        for stage in self.workflow.stages:
            if stage not in other.workflow.stages:
                yield Loosening("stages", f"drops the stage `{stage}`")
        for preflight in self.workflow.preflight:
            if preflight.command not in (each.command for each in other.workflow.preflight):
                yield Loosening("preflight", f"drops or changes the preflight `{preflight.command}`")


def read_rules(layout: Layout) -> dict[str, Table]:
    """The workspace's files, as data that a session can record. The guardians' are theirs to check."""
    return {
        "config": _read(layout.config, Settings),
        "workflows": _read(layout.workflows, Workflows),
        "guardians": {
            path: read_authored(layout.home / path, next_command=edit_command(layout.home / path))
            for path in layout.guardian_files()
        },
    }


def resolve(layout: Layout, files: Mapping[str, Table], flags: Table) -> Rules:
    """Personal defaults, then the workspace, then the workflow, then the flags."""
    convert.parse(flags, Settings, origin="The flags", next_command="boundline run --help")
    layers = {str(personal_config()): _read(personal_config(), Settings), str(layout.config): files["config"]}
    if "adapter" in layers[str(personal_config())]:
        raise not_personal(edit_command(personal_config()))
    name = _settings(*layers.values(), flags).workflow
    tables = built_in_workflows() | files["workflows"].get("workflow", {})
    if name not in tables:
        raise BoundlineError(
            f"There is no workflow named {name!r} in {layout.workflows}.{did_you_mean(name, tables)}",
            code="workflow_unknown",
            next_command="boundline run --workflow change",
        )
    workflow = convert.load(tables[name], Workflow)
    own = {key: value for key, value in tables[name].items() if key in _FROM_WORKFLOW}
    layers |= {f"workflow {name}": own | tables[name].get("limits", {}), "flag": flags}
    if workflow.sandbox:
        layers[f"required by workflow {name}"] = {"sandbox": True}
    settings = _settings(*layers.values())
    if workflow.examined and not settings.examiner:
        settings = attrs.evolve(settings, examiner=settings.worker)
    workflow = _with_second_opinions(workflow, settings, flags)
    return Rules(settings=settings, workflow=workflow, layers=layers, files=files)


def _with_second_opinions(workflow: Workflow, settings: Settings, flags: Table) -> Workflow:
    """A profile or a council brings its stage along, as does governance. Reviewers do so only as a flag."""
    review = settings.review
    convened = review.council or review.triggers or workflow.review or "govern" in workflow.stages
    wanted = {"reason": settings.profile, "review": convened or "review" in flags}
    added = (name for name in wanted if wanted[name] and name not in workflow.stages)
    return attrs.evolve(workflow, stages=(*workflow.stages, *added))


def not_personal(next_command: str) -> BoundlineError:
    message = f"An adapter is selected for one workspace, and not in {personal_config()}."
    return BoundlineError(message, code="input_invalid", next_command=next_command)


def built_in_workflows() -> Table:
    return dict(tomllib.loads((TEMPLATES / "workflows.toml").read_text())["workflow"])


def personal_settings(*layers: Table) -> Settings:
    """This user's own defaults, under `layers`."""
    return _settings(_read(personal_config(), Settings), *layers)


def merge(weak: Table, strong: Table, *, additive: tuple[str, ...] = ()) -> Table:
    merged = dict(weak)
    for key, value in strong.items():
        if isinstance(value, dict) and isinstance(weak.get(key), dict):
            value = merge(weak[key], value)
        elif key in additive:
            value = [*weak.get(key, ()), *value]
        merged[key] = value
    return merged


def nest(key: str, value: Any) -> Table:
    """`a.b = value` as a table."""
    head, _, rest = key.partition(".")
    return {head: nest(rest, value) if rest else value}


def edit_command(path: Path | str) -> str:
    return f"${{EDITOR:-vi}} {shlex.quote(str(path))}"


def _settings(*layers: Table) -> Settings:
    table = functools.reduce(functools.partial(merge, additive=_ADDITIVE), layers)
    if "request_timeout" in table:  # a request may use all of that time, even in silence
        table = {"silence_timeout": table["request_timeout"]} | table
    return convert.load(table, Settings)


def settings_up_to(path: Path) -> Settings:
    """Return the user's own defaults under the file at `path`. A faulty file is left out, to be fixed."""
    layers: list[Table] = [{}]
    for file in dict.fromkeys([personal_config(), path]):
        with contextlib.suppress(BoundlineError):
            layers.append(_read(file, Settings))
    return _settings(*layers)


def _read(path: Path, kind: type) -> Table:
    if not path.exists():
        return {}
    next_command = edit_command(path)
    table: Table = convert.read_versioned(path, VERSION, next_command=next_command)
    if "routing" in table:
        raise foreign_state(path)
    convert.parse(table, kind, origin=str(path), next_command=next_command)
    return table
