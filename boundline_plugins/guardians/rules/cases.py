"""One rule, applied to one change."""

from collections.abc import Sequence
from pathlib import Path

import attrs

from boundline_core.api import BoundlineError, Change, Exit, FileChange, Services
from boundline_plugins._shared.guardians.rule_files import Rule, edit_command, policy_of


@attrs.frozen
class Case:
    rule: Rule
    files: Sequence[FileChange]  # those that the rule selects
    change: Change
    services: Services

    @property
    def policy_folder(self) -> Path | None:
        """The folder of the policy that the rule comes from, if it does."""
        folders = {policy.name: policy.folder for policy in self.services.policies}
        return folders.get(policy_of(self.rule.file) or "")

    def fault(self, cause: str) -> BoundlineError:
        """Return the error for a rule that cannot decide: neither a pass nor the worker's failure."""
        return BoundlineError(
            f"The rule {self.rule.name} in {self.rule.file} could not be checked: {cause}",
            code="guardian_fault",
            next_command=edit_command(self.rule.file),
            exit_code=Exit.PAUSED,
        )


def edit_of(file: FileChange) -> str:
    if file.is_new:
        return "added"
    return "deleted" if file.is_deleted else "modified"
