"""`guardian list`: the guardians, the team's rules and the waivers."""

import datetime
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
import cattrs

from boundline_core.api import (
    BoundlineError,
    Guardian,
    Line,
    Output,
    Settings,
    Workspace,
    command,
    dump,
    load,
    open_workspace,
)
from boundline_plugins._shared.guardians.rule_files import read_rules
from boundline_plugins.commands.guardian.switch import state_of

Row = dict[str, Any]


@command("list")
def list_() -> Output:
    """List the guardians and their options, the rules and the waivers, and say what is broken."""
    workspace = open_workspace()
    in_force = workspace.rules()
    settings = in_force.settings
    names = sorted({*workspace.plugins().names("guardians"), *settings.enabled("guardians")})
    guardians = {name: _guardian(workspace, settings, name) for name in names}
    rules = []
    try:
        rules = [
            {"name": rule.name, "path": rule.file, "severity": rule.severity, "demands": rule.demands}
            for rule in read_rules(in_force.rule_files)
        ]
    except BoundlineError as error:
        guardians["rules"]["problem"] = str(error)
    today = datetime.date.today()
    waivers = [{**dump(waiver), "expired": waiver.expires < today} for waiver in settings.waivers]
    rows = list(guardians.values())
    return Output({"guardians": rows, "rules": rules, "waivers": waivers}, list(_lines(rows, rules, waivers)))


def _guardian(workspace: Workspace, settings: Settings, name: str) -> Row:
    plugins, given = workspace.plugins(), settings.options.get("guardians", {}).get(name, {})
    row: Row = {"name": name, "state": state_of(name, settings), "package": None, "version": None}
    row |= {"options": dict(given), "problem": None}
    try:
        found = plugins.find("guardians", name)
        row |= {"package": found.package, "version": found.version}
        row["options"] = _options(plugins.get(Guardian, name), given)
    except BoundlineError as error:
        row["problem"] = f"{error} Next: {error.next_command}" if error.code == "plugin_clash" else str(error)
    except (cattrs.BaseValidationError, ValueError) as error:
        problems = cattrs.transform_error(error, f"options.guardians.{name}", _cause)
        row["problem"] = f"Its options are wrong: {'; '.join(problems)}."
    row["options"] = json.loads(json.dumps(row["options"], default=str))
    return row


def _options(guardian: Guardian, given: Mapping[str, Any]) -> Any:
    """Its options as it would get them, defaults included."""
    return dump(load(given, guardian.options or attrs.make_class("Options", [])))


def _cause(error: BaseException, _: object) -> str:
    if isinstance(error, cattrs.ForbiddenExtraKeysError):
        return f"unknown key {min(error.extra_fields)!r}"
    return "a missing key" if isinstance(error, KeyError) else str(error.args[0])


def _lines(guardians: Sequence[Row], rules: Sequence[Row], waivers: Sequence[Row]) -> Iterator[str | Line]:
    width = max(len(row["name"]) for row in (*guardians, *rules))
    yield Line("Guardians", bold=True)
    for row in guardians:
        package = f"{row['package']} {row['version']}" if row["package"] else "no package"
        broken = "  broken" if row["problem"] else ""
        yield Line(
            f"  {row['name']:<{width}}  {row['state']:<8}  {package}{broken}", "red" if broken else None
        )
        for key, value in row["options"].items():
            yield f"    {key} = {json.dumps(value, ensure_ascii=False)}"
        if broken:
            yield f"    {row['problem']}"
    if rules:
        yield Line("Rules", bold=True)
    for row in rules:
        yield f"  {row['name']:<{width}}  {row['severity']:<8}  {', '.join(row['demands'])} ({row['path']})"
    if waivers:
        yield Line("Waivers", bold=True)
    for row in waivers:
        term = f"{'expired on' if row['expired'] else 'until'} {row['expires']}"
        yield Line(
            f"  {row['finding']}  {term}, by {row['by']}: {row['reason']}",
            "yellow" if row["expired"] else None,
        )
