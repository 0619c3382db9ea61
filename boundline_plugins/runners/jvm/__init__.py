"""Runners for Maven and Gradle."""

from boundline_core.api import Runner, hookimpl
from boundline_plugins.runners.jvm import gradle, maven


@hookimpl
def boundline_runners() -> list[Runner]:
    return [
        Runner(name="maven", instrument=maven.instrument, read=maven.read, load_failed=maven.load_failed),
        Runner(
            name="gradle",
            instrument=gradle.instrument,
            read=gradle.read,
            load_failed=gradle.load_failed,
            litter=(".gradle/",),
        ),
    ]
