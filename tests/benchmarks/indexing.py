"""What the index costs on Django, beside plain BM25, and on ten copies of it."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from releases import download

from boundline_core.testing import Project

BOUNDLINE = [str(Path(sys.executable).with_name("boundline")), "index"]
PLAIN = [sys.executable, str(Path(__file__).with_name("plain_bm25.py"))]
QUERY = "QuerySet.distinct() gives wrong results after union()"
EDITED = "django0/django/db/models/query.py"


def make_project(folder, source, copies):
    folder.mkdir()
    project = Project(folder)
    for number in range(copies):
        shutil.copytree(source, project.root / f"django{number}", symlinks=True)
    project.git("config", "gc.auto", "0")
    project.commit()
    os.sync()
    time.sleep(2)  # the timestamps of a file that is brand new are not trusted
    return project


def seconds(project, *command):
    began = time.perf_counter()
    subprocess.run(command, cwd=project.root, env=project.env, check=True, capture_output=True)
    return time.perf_counter() - began


def peak_mb(project, *command):
    """Of a command and its children together."""
    process, peak = psutil.Popen(command, cwd=project.root, env=project.env, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        try:
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(True))))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.05)
    assert process.returncode == 0
    return peak / 1e6


def after_an_edit(project):
    project.write({EDITED: project.read(EDITED) + "# more\n"})
    return seconds(project, *BOUNDLINE, "refresh")


def medians(rounds, *actions):
    """The actions take turns."""
    return map(
        statistics.median, zip(*([action() for action in actions] for _ in range(rounds)), strict=True)
    )


def main():
    with tempfile.TemporaryDirectory() as name:
        source, store = download("django", "4.0", folder := Path(name)), folder / "plain"
        one, ten = make_project(folder / "one", source, 1), make_project(folder / "ten", source, 10)
        plain_full, full, edit, tenfold = medians(
            3,
            lambda: seconds(one, *PLAIN, "index", one.root, store),
            lambda: seconds(one, *BOUNDLINE, "rebuild"),
            lambda: after_an_edit(one),
            lambda: seconds(ten, *BOUNDLINE, "rebuild"),
        )
        plain_query, query, start = medians(
            15,
            lambda: seconds(one, *PLAIN, "search", store, QUERY),
            lambda: seconds(one, *BOUNDLINE, "search", QUERY),
            lambda: seconds(one, sys.executable, "-c", "import boundline_core.api, duckdb; duckdb.connect()"),
        )
        memory = peak_mb(ten, *BOUNDLINE, "rebuild")
        disk = sum(file.stat().st_size for file in (ten.root / ".boundline").rglob("*")) / 1e6
    rows = [
        (f"Indexing, {full:.1f} s, against bm25s", full / plain_full, 1),
        (f"A cold query, {query:.2f} s, against bm25s", query / plain_query, 1),
        (f"A refresh after one edit, {edit:.2f} s, against indexing", edit / full, 0.2),
        (f"Indexing ten copies, {tenfold:.0f} s, against one", tenfold / full, 12),
        ("Its peak memory in MB", memory, 1000),
        ("Its size on disk in MB", disk, 1000),
    ]
    for label, value, target in rows:
        print(f"{label:<56}{value:>8.2f}  target {target}" + "  MISSED" * (value > target))
    print(f"Only to import the API and open DuckDB takes {start / plain_query:.2f} times bm25s's query.")
    return any(value > target for _, value, target in rows)


if __name__ == "__main__":
    sys.exit(main())
