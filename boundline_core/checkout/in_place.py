"""Working in the folder itself."""

from collections.abc import Mapping

from boundline_core.checkout import writes
from boundline_core.checkout.changes import as_stored, replaced_file
from boundline_core.checkout.checkout import Checkout
from boundline_core.checkout.paths import locate
from boundline_core.checkout.surroundings import withhold_if_ignored
from boundline_core.checkout.writes import stale_file
from boundline_core.layout import FOLDER
from boundline_core.records.tree import Edit, Entry, Tree, files_in


class InPlaceCheckout(Checkout):
    """Trials are in place too: under an editable install, a copy would run the original's source."""

    trial_started = "{notice}"
    trial_finished = "The files are back."

    def close(self) -> None:
        if self._disk:
            self._disk.save_hashes()

    def _scan(self) -> Tree:
        session, layout = self.session, self.layout
        kept = [*self.base.files, *session.touched, *layout.guardian_files(), *layout.guidance_files()]
        return self.disk.scan(kept, session.left_out, afresh=not session.base)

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

    def begin_trial(self, edits: Mapping[str, Edit]) -> None:
        self.apply(edits)

    def end_trial(self, edits: Mapping[str, Edit]) -> dict[str, Edit]:
        return files_in(self.revert(edits))
