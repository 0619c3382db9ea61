"""Models that are named by a folder, or by a name on the Hugging Face hub."""

import io
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any


class Unavailable(Exception):
    """The message is the cause, as a clause."""


def model_folder(name: str, root: Path) -> Path | None:
    """The folder that `name` means, or None if it is a name on the hub."""
    folder = root / Path(name).expanduser()
    if folder.is_dir():
        return folder.resolve()
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+", name):
        return None
    raise Unavailable("it is neither a folder nor a hub name such as OWNER/MODEL")


def download(
    name: str, choose: Callable[[list[str]], Iterable[str]], progress: Callable[[str], None]
) -> list[Path]:
    """Those of the model's files that `choose` picks."""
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
                progress(f"Downloading {name}: {self.n / 1e6:,.0f} of {total / 1e6:,.0f} MB")

    progress(f"Fetching {name} from the Hugging Face hub.")
    token = os.environ.get("HF_TOKEN") or False  # with None, the client would look for a saved one
    try:
        files = choose(huggingface_hub.list_repo_files(name, token=token))
        return [
            Path(huggingface_hub.hf_hub_download(name, file, token=token, tqdm_class=Progress))
            for file in files
        ]
    except Exception as error:  # the hub's client raises its own errors and its HTTP library's
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise Unavailable(f"the download failed ({cause})") from error
