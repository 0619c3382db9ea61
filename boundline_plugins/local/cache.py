"""Getting a model: downloaded once, converted once, and kept in the user's cache."""

import hashlib
import io
import os
import re
import tempfile
from pathlib import Path
from typing import Any

from boundline_core.api import BoundlineError, Exit, Services

VERSION = 1  # of the converted form; part of its folder's name
_WANTED = re.compile(
    r"(config|tokenizer|tokenizer_config)\.json|chat_template\.jinja|model[^/]*\.safetensors"
)


def model_folder(name: str, root: Path) -> Path | None:
    """The folder that `name` means, or None if it is a name on the hub."""
    folder = root / Path(name).expanduser()
    if folder.is_dir():
        return folder.resolve()
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+", name):
        return None
    raise unavailable(name, "it is neither a folder nor a hub name such as OWNER/MODEL", Exit.BAD_INPUT)


def converted(name: str, services: Services) -> Path:
    import platformdirs

    from boundline_plugins.local.converting import convert

    source = model_folder(name, services.root)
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
    import huggingface_hub
    from tqdm import tqdm

    class Progress(tqdm):  # type: ignore[type-arg]
        """Tells each tenth of a large file, and draws no bar."""

        def __init__(self, *arguments: Any, **settings: Any) -> None:
            super().__init__(
                total=settings.get("total"), initial=settings.get("initial", 0), file=io.StringIO()
            )

        def update(self, n: float | None = 1) -> None:
            total, before = self.total or 0, self.n
            self.n += n or 0
            if total > 10**7 and 10 * self.n // total > 10 * before // total:
                services.progress(f"Downloading {name}: {self.n / 1e6:,.0f} of {total / 1e6:,.0f} MB")

    services.progress(f"Fetching {name} from the Hugging Face hub.")
    token = os.environ.get("HF_TOKEN") or False  # with None, the client would look for a saved one
    try:
        files = filter(_WANTED.fullmatch, huggingface_hub.list_repo_files(name, token=token))
        paths = [
            huggingface_hub.hf_hub_download(name, file, token=token, tqdm_class=Progress) for file in files
        ]
    except Exception as error:  # the hub's client raises its own errors and its HTTP library's
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise unavailable(name, f"the download failed ({cause})", Exit.PAUSED) from error
    if not paths:
        raise unavailable(name, "it has no safetensors weights", Exit.BAD_INPUT)
    return Path(paths[0]).parent


def unavailable(name: str, cause: str, exit_code: Exit) -> BoundlineError:
    again = "boundline run" + " --model local:NAME" * (exit_code is Exit.BAD_INPUT)
    message = f"The model {name} cannot be had: {cause}."
    return BoundlineError(message, code="model_unavailable", next_command=again, exit_code=exit_code)
