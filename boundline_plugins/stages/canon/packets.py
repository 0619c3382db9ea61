"""A reusable packet's documents: reading them again, and what stands for them among the evidence."""

import json
import re
from pathlib import Path, PurePosixPath

from boundline_plugins._shared.sessions.initial_files import MOST_BYTES, Unreadable, decode
from boundline_plugins.stages.canon.client import Message
from boundline_plugins.stages.canon.records import Record

METADATA = "packet-metadata.json"
MOST_DOCUMENTS = 100
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_EMPTY = re.compile(r"\W*(TODO|TBD)\b.*|#.*|\W*", re.IGNORECASE)


def read(root: Path, response: Message) -> dict[str, str]:
    """Return the text of each document by its path, or raise `Unreadable` if the packet is unusable."""
    named = dict.fromkeys([*response.get("expected_document_refs", ()), *response.get("document_refs", ())])
    paths = [path for path in named if PurePosixPath(path).name != METADATA]
    if not 0 < len(paths) <= MOST_DOCUMENTS:
        raise Unreadable(f"it names {len(paths):,} documents, and must name 1 to {MOST_DOCUMENTS}")
    documents = {}
    for path in paths:
        try:
            documents[path] = _text(root, path)
        except Unreadable as cause:
            raise Unreadable(f"{path} cannot be used: {cause}") from None
    return documents


def copy(workspace: Path, response: Message, checkout: Path) -> None:
    """Put the documents in a checkout that was made before them, for the worker to read."""
    for path, text in read(workspace, response).items():
        file = checkout / path
        if file.resolve().is_relative_to(checkout / ".canon") and not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text.encode())


def _text(root: Path, path: str) -> str:
    try:
        file = (root / path).resolve()
        if not (path.startswith(".canon/") and file.is_relative_to((root / ".canon").resolve())):
            raise Unreadable("it is outside .canon/")
        if not file.is_file():
            raise Unreadable("it is missing")
        with file.open("rb") as stream:
            text = decode(stream.read(MOST_BYTES + 1))
    except (OSError, ValueError, RuntimeError) as error:
        raise Unreadable(str(error)) from None
    lines = _COMMENT.sub("", text).splitlines()
    if "## Missing Authored Body" in lines or all(_EMPTY.fullmatch(line.strip()) for line in lines):
        raise Unreadable("it has only headings and placeholders, or lacks a section of the brief")
    return text


def promoted(record: Record, response: Message, evidence: str) -> dict[str, str]:
    """Return the files for the evidence: a copy of each document, and beside it where that came from."""
    if not evidence:
        return {}
    mode, files = record.request["mode"], {}
    for path, text in record.documents.items():
        copy = PurePosixPath(evidence, mode, record.run_ref, PurePosixPath(path).name)
        lineage = {
            "contract_version": "v1",
            "producer": "canon",
            "source_ref": f"canon-run:{record.run_ref}",
            "source_artifacts": [path],
            "mode": mode,
            "stage": record.request["stage_key"],
            "promotion_state": "evidence-only",
            "approval_state": response["approval_state"],
            "packet_readiness": response["packet_readiness"],
            "promotion_profile": "evidence-bundle",
        }
        beside = copy.with_name(f"{copy.stem}.{METADATA}")
        files[str(copy)] = text
        files[str(beside)] = json.dumps({"lineage": lineage}, indent=2) + "\n"
    return files
