"""Getting a model: downloaded once, converted once, and kept in the user's cache."""

import hashlib
import re
import tempfile
from pathlib import Path

from boundline_core.api import BoundlineError, Exit, Services
from boundline_plugins._shared.providers import hub

VERSION = 1  # of the converted form; part of its folder's name
_WANTED = re.compile(
    r"(config|tokenizer|tokenizer_config)\.json|chat_template\.jinja|model[^/]*\.safetensors"
)


def model_folder(name: str, root: Path) -> Path | None:
    try:
        return hub.model_folder(name, root)
    except hub.Unavailable as cause:
        raise unavailable(name, str(cause), Exit.BAD_INPUT) from None


def converted(name: str, services: Services) -> Path:
    import platformdirs

    from boundline_plugins.providers.local.conversion import convert

    source = model_folder(name, services.workspace)
    stamps = [(str(file), file.stat().st_mtime_ns) for file in sorted(source.iterdir())] if source else name
    key = hashlib.sha256(repr((stamps, services.options.precision)).encode()).hexdigest()[:12]
    target = platformdirs.user_cache_path("boundline") / "models" / f"{Path(name).name}-{key}-v{VERSION}"
    if not target.exists():
        source = source or _download(name, services)
        services.progress(f"Converting {name}. This happens once.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            draft = Path(scratch, "model")
            try:
                convert(source, draft, services.options.precision)
            except (OSError, ValueError, KeyError) as error:
                cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
                raise unavailable(name, cause, Exit.BAD_INPUT) from error
            if not target.exists():  # another process may have been quicker
                draft.rename(target)
    return target


def _download(name: str, services: Services) -> Path:
    try:
        paths = hub.download(name, lambda files: filter(_WANTED.fullmatch, files), services.progress)
    except hub.Unavailable as cause:
        raise unavailable(name, str(cause), Exit.PAUSED) from cause
    if not paths:
        raise unavailable(name, "it has no safetensors weights", Exit.BAD_INPUT)
    return paths[0].parent


def unavailable(name: str, cause: str, exit_code: Exit) -> BoundlineError:
    again = "boundline run --model local:NAME" if exit_code is Exit.BAD_INPUT else "boundline run"
    message = f"The model {name} cannot be had: {cause}."
    return BoundlineError(message, code="model_unavailable", next_command=again, exit_code=exit_code)
