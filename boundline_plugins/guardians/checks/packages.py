"""What a change of packages means for a run on other files, or in another folder.

A session's private checkout has the packages that its files declare, in every trial. Any other folder
has the user's.
"""

from boundline_core.api import Change, Environment, Finding, Services
from boundline_plugins._shared.text.wording import some
from boundline_plugins.guardians.checks.runs import in_session


def differ_from_the_users(change: Change, services: Services) -> bool:
    """Return whether the change cannot be tested in the user's folder, which lacks its packages."""
    return _is_private(services) and bool(_changes(change, services, with_added=True))


def old_ones_missing(change: Change, services: Services, consequence: str) -> Finding | None:
    """Return a warning if the old source can only be run with other versions than it declares."""
    if _is_private(services) or not (changes := _changes(change, services, with_added=False)):
        return None
    return Finding(
        severity="warning",
        rule="dependencies",
        message=f"The old source ran without its own packages ({some(changes)}), so {consequence}.",
        fix="Change the packages and the source apart, or do the work with `boundline run`.",
    )


def _is_private(services: Services) -> bool:
    return services.in_copy and in_session(services)


def _changes(change: Change, services: Services, *, with_added: bool) -> list[str]:
    """Describe the changes that take an install. Cargo and Go fetch whatever the files declare."""
    described = []
    for environment in services.available(Environment):
        with services.calling(environment, optional=True):
            changes = []
            for file in change.files:
                if environment.is_manifest(file.path):
                    changes += environment.compare(file.path, file.old, file.new)
            installs = environment.installs(services.root, changes, {}) if changes else ()
            if any(install.command for install in installs):
                described += environment.describe(
                    each for each in changes if with_added or each.old is not None
                )
    return described
