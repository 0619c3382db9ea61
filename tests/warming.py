"""Imported once by the process that commands are forked from, so that none of them repeats this work."""

import contextlib
import importlib
from importlib.metadata import distribution

import attrs

from boundline_core import api, convert

LIBRARIES = ["duckdb", "genai_prices.data", "jsonschema", "openai.resources.chat", "psutil", "tomlkit"]
LAZY = ["boundline_plugins.shortcuts.judging", "boundline_plugins.test_aware.judging"]
PLUGINS = {point.module for point in distribution("boundline").entry_points if "observers" not in point.group}

for name in (*LIBRARIES, *LAZY, *sorted(PLUGINS), "boundline_core.testing"):
    importlib.import_module(name)

for kind in filter(attrs.has, (each for each in vars(api).values() if isinstance(each, type))):
    with contextlib.suppress(Exception):  # not every record is ever stored
        convert._converter.get_structure_hook(kind)
        convert._converter.get_unstructure_hook(kind)
