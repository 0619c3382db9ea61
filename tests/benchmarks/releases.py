"""Source releases from the package index, to measure on."""

import subprocess
import sys
import tarfile


def download(package, version, folder):
    """Return the release's top folder."""
    options = ["--quiet", "--no-deps", f"--no-binary={package}", f"--dest={folder}"]
    subprocess.run([sys.executable, "-m", "pip", "download", *options, f"{package}=={version}"], check=True)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder / "source", filter="data")
    return next((folder / "source").iterdir())
