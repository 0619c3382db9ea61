from boundline_core.api import Runner, hookimpl


@hookimpl
def boundline_runners() -> list[Runner]:
    return [Runner(name=name) for name in ["cargo"]]
