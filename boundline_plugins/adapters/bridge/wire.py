"""The V1 wire: its schemas, and what is wrong with an answer that does not fit them."""

import contextlib
import functools
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from boundline_core.api import CallResult
from boundline_plugins._shared import schemas
from boundline_plugins._shared.text.wording import gist, one_line

PROTOCOL = "framework-adapter-v1"
TRANSPORT = {
    "transport": "stdio",
    "encoding": "json",
    "request_channel": "stdin",
    "response_channel": "stdout",
}
MOST_NOTES = 100

Message = dict[str, Any]


class Failure(Exception):
    """A call that gave no usable answer. The message is a clause, and `fix` is for the adapter's author."""

    def __init__(self, failure_class: str, note: str, cause: str, fix: str) -> None:
        super().__init__(cause)
        self.failure_class, self.note, self.fix = failure_class, note, fix


def transport_failure(note: str, cause: str, fix: str) -> Failure:
    return Failure("transport_failure", note, cause, fix)


def protocol_error(note: str, cause: str, fix: str) -> Failure:
    return Failure("protocol_error", note, cause, fix)


@functools.cache
def schema(name: str | None = None) -> Message:
    """Return the schema of one message or, without a name, the definitions of all."""
    whole: Message = json.loads(Path(__file__).with_name("v1.schema.json").read_bytes())
    return {**whole, **whole["$defs"][name]} if name else whole


def checked(data: Any, name: str, what: str) -> Message:
    try:
        schemas.validated(data, schema(name))
    except ValueError as error:
        fix = f"Make it fit what `boundline adapter schema {name}` prints."
        raise protocol_error("invalid_message", f"{what} is not valid ({error})", fix) from None
    return dict(data)


def answer_in(result: CallResult, verb: str, timeout: float) -> Message:
    """Return the data of the success envelope, or raise `Failure`."""
    if result.stopped == "deadline":
        cause = f"`{verb}` gave no answer in {timeout:g} s"
        raise transport_failure("deadline_exceeded", cause, "Read stdin to its end, answer once, and exit.")
    if result.stopped == "flood":
        cause = f"`{verb}` wrote over 1 MB to stdout or its lease, or over 100 MB to stderr"
        raise transport_failure("output_limit", cause, "Write what is large to a file, and name the file.")
    if result.stopped:
        raise transport_failure("cut_short", f"`{verb}` was cut short, and not repeated", "")
    if result.exit_code:
        cause = f"`{verb}` exited with status {result.exit_code}"
        if last_line := one_line(gist(result.stderr.strip().rpartition("\n")[2], 300)):
            cause += f" ({last_line})"
        fix = "Exit 0 after an envelope, even one that tells of a failure."
        raise transport_failure("nonzero_exit", cause, fix)
    envelope = checked(_document(result.stdout, verb), "envelope", f"the envelope of `{verb}`")
    if not envelope["success"]:
        error = one_line(gist(f"{envelope['error']['code']}: {envelope['error']['message']}", 300))
        fix = (
            "Answer a valid request with a success envelope. Work that is blocked or failed goes in `status`."
        )
        raise protocol_error("error_envelope", f"`{verb}` answered with the error {error.rstrip('.')}", fix)
    return checked(envelope["data"], f"{verb}-response", f"the answer to `{verb}`")


def _document(stdout: str, verb: str) -> Any:
    text = stdout.removeprefix("\ufeff").strip()
    fix = "Print one JSON envelope on stdout, and all else on stderr."
    if not text:
        raise protocol_error("no_envelope", f"`{verb}` printed nothing on stdout", fix)
    try:
        data, end = json.JSONDecoder().raw_decode(text.encode().decode())
    except UnicodeError:
        cause = f"`{verb}` printed bytes that are not UTF-8"
        raise protocol_error("not_utf8", cause, "Write UTF-8.") from None
    except (ValueError, RecursionError) as error:
        if text.startswith("{"):
            cause = f"`{verb}` printed an envelope that is cut short or is not JSON ({error})"
            raise protocol_error("broken_envelope", cause, fix) from None
        data, end = None, 0
    if stray := text[end:].strip().partition("\n")[0]:
        where = "after its envelope" if end else "where its envelope should begin"
        cause = f"`{verb}` printed {gist(stray, 80)!r} {where}"
        raise protocol_error("stray_output", cause, fix)
    return data


def notes_in(stderr: str) -> Iterator[Message]:
    """Return the first lines that are JSON objects."""
    return itertools.islice(_objects_in(stderr), MOST_NOTES)


def _objects_in(text: str) -> Iterator[Message]:
    for line in text.split("\n"):
        if line.lstrip().startswith("{"):
            with contextlib.suppress(ValueError, RecursionError):
                yield json.loads(line, parse_constant=str)
