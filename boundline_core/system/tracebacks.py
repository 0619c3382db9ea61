"""Writing a traceback to a log, without secrets."""

import os


def log_traceback(error: BaseException) -> str:
    """Keep a traceback out of the operator's way, and return the file that holds it."""
    import tempfile
    import traceback

    from boundline_core.system.secrets.redactor import Redactor

    descriptor, path = tempfile.mkstemp(prefix="boundline-", suffix=".log")
    with os.fdopen(descriptor, "w", encoding="utf-8", errors="backslashreplace") as log:
        log.write(Redactor().mask("".join(traceback.format_exception(error))))
    return path
