"""The V1 wire: a subcommand, one JSON request on stdin, and one envelope on stdout."""

import json
import sys
import traceback
from pathlib import Path

from template_adapter import Message, manifest, runtime


def answer(subcommand: str, request: Message) -> Message:
    match subcommand:
        case "describe":
            return manifest.MANIFEST
        case "preflight":
            return manifest.preflight(request)
        case "execute-stage":
            from template_adapter import stages

            return stages.execute(request)
        case "finish":
            from template_adapter import archive

            return archive.finish(request)
        case "emit-hook":
            return manifest.hear(request)
    raise ValueError("the subcommands are describe, preflight, execute-stage, finish and emit-hook")


def main() -> None:
    """The exit status is 0 whenever an envelope is written, even one that holds an error."""
    subcommand = sys.argv[-1]
    try:
        reads = subcommand in ("preflight", "execute-stage", "finish", "emit-hook")
        envelope = {"success": True, "data": answer(subcommand, json.load(sys.stdin.buffer) if reads else {})}
    except runtime.Refused as refusal:  # as when there is no worker
        envelope = {"success": True, "data": runtime.outcome("blocked", str(refusal))}
    except (KeyError, OSError, ValueError) as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        message = f"{error} ({Path(place.filename).name}, line {place.lineno})"
        envelope = {"success": False, "error": {"code": type(error).__name__, "message": message}}
    print(json.dumps(envelope))


if __name__ == "__main__":
    main()
