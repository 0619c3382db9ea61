"""The pytest plugin. Under xdist, the controller reports the tests and each worker what it alone can see.

PYTEST_DONT_REWRITE, which would compile this file anew at each run.
"""

from __future__ import annotations

import contextlib
import functools
import unittest
from pathlib import Path
from typing import Any, Generator, Iterator  # noqa: UP035

import pytest

from . import HERE, ORDERS, begin, emit, emit_loaded, emit_start, end, hide, is_busy, is_wanted, trials, watch
from .added import Additions
from .failures import skipped_at, wants
from .planted import all_fail, assertions_fail, planted_case

_REPORTING = {
    *("pytest_runtest_logstart", "pytest_runtest_logreport", "pytest_runtest_logfinish"),
    *("pytest_deselected", "pytest_exception_interact", "pytest_warning_recorded"),
}


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests() -> Generator[None, Any, None]:
    """Show where an import failed, which pytest-django leaves out of its error about the settings."""
    raised = (yield).excinfo
    if raised and isinstance(raised[1], ImportError):
        raised[1].__suppress_context__ = False


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: Any) -> Generator[None, Any, None]:
    if ORDERS["trials"] and not is_busy():  # which fork this process, and show no failure to anybody
        vars(config.option).update(numprocesses=0, dist="no", tx=[], tbstyle="native", reruns=0)
        config.option.basetemp = str(HERE / "tmp")
    yield


def pytest_configure(config: Any) -> None:
    if is_busy():
        return
    begin("pytest")
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True
    config.pluginmanager.register(_Watcher())
    if ORDERS["watched"]:
        config.pluginmanager.register(_Strength())
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Reporter(config))
        if ORDERS["added"]:
            config.pluginmanager.register(_AddedLast())
    if ORDERS["only"] and hasattr(pytest, "version_tuple"):  # before 7, the hook has other arguments
        config.pluginmanager.register(_OnlyWantedFiles(config))


def _rootdir(config: Any) -> Path:
    return Path(str(getattr(config, "rootpath", None) or config.rootdir))


def _root(config: Any) -> Path:
    """Return the folder that ids start from. Those of a check with a `cwd` start from the workspace."""
    own, workspace = _rootdir(config), Path(ORDERS["root"])
    return workspace if ORDERS["has_cwd"] and workspace in own.parents else own


def _id(config: Any, nodeid: str) -> str:
    return _id_prefix(config) + nodeid


@functools.lru_cache(maxsize=None)  # noqa: UP033
def _id_prefix(config: Any) -> str:
    return "".join(f"{folder}/" for folder in _rootdir(config).relative_to(_root(config)).parts)


class _OnlyWantedFiles:
    """Spares a run of a few tests the loading of all the others."""

    def __init__(self, config: Any) -> None:
        self._root = _root(config)
        self._files = {self._root / id.partition("::")[0] for id in ORDERS["only"]}
        self._folders = {folder for file in self._files for folder in file.parents}
        self._are_known = all(file.is_file() for file in self._files)

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        is_needed = collection_path in self._files or collection_path in self._folders
        is_plain = self._root in collection_path.parents and collection_path.name != "__init__.py"
        return True if self._are_known and is_plain and not is_needed else None


class _AddedLast:
    """Under xdist it sees no tests, and so vouches for no file."""

    def __init__(self) -> None:
        self._additions = Additions()
        self._added: set[Any] = set()

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: Any) -> None:
        added = [item for item in session.items if self._is_added(item)]
        session.items[:] = self._additions.last(
            session.items, added, lambda item: (_id(item.config, item.nodeid), _file(item))
        )
        self._added = set(added)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> None:
        if item.name != test_planted.__name__:
            self._additions.before(item in self._added)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: Any, nextitem: Any) -> None:
        if nextitem is None and item in self._added:
            # It runs once the test's own fixtures have been torn down, and before those of the session.
            with contextlib.suppress(AssertionError):  # no test was ever set up
                item.session.addfinalizer(self._additions.after_the_last)

    def pytest_sessionfinish(self) -> None:
        self._additions.report()

    def _is_added(self, item: Any) -> bool:
        names = item.nodeid.partition("[")[0].split("::")[1:]
        module, function = getattr(item, "module", None), getattr(item, "function", None)
        return self._additions.has(_id(item.config, item.nodeid), names, module, function)


class _Strength:
    """Says which test is running, and hands the tests over for trials."""

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        trials.begin_test(_id(item.config, item.nodeid))
        yield
        watch.attribute_to(None)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        test = watch.state["test"]
        watch.attribute_to(test if fixturedef.scope == "function" else None)
        yield
        watch.attribute_to(test)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool | None:
        if not ORDERS["trials"]:
            return None
        tests = {_id(session.config, item.nodeid): item for item in session.items}
        trials.take_over(tests, functools.partial(_passes, session))
        return True


def _passes(session: Any, items: list[Any]) -> bool:
    failed_before = session.testsfailed
    try:
        for item, following in zip(items, [*items[1:], None]):  # noqa: B905
            session.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            if session.testsfailed > failed_before:
                return False
        return True
    finally:
        session._setupstate.teardown_exact(None)


def _file(item: Any) -> str:
    """`path` came with pytest 7, and `fspath` goes with its `legacypath` plugin."""
    return str(getattr(item, "path", None) or item.fspath)


def _is_whole_test(report: Any) -> bool:
    """Return whether a report is of a test's call, and not of a fixture or one of its many subtests."""
    return report.when == "call" and type(report).__name__.lower() != "subtestreport"


class _Reporter:
    def __init__(self, config: Any) -> None:
        self._config, self._root = config, _root(config)
        self._in_doctests = False  # whose files are source, and not test files
        backwards = [str(word) for word in reversed(config.invocation_params.args)]
        for place in config.option.file_or_dir or ():
            if place in backwards:
                backwards.remove(place)
        emit_start(["-m", "pytest", *reversed(backwards)], str(self._root))

    def pytest_collectstart(self, collector: Any) -> None:
        self._in_doctests = type(collector).__name__ == "DoctestModule"

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._emit_test(report, "unloadable")

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.passed and hasattr(report, "boundline_error"):
            self._emit_test(
                report, "failed", f"It raised {report.boundline_error}, but was reported as passing."
            )
        elif report.failed or report.skipped or (report.passed and _is_whole_test(report)):
            self._emit_test(report, report.outcome, getattr(report, "boundline_skip", ""))

    def pytest_keyboard_interrupt(self) -> None:
        emit("stopped")  # pytest.exit() comes here too

    def pytest_sessionfinish(self, session: Any) -> None:
        if ORDERS["only"] and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK  # the wanted tests may belong to a later command

    def pytest_unconfigure(self) -> None:
        emit("end")

    def _emit_test(self, report: Any, outcome: str, text: str = "") -> None:
        doctest = self._in_doctests if outcome == "unloadable" else "[doctest]" in report.location[2]
        id = _id(self._config, report.nodeid)
        emit(
            "test",
            id=id,
            outcome=outcome,
            file=None if doctest else f"{self._root}/{id.partition('::')[0]}",
            text=report.longreprtext[-20_000:] if report.failed else text,
            wants=getattr(report, "boundline_wants", None),
            seconds=report.duration if getattr(report, "when", None) == "call" else 0,
        )


class _Watcher:
    """Works where the tests run."""

    def __init__(self) -> None:
        self._hosts: dict[tuple[Path | None, bool], Any] = {}  # a passing test of each conftest and kind

    def pytest_sessionstart(self, session: Any) -> None:
        if not session.config.pluginmanager.has_plugin("dsession"):  # whose workers need this plugin
            hide()
            watch.follow_children()

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> None:
        unwanted = [item for item in items if not is_wanted(_id(config, item.nodeid), ":/[")]
        if unwanted:
            items[:] = [item for item in items if is_wanted(_id(config, item.nodeid), ":/[")]
            config.hook.pytest_deselected(items=unwanted)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        raised = call.excinfo
        report = (yield).get_result()
        raised = raised or call.excinfo  # a TestCase's comes late
        if raised:
            report.boundline_error, report.boundline_wants = raised.typename, wants(raised.value)
            report.boundline_skip = skipped_at(raised.value)
        elif report.passed and call.when == "call" and isinstance(item, pytest.Function):
            kind = _conftest(_file(item)), isinstance(item.instance, unittest.TestCase)
            if ORDERS["trials"]:
                return
            if kind not in self._hosts and not _helpers_fail():  # now, while its fixtures are in force
                emit("muffled")
            self._hosts.setdefault(kind, item)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self, session: Any) -> Generator[None, Any, None]:
        yield
        for (_, is_case), host in list(self._hosts.items()):
            # A project's hook may choke on a test that it does not know. That hides nothing.
            with contextlib.suppress(Exception, pytest.fail.Exception, pytest.skip.Exception):
                _plant(host.getparent(pytest.Module), planted_case() if is_case else test_planted)
        manager = session.config.pluginmanager
        shipped = [plugin for plugin, _ in manager.list_plugin_distinfo()]  # the project may be one of these
        emit_loaded(plugin for plugin in manager.get_plugins() if plugin not in shipped)

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        end()


def test_planted() -> None:
    assert not _helpers_fail(), "Boundline planted this failure."


def _helpers_fail() -> bool:
    def raises_nothing() -> None:
        with pytest.raises(ValueError, match="anything"):
            pass

    return assertions_fail() and all_fail([raises_nothing, pytest.fail]) and pytest.approx(1) != 2


def _plant(module: Any, test: Any) -> None:
    """Run one more test in a real module. It comes last and gets no fixture, so it disturbs no other."""
    config = module.config
    with _unreported(config.pluginmanager) as reports:
        setattr(module.obj, test.__name__, test)
        item = module.ihook.pytest_pycollect_makeitem(collector=module, name=test.__name__, obj=test)
        while not isinstance(item, pytest.Item):
            item = next(iter(item.collect() if isinstance(item, pytest.Collector) else item))
        item.fixturenames = []  # type: ignore[attr-defined]
        with contextlib.suppress(Exception):
            _own_hooks(config, "pytest_collection_modifyitems")(
                session=module.session, config=config, items=[item]
            )
        config.hook.pytest_runtest_protocol(item=item, nextitem=None)
    if any(report.when == "call" for report in reports) and all(report.passed for report in reports):
        emit("muffled")


def _own_hooks(config: Any, name: str) -> Any:
    """A hook without pytest's own and installed plugins, which do not expect to be called twice."""
    others = [
        each.plugin
        for each in getattr(config.hook, name).get_hookimpls()
        if each.function.__module__.startswith(("_pytest.", __name__))
        or {"site-packages", "dist-packages"} & set(Path(each.function.__code__.co_filename).parts)
    ]
    return config.pluginmanager.subset_hook_caller(name, others)


@contextlib.contextmanager
def _unreported(manager: Any) -> Iterator[list[Any]]:
    """Keep reports from all that would count, show or store them."""
    call, reports = manager._inner_hookexec, []

    def divert(name: str, methods: Any, arguments: dict[str, Any], *rest: Any) -> Any:
        if name == "pytest_runtest_logreport":
            reports.append(arguments["report"])
        return [] if name in _REPORTING else call(name, methods, arguments, *rest)

    manager._inner_hookexec = divert
    try:
        yield reports
    finally:
        manager._inner_hookexec = call


@functools.lru_cache(maxsize=None)  # noqa: UP033
def _conftest(file: str) -> Path | None:
    return next((each for each in Path(file).parents if (each / "conftest.py").exists()), None)
