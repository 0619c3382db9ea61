"""Small packages, to make repositories of."""

import json

JS_TEST = "require('node:test').test('it', () => {});\n"
RUST_TEST = "pub fn one() -> i32 { 1 }\n\n#[test]\nfn is_one() { assert_eq!(one(), 1); }\n"


def node(folder, *, tested=True, **fields):
    scripts = ({"test": "node --test"} if tested else {}) | fields.pop("scripts", {})
    manifest = {"name": _name(folder), "scripts": scripts, **fields}
    files = {"package.json": json.dumps(manifest), "index.js": ""}
    return _under(folder, files | ({"test/it.test.js": JS_TEST} if tested else {}))


def python(folder, more="", *, tested=True):
    files = {"pyproject.toml": f'[project]\nname = "{_name(folder)}"\n{more}', "app.py": ""}
    return _under(folder, files | ({"tests/test_app.py": "def test_it():\n    pass\n"} if tested else {}))


def crate(folder, more="", *, tested=True):
    manifest = f'[package]\nname = "{_name(folder)}"\nversion = "0.1.0"\nedition = "2021"\n{more}'
    return _under(folder, {"Cargo.toml": manifest, "src/lib.rs": RUST_TEST if tested else ""})


def module(folder, more="", *, imports="", tested=True):
    name = _name(folder)
    source = f"package {name}\n\n{imports}\n"
    files = {"go.mod": f"module example.org/{name}\n\ngo 1.21\n{more}", "it.go": source}
    test = f'package {name}\n\nimport "testing"\n\nfunc TestIt(t *testing.T) {{}}\n'
    return _under(folder, files | ({"it_test.go": test} if tested else {}))


def _name(folder):
    return folder.rpartition("/")[2] or "top"


def _under(folder, files):
    return {f"{folder}/{name}".lstrip("/"): text for name, text in files.items()}
