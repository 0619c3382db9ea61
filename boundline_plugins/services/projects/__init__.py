"""Finding a repository's projects and their checks, by asking the runners in each folder."""

from boundline_core.api import Service, hookimpl
from boundline_plugins.services.projects.service import ProjectFinder


@hookimpl
def boundline_services() -> list[Service]:
    return [Service(name="projects", build=ProjectFinder)]
