"""Imported once by the process that commands are forked from, so that none of them repeats this work."""

import contextlib
import gc
import importlib
import re
import sys
from pathlib import Path

import attrs
import duckdb

import boundline_core
import boundline_plugins
from boundline_core import api
from boundline_core.errors import BoundlineError
from boundline_core.plugins.manager import Plugins
from boundline_core.records import convert

LIBRARIES = ["genai_prices.data", "jsonschema", "openai.resources.chat", "psutil", "tomlkit"]
LIBRARIES += ["httpcore2", "jinja2", "pathspec", "platformdirs", "sqlite3", "encodings.utf_8_sig"]
LIBRARIES += ["configparser", "difflib", "doctest", "regex", "yaml", "zipfile"]
LIBRARIES += ["tree_sitter_bash", "tree_sitter_python"]
#: Programs for other processes, and what would make every fork larger.
LEFT_OUT = re.compile(r"__main__|\.probe\b|\.demo\.project|shim$|relay$|\.(local|anthropic|gemini|mcp)\.")


def own_modules():
    for package in (boundline_core, boundline_plugins):
        folder = Path(package.__file__).parent
        for file in sorted(folder.rglob("*.py")):
            name = ".".join(file.relative_to(folder.parent).with_suffix("").parts).removesuffix(".__init__")
            if not LEFT_OUT.search(name):
                yield name


for name in (*LIBRARIES, *own_modules(), "forking"):
    importlib.import_module(name)

for name in api.__all__:  # which it would otherwise look up in each fork
    getattr(api, name)

plugins = Plugins()
for plugin in plugins.installed:
    if plugin.module in sys.modules:
        with contextlib.suppress(BoundlineError):  # an adapter is a program, with no hook
            plugins.load(plugin)  # pluggy inspects each module once
with duckdb.connect(config={"threads": 1}) as database:  # no thread may exist at a fork
    database.execute("SELECT unnest([1]) ORDER BY 1").fetchall()

modules = [module for name, module in sys.modules.items() if name.startswith("boundline_")]
for kind in {each for module in modules for each in vars(module).values() if isinstance(each, type)}:
    if attrs.has(kind):
        with contextlib.suppress(Exception):  # not every record is ever stored
            convert._converter.get_unstructure_hook(kind)
            convert._lenient.get_structure_hook(kind)
            convert.load({}, kind)  # its hook is made on first use, even one that fails

gc.freeze()  # or each fork would copy every page that a collection touches
