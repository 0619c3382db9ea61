"""Which bundle a command is about, and which folder it describes."""

import contextlib
import json
from pathlib import Path

from boundline_core.api import BoundlineError, Settings, Workspace, list_files
from boundline_plugins.services.evidence.receipt import PAGE, RECEIPT, Altered, Receipt, read_text


def find_bundle(workspace: Workspace, path: Path | None) -> Path:
    """Return the bundle at `path`, or the latest of those in it. By default, the workspace's latest."""
    if path is None:
        receipts = _in_workspace(workspace) or _above(workspace)
    else:
        place = (path if path.exists() else workspace.root / path).resolve()
        place = place.parent if place.name in (PAGE, RECEIPT) else place
        receipts = list(place.glob(RECEIPT)) or list(place.glob(f"*/{RECEIPT}"))
    if not receipts and path:
        message = f"There is no {RECEIPT} in {path}."
        raise BoundlineError(message, code="evidence_missing", next_command="boundline evidence verify")
    if not receipts:
        message = f"There is no evidence in {workspace.root}. A run that completes writes it."
        raise BoundlineError(message, code="evidence_missing", next_command="boundline next")
    return max(receipts, key=_age).parent


def root_of(workspace: Workspace, bundle: Path, receipt: Receipt) -> Path:
    """Return the folder that a bundle describes: where it was written or, for a copy, the workspace."""
    parts = Path(receipt.folder).parts
    if parts and bundle.parts[1:][-len(parts) :] == parts:
        return bundle.parents[len(parts) - 1]
    return workspace.root


def _in_workspace(workspace: Workspace) -> list[Path]:
    """Return the workspace's receipts. A clone may lack the setting that says where they are."""
    root, settings = workspace.root, Settings()
    with contextlib.suppress(BoundlineError):
        settings = workspace.rules().settings
    configured = list((root / settings.evidence).glob(f"*/{RECEIPT}")) if settings.evidence else []
    return configured or [root / path for path in list_files(root)[1] if path.endswith(RECEIPT)]


def _above(workspace: Workspace) -> list[Path]:
    """Return the whole repository's receipts, as a clone without `.boundline/` has no known top."""
    top = next((each for each in (workspace.root, *workspace.root.parents) if (each / ".git").exists()), None)
    return _in_workspace(Workspace(top)) if top and not workspace.initialized else []


def _age(receipt: Path) -> tuple[str, str]:
    """Return a sort key. A damaged receipt is the latest of its day, so no older one is verified for it."""
    completed = "~"
    with contextlib.suppress(Altered, ValueError, KeyError, TypeError, RecursionError):
        completed = str(json.loads(read_text(receipt))["completed"])
    return receipt.parent.name[:10], completed
