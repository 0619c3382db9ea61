"""Calling a change guardian in this process, for tables of cases that would each cost a whole run."""

import contextlib
import hashlib

from boundline_core.api import Change, Entry, FileChange, Runner, Settings
from boundline_plugins.runners import go, javascript, python, scripts


class Surroundings:
    """As much of `Services` as a guardian needs that only reads the tree."""

    goal = "A goal"
    in_copy = False

    def __init__(self, root, changed=()):
        self.root, self._changed = root, tuple(changed)
        self.settings = Settings()

    def files(self):
        return [str(path.relative_to(self.root)) for path in self.root.rglob("*") if path.is_file()]

    def change(self):
        return Change(files=self._changed, base="base", tree="tree", accepted="base")

    def events_of(self, cls):
        return []

    def unaccepted(self):
        return ()

    def available(self, kind):
        plugins = (python, scripts, javascript, go) if kind is Runner else ()
        return [runner for plugin in plugins for runner in plugin.boundline_runners()]

    def calling(self, plugin, optional):
        return contextlib.nullcontext(self)


def file_change(path, old, new):
    """Each side is text, bytes, or None where there is no file."""
    blobs = {}

    def entry(text):
        if text is None:
            return None
        content = _bytes(text)
        digest = hashlib.sha256(content).hexdigest()
        blobs[digest] = content
        return Entry(digest, 0o100644)

    return FileChange(path=path, before=entry(old), after=entry(new), read=blobs.get)


def findings(plugin, name, root, before, edits):
    """What the guardian says when `edits` are made to the files `before`. None deletes a file."""
    for path, text in (before | edits).items():
        if text is not None:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(_bytes(text))
    files = [file_change(path, before.get(path), text) for path, text in edits.items()]
    (guardian,) = [each for each in plugin.boundline_guardians() if each.name == name]
    services = Surroundings(root, files)
    return list(guardian.check(services.change(), services))


def _bytes(text):
    return text if isinstance(text, bytes) else text.encode()
