"""What the tests of the JavaScript runners share: the real programs, and a small project for each."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

RUNNERS = ["vitest", "jest", "mocha", "node-test"]
COMMANDS = {"vitest": "vitest run", "jest": "jest", "mocha": "mocha '*.test.js'", "node-test": "node --test"}
_PACKAGES = ["vitest@4.1.2", "jest@29.7.0", "mocha@10.8.2", "chai@4.5.0", "happy-dom@20.0.10"]
_HEADERS = {
    "vitest": 'import { describe, expect, test } from "vitest";\nconst same = (a, b) => expect(a).toBe(b);\n',
    "jest": "// The globals are jest's.\nconst same = (a, b) => expect(a).toBe(b);\n",
    "mocha": 'const test = Object.assign(it, { todo: it }), assert = require("node:assert");\n'
    "const same = (a, b) => assert.strictEqual(a, b);\n",
    "node-test": 'const { describe, test } = require("node:test"), assert = require("node:assert");\n'
    "const same = (a, b) => assert.strictEqual(a, b);\n",
}


def install(project):
    """Put the packages in the folder above the project, where Node finds them. They are fetched once."""
    cache = Path(tempfile.gettempdir(), "-".join(["boundline-tests", *_PACKAGES]))
    if not cache.exists():
        draft = Path(tempfile.mkdtemp())
        command = ["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix=.", *_PACKAGES]
        subprocess.run(command, cwd=draft, check=True, timeout=600)
        shutil.move(draft, cache)
    (project.root.parent / "node_modules").symlink_to(cache / "node_modules")
    project.env["npm_config_update_notifier"] = "false"


def manifest(script, **sections):
    return json.dumps({"name": "calc", "scripts": {"test": script}, **sections})


def source(runner, **functions):
    if runner == "vitest":
        return "".join(f"export const {name} = {body};\n" for name, body in functions.items())
    return "".join(f"exports.{name} = {body};\n" for name, body in functions.items())


def suite(runner, body, names="double", module="./calc.js"):
    """A test file, whose `body` begins on line 4."""
    forms = 'import {{ {} }} from "{}";\n' if runner == "vitest" else 'const {{ {} }} = require("{}");\n'
    return _HEADERS[runner] + forms.format(names, module) + body


TESTS = 'test("two", () => same(double(2), 4));\ntest("five", () => same(double(5), 10));\n'


def calc(runner):
    """A project with one passing test and one failing."""
    return {
        "package.json": manifest(COMMANDS[runner]),
        "calc.js": source(runner, double="(n) => n + 2"),
        "calc.test.js": suite(runner, TESTS),
    }
