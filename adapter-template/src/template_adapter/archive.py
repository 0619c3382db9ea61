"""The call `finish`, which comes once the gate has accepted the work. What it writes lands with the work."""

import os

from template_adapter import Message, runtime

NOTE = "design/current.md"


def finish(request: Message) -> Message:
    if not os.path.isfile(NOTE):
        return runtime.outcome("succeeded", "There is nothing to archive.")
    archived = f"design/archive/{request['run_id'][:8]}.md"
    os.renames(NOTE, archived)
    return runtime.outcome("succeeded", f"The design is archived as {archived}.", [archived])
