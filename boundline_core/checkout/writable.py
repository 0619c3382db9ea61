"""A session's checkout, in which files are edited."""

from collections.abc import Mapping

from boundline_core.checkout import writes
from boundline_core.checkout.changes import as_stored, replaced_file
from boundline_core.checkout.checkout import Checkout
from boundline_core.checkout.paths import locate
from boundline_core.checkout.surroundings import withhold_if_ignored
from boundline_core.checkout.writes import stale_file
from boundline_core.layout import FOLDER
from boundline_core.records.tree import Edit, Entry, Tree


class WritableCheckout(Checkout):
    """It is scanned anew whenever it is asked."""

    def close(self) -> None:
        self.save_hashes()
        super().close()

    def _scan(self) -> Tree:
        kept = [
            *self.base.files,
            *self.session.touched,
            *self.layout.guardian_files(),
            *self.layout.guidance_files(),
        ]
        return self.scan_with(kept, afresh=not self.session.base)

    def edits_since_base(self, tree: Tree) -> dict[str, Edit]:
        """The operator's own edits to the settings are no part of the change."""
        touched = self.session.touched
        were_ignored = {path: edit.before for path, edit in touched.items() if edit.before}
        edits = Tree({**were_ignored, **self.base.files}).edits_to(tree)
        return {
            path: edit for path, edit in edits.items() if path in touched or not path.startswith(f"{FOLDER}/")
        }

    def plan_edit(self, path: str, before: Entry | None, content: bytes | None) -> Edit:
        if before:
            old = self.disk.content(path)
            if self.snapshots.put(old) != before.digest:
                raise stale_file(path)
            withhold_if_ignored(self, self._writer, path, old)
        if content is None:
            return Edit(before, None)
        withhold_if_ignored(self, self._writer, path, content)
        name, original = self.snapshots.put(content), self.base.files.get(path)
        if original and original.digest == name and (before is None or before.is_link):
            return Edit(before, original)
        replaced = replaced_file(self.session, path, before)
        return Edit(before, Entry(name, replaced.mode if replaced else writes.NEW_FILE))

    def plan_trial(self, contents: Mapping[str, bytes | None]) -> dict[str, Edit]:
        base, touched, edits = self.base.files, self.session.touched, {}
        for name, content in contents.items():
            path = name if name in base or name in touched else locate(self.root, name)
            original = as_stored(self, path, touched[path].before) if path in touched else None
            found = self.disk.entry(path)
            if Edit(base.get(path, original), found).is_protected:
                edits[path] = self.plan_edit(path, found, content)
        return writes.with_folders(self.disk, edits)
