"""Reading the configuration files, and laying them over each other."""

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from boundline_core.configuration import locks, strictness, workflows
from boundline_core.configuration.layers import Table, settings_of
from boundline_core.configuration.strictness import Loosening
from boundline_core.errors import BoundlineError, did_you_mean
from boundline_core.layout import Layout, edit_command, foreign_state, personal_config
from boundline_core.records import convert
from boundline_core.records.policies import AppliedPolicy
from boundline_core.records.settings import Settings, Workflow, Workflows
from boundline_core.storage import read_authored

VERSION = 1


@attrs.frozen(kw_only=True)
class Rules:
    """The settings and workflow in force, and the layers they came from, weakest first."""

    settings: Settings
    workflow: Workflow
    layers: dict[str, Table]
    files: Mapping[str, Table]  # the workspace's own, for a session to record
    policies: tuple[AppliedPolicy, ...] = ()
    checks_are_detected: bool = False  # from the files on disk, as none are configured

    @property
    def lacks_checks(self) -> bool:
        """Whether the checks are still to be detected. To name a policy is not to configure them."""
        own = self.files["config"]
        return not self.settings.checks and (not own or ("extends" in own and "checks" not in own))

    def locked_by(self, key: str) -> AppliedPolicy | None:
        """The policy that locks a setting, or a plugin such as `guardians.rules`."""
        return locks.locker_of(key, self.policies) or locks.locker_of(key.rpartition(".")[0], self.policies)

    @property
    def rule_files(self) -> Mapping[str, str]:
        """The text of each file of rules and rubrics: the policies', and the workspace's by their paths."""
        files: dict[str, str] = {}
        for policy in self.policies:
            files |= policy.rule_files
        return files | self.files["guardians"]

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
        "config": read_file(layout.config, Settings),
        "workflows": read_file(layout.workflows, Workflows),
        "guardians": {
            path: read_authored(layout.home / path, next_command=edit_command(layout.home / path))
            for path in layout.guardian_files()
        },
    }


def own_layers(layout: Layout, files: Mapping[str, Table], flags: Table) -> dict[str, Table]:
    """Return the user's defaults, the workspace's settings and the flags, which may each name policies."""
    convert.parse(flags, Settings, origin="The flags", next_command="boundline run --help")
    personal = read_file(personal_config(), Settings)
    if "adapter" in personal:
        raise not_personal(edit_command(personal_config()))
    return {str(personal_config()): personal, str(layout.config): files["config"], "flag": flags}


def resolve(
    layout: Layout,
    files: Mapping[str, Table],
    flags: Table,
    policies: Sequence[AppliedPolicy] = (),
    *,
    lenient: bool = False,
    exempt: Collection[str] = (),
) -> Rules:
    """Personal defaults, then the policies, then the workspace, then the workflow, then the flags.

    To loosen what a policy locks is an error. Defaults give way instead, and if `lenient`, so do the `files`.
    No lock holds for the flags that are `exempt`.
    """
    (personal, defaults), (workspace, own), _ = own_layers(layout, files, flags).items()
    policies = [workflows.with_its_lock(policy, policies) for policy in policies]
    layers = {personal: defaults, **{policy.layer: policy.config for policy in policies}, workspace: own}
    layers = locks.enforced(layers, policies, yielding=[personal, workspace] if lenient else [personal])

    name = settings_of(*layers.values(), flags).workflow
    edited = workflows.edited(files["workflows"])
    is_default = lenient or name not in edited or "workflow" in exempt
    if (locker := locks.locker_of("workflow", policies)) and name == workflows.name_in(locker, policies):
        if not is_default:
            raise locks.refusal(str(layout.workflows), f"redefines the workflow {name}", locker)
        edited.pop(name, None)
    tables = workflows.shipped(policies) | edited
    if name not in tables:
        raise BoundlineError(
            f"There is no workflow named {name!r} in {layout.workflows}.{did_you_mean(name, tables)}",
            code="workflow_unknown",
            next_command="boundline run --workflow change",
        )
    workflow = convert.load(tables[name], Workflow)

    held = {key: value for key, value in flags.items() if key not in exempt}
    layers |= {f"workflow {name}": workflows.settings_in(tables[name]), "flag": held}
    layers = locks.enforced(layers, policies, yielding=[f"workflow {name}"] if is_default else [])
    layers["flag"] = flags
    if workflow.sandbox:
        layers[f"required by workflow {name}"] = {"sandbox": True}
    settings = settings_of(*layers.values())
    if workflow.examined and not settings.examiner:
        settings = attrs.evolve(settings, examiner=settings.worker)
    workflow = workflows.with_second_opinions(workflow, settings, flags)
    return Rules(settings=settings, workflow=workflow, layers=layers, files=files, policies=tuple(policies))


def not_personal(next_command: str) -> BoundlineError:
    message = f"An adapter is selected for one workspace, and not in {personal_config()}."
    return BoundlineError(message, code="input_invalid", next_command=next_command)


def personal_settings(*layers: Table) -> Settings:
    """This user's own defaults, under `layers`."""
    return settings_of(read_file(personal_config(), Settings), *layers)


def settings_up_to(path: Path) -> Settings:
    """Return the user's own defaults under the file at `path`. A faulty file is left out, to be fixed."""
    layers: list[Table] = [{}]
    for file in dict.fromkeys([personal_config(), path]):
        with contextlib.suppress(BoundlineError):
            layers.append(read_file(file, Settings))
    return settings_of(*layers)


def read_file(path: Path, kind: type) -> Table:
    """Return the table in a file of settings or workflows, once it fits `kind`. The file may be missing."""
    if not path.exists():
        return {}
    next_command = edit_command(path)
    table: Table = convert.read_versioned(path, VERSION, next_command=next_command)
    if "routing" in table:
        raise foreign_state(path)
    convert.parse(table, kind, origin=str(path), next_command=next_command)
    return table
