"""Imported once by the process that commands are forked from, so that none of them repeats this work."""

import contextlib
import gc
import importlib
import sys
from importlib.metadata import distribution

import attrs

from boundline_core.plugins import discovery
from boundline_core.records import convert

LIBRARIES = ["duckdb", "genai_prices.data", "jsonschema", "openai.resources.chat", "psutil", "tomlkit"]
LIBRARIES += ["httpcore2", "jinja2", "pathspec", "platformdirs"]
LAZY = ["boundline_plugins.guardians.shortcuts.guardian", "boundline_plugins.guardians.test_aware.guardian"]
LAZY += [
    "boundline_plugins.services.index.segments",
    "boundline_plugins.providers.openai.client",
    "boundline_core.cli.run",
]
PLUGINS = {point.module for point in distribution("boundline").entry_points if "observers" not in point.group}

for name in (*LIBRARIES, *LAZY, *sorted(PLUGINS), "boundline_core.testing", "forking"):
    importlib.import_module(name)

discovery.installed()

modules = [module for name, module in sys.modules.items() if name.startswith("boundline_")]
for kind in {each for module in modules for each in vars(module).values() if isinstance(each, type)}:
    if attrs.has(kind):
        with contextlib.suppress(Exception):  # not every record is ever stored
            convert._converter.get_structure_hook(kind)
            convert._converter.get_unstructure_hook(kind)

gc.freeze()  # or each fork would copy every page that a collection touches
