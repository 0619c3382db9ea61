"""The surroundings of a test's project, made as a user's would be."""

import importlib.metadata
import os
import venv

import forking

from boundline_core.testing import Project

PYTEST_AND_ITS_NEEDS = ("pytest", "iniconfig", "packaging", "pluggy", "pygments")


def create_virtualenv(folder):
    """Create a virtual environment that holds only pytest, and return its `bin`.

    The tampering guardian walks the environment that the checks run in, and ours has 30,000 files.
    """
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    for name in PYTEST_AND_ITS_NEEDS:
        package = importlib.metadata.distribution(name)
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            (site / top).symlink_to(package.locate_file(top))
    script = folder / "bin/pytest"
    script.write_text(f"#!{folder}/bin/python\nimport sys, pytest\nsys.exit(pytest.main())\n")
    script.chmod(0o755)
    return folder / "bin"


def new_project(folder, programs):
    """Create a project whose commands are forked, and whose PATH begins with `programs`."""
    folder.mkdir(exist_ok=True)
    project = Project(folder.resolve())
    project.env["PATH"] = os.pathsep.join([str(programs), project.env["PATH"]])
    forking.use_forks(project)
    return project
