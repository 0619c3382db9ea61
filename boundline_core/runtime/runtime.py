"""The live objects of one command, put together."""

import contextlib
import functools
from collections.abc import Iterable
from typing import TypeVar

from boundline_core.checkout.checkout import Checkout
from boundline_core.checkout.project_paths import ProjectPaths
from boundline_core.checkout.snapshots import Snapshots
from boundline_core.checkout.writable import WritableCheckout
from boundline_core.configuration.config import Rules
from boundline_core.configuration.grants import Grants
from boundline_core.journal.events.base import CoreEvent
from boundline_core.journal.journal import Journal
from boundline_core.journal.session import Session
from boundline_core.journal.writer import JournalWriter
from boundline_core.layout import Layout
from boundline_core.plugins.observers import Observers
from boundline_core.plugins.optional import OptionalPlugins
from boundline_core.plugins.selection import Selection
from boundline_core.records.copies import Copies
from boundline_core.records.findings import Prompt
from boundline_core.records.protocols import Checkpoints, Prices, Secrets
from boundline_core.runtime.allowances import Allowances
from boundline_core.runtime.approvals import Approvals
from boundline_core.runtime.billing import Billing
from boundline_core.runtime.budget import Budget
from boundline_core.runtime.earlier import EarlierSessions
from boundline_core.runtime.guardians import Guardians
from boundline_core.runtime.known_secrets import KnownSecrets
from boundline_core.runtime.packages import Packages
from boundline_core.runtime.registry import ServiceRegistry
from boundline_core.runtime.reply_cache import ReplyCache
from boundline_core.runtime.watcher import CommandWatcher
from boundline_core.system.rwlock import ReadWriteLock

E = TypeVar("E", bound=CoreEvent)


class Runtime:
    """What a session's lock holder works with. With a `MemoryJournal`, it serves a command without a session.

    Its parts do the work. Those that call plugins are handed the whole runtime, as plugins may use any part.
    """

    def __init__(
        self,
        layout: Layout,
        rules: Rules,
        journal: Journal,
        session: Session,
        *,
        checkout: type[Checkout] = WritableCheckout,
        capped: bool = True,
        prompt: Prompt | None = None,
    ) -> None:
        self.layout, self.rules, self.settings = layout, rules, rules.settings
        self.journal, self.session = journal, session
        self.paths = ProjectPaths(layout.home)
        self.relative_plan = functools.lru_cache(1)(self.paths.relative)  # which each of its steps asks for
        self.writer = JournalWriter(journal, session, lambda: self.secrets.redactor, self.paths.shown)

        self.selection = Selection(layout, rules)
        self.plugins = self.selection.plugins
        self.optional = OptionalPlugins(self.plugins, self.settings, self.writer)
        self.observers = Observers(self.plugins, self.optional)
        self.services = ServiceRegistry(self)
        self.secrets = KnownSecrets(lambda: self.services.get(Secrets), self.writer)

        cap_mb = self.settings.max_checkpoints_mb if capped else None
        snapshots = Snapshots(lambda: self.services.get(Checkpoints), session, cap_mb)
        self.checkout = checkout(
            layout, self.settings, self.writer, snapshots, self.optional, lambda: self.services.get(Copies)
        )
        self.watcher = CommandWatcher(self.checkout, self.secrets, self.writer)
        self.packages = Packages(self)
        self.earlier = EarlierSessions(self.checkout, journal)

        self.billing = Billing(self.writer, rules, lambda: self.services.get(Prices))
        self.budget = Budget(self.writer, self.settings, self.billing)
        self.allowances = Allowances(self.writer)
        self.approvals = Approvals(self.writer, Grants(layout), self.secrets, prompt)
        self.guardians = Guardians(self)
        self.resources = contextlib.ExitStack()  # held until it is closed
        self.reply_cache: ReplyCache | None = None  # for where no journal outlasts the command
        self.only_plans = False  # so the operator may inspect the context pack, even if no planner reads it

        self.guardian_lock = ReadWriteLock()  # guardians share it, and a trial has it alone
        self.file_lock = ReadWriteLock()  # checks share it, and whatever else may change files has it alone

    def record(self, event: E) -> E:
        return self.writer.record(event)

    def observe(self, names: Iterable[str]) -> None:
        """Have these observers hear each event from now on, after the listeners so far."""
        self.writer.subscribe(self.observers.notify)
        self.observers.attach(names)

    def close(self) -> None:
        self.checkout.close()
        self.services.close()
        self.resources.close()
