"""When `init` has a JavaScript library built before its tests."""

import pytest

from boundline_plugins.runners.scripts.node_builds import needs_build


@pytest.mark.parametrize(
    ("test", "build", "is_needed"),
    [
        ("import { total } from './total.ts';", "tsc", False),
        ("import { total } from './total.ts';", "esbuild src/index.ts --platform=node --bundle", False),
        ("import { total } from './total.ts';", "node scripts/tables.js && tsc", True),
        ("import { total } from 'shop';", "tsc", True),
        ("const { total } = require('..');", "tsc", True),
        ("import { total } from '../lib/total.js';", "tsc", True),
        ("import { execSync } from 'node:child_process';", "tsc", True),
    ],
)
def test_a_library_is_built_first_unless_its_tests_run_on_its_source(tmp_path, test, build, is_needed):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/total.test.ts").write_text(test)
    package = {"name": "shop", "main": "./lib/index.js", "scripts": {"build": build, "test": "node --test"}}
    assert needs_build(tmp_path, package) is is_needed
