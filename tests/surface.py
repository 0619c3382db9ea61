"""Everything that a program may rely on, one name to a line. Run this to add what is new to the listing."""

import asyncio
import dataclasses
import enum
import inspect
import typing
from importlib.metadata import distribution
from pathlib import Path

import attrs
import click
import event_schema
import reference
import schemas

from boundline_core import api, testing
from boundline_core.records import protocols
from boundline_core.sessions.history import History

LISTING = Path(__file__).with_name("released") / "surface.txt"


def surface():
    return {
        *_commands(),
        *_python(),
        *_settings(api.Settings, "setting "),
        *_plugins(),
        *_schemas(),
        *asyncio.run(_mcp()),
    }


def listed():
    return set(LISTING.read_text().splitlines())


def _commands():
    yield from (f"exit {code.value} {code.name}" for code in api.Exit)
    for context in reference.commands():
        path = f"command {context.command_path}"
        yield path
        for parameter in context.command.get_params(context):
            is_option = isinstance(parameter, click.Option)
            for name in (
                parameter.opts + parameter.secondary_opts if is_option else [parameter.human_readable_name]
            ):
                yield f"{path} {name}"
                yield from (f"{path} {name}={choice}" for choice in getattr(parameter.type, "choices", ()))


def _python():
    for name, hook in reference.hooks().items():
        yield from _named(f"hook {name}", hook)
    for name in api.__all__:
        yield from _named(f"api {name}", getattr(api, name))
    yield from _named("api Workspace.history", History)
    for name in ("Bridge", "Bundles", "Commits", "Prices", "Sandbox"):  # only the core asks for these
        yield from _named(f"service {name}", getattr(protocols, name))
    for kind in (testing.Project, testing.Result):
        yield from _named(f"testing {kind.__name__}", kind)


def _named(label, thing):
    """A name, with its parameters or its members."""
    yield label
    if inspect.isfunction(thing):
        names = (name for name in inspect.signature(thing).parameters if name not in ("self", "cls"))
        yield from (f"{label}({name})" for name in names)
    elif inspect.isclass(thing) and not issubclass(thing, enum.Enum):
        ours = [kind for kind in thing.__mro__ if kind.__module__.startswith("boundline_core")]
        if issubclass(thing, api.Event):  # what it inherits is listed with the class that declares it
            ours = [kind for kind in ours if kind is thing or kind.__name__ not in api.__all__]
        members = {name: member for kind in ours for name, member in vars(kind).items()}
        members |= dict.fromkeys(name for kind in ours for name in inspect.get_annotations(kind))
        if not (attrs.has(thing) or dataclasses.is_dataclass(thing)) and "__init__" in members:
            names = members["__init__"].__code__.co_names  # among them, the attributes that it sets
            source = inspect.getsource(members["__init__"])
            members |= dict.fromkeys(name for name in names if f"self.{name}" in source)
        for name, member in members.items():
            if not name.startswith("_") and not (
                issubclass(thing, click.Command) and hasattr(click.Command, name)
            ):
                yield from _named(f"{label}.{name}", inspect.unwrap(member) if callable(member) else None)


def _settings(kind, prefix):
    for field in attrs.fields(kind):
        yield prefix + field.name
        for inner in filter(attrs.has, (field.type, *typing.get_args(field.type))):
            yield from _settings(inner, f"{prefix}{field.name}.")


def _plugins():
    plugins = api.Workspace().plugins()
    for plugin in plugins.installed:
        if plugin.package == "boundline":
            yield f"plugin {plugin.kind}.{plugin.name}"
            if plugin.kind != "adapters" and (options := getattr(plugins.load(plugin), "options", None)):
                yield from _settings(options, f"setting options.{plugin.kind}.{plugin.name}.")
    yield from (f"extra {name}" for name in distribution("boundline").metadata.get_all("Provides-Extra"))


def _schemas():
    def fields(label, schema):
        for name, inner in {**schema.get("$defs", {}), **schema.get("properties", {})}.items():
            yield f"{label}.{name}"
            yield from fields(f"{label}.{name}", inner)
        for inner in (schema.get("items"), schema.get("additionalProperties"), *schema.get("anyOf", ())):
            if isinstance(inner, dict):
                yield from fields(label, inner)

    for file in schemas.FOLDER.iterdir():
        name = file.name.partition(".")[0]
        schema = schemas.published(name)
        yield from fields(f"schema {name}", _less_the_api(schema) if name == "events" else schema)


def _less_the_api(events):
    """Return the events' definitions by their `data` alone, less those that the API's classes list."""
    records = set(map(event_schema.record_name, api.__all__))
    definitions = {}
    for name, definition in events["$defs"].items():
        if "title" not in definition and name not in records:
            definitions[name] = definition["properties"].get("data", definition)
    return {"$defs": definitions}


async def _mcp():
    from boundline_plugins.commands.mcp.server import Server

    server, lines = Server(Path(), "host"), []
    for tool in await server.list_tools():
        lines += [
            f"mcp tool {tool.name}",
            *(f"mcp tool {tool.name}({n})" for n in tool.input_schema["properties"]),
        ]
    lines += [f"mcp resource {resource.uri}" for resource in await server.list_resources()]
    return lines + [f"mcp prompt {prompt.name}" for prompt in await server.list_prompts()]


if __name__ == "__main__":
    LISTING.write_text("".join(f"{line}\n" for line in sorted(listed() | surface())))
