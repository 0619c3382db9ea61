"""The size of the base install: every file of Boundline and its dependencies, without bytecode."""

import subprocess
import sys
import tempfile
from importlib.metadata import distributions
from pathlib import Path

ROOT = Path(__file__).parents[2]
TARGET = 140


def main():
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", f"--target={folder}"]
        subprocess.run([*pip, f"--constraint={ROOT / 'constraints.txt'}", ROOT], check=True)
        total = sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file()) / 1e6
        sizes = {
            each.name: sum(file.size or 0 for file in each.files) / 1e6
            for each in distributions(path=[folder])
        }
    largest = sorted(sizes, key=sizes.get, reverse=True)[:5]
    print(f"{total:.0f} MB in {len(sizes)} packages. The target is {TARGET} MB.")
    print(", ".join(f"{name} {sizes[name]:.0f}" for name in [*largest, "boundline"]))
    return total > TARGET


if __name__ == "__main__":
    sys.exit(main())
