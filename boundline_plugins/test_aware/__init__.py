from boundline_core.api import Guardian, hookimpl


@hookimpl
def boundline_guardians() -> list[Guardian]:
    return [Guardian(name, lambda change, services: None) for name in ["test-aware"]]
