"""What an optional feature needs installed."""

import importlib.util
import shlex
import sys

from boundline_core.api import BoundlineError

#: A module that each of an extra's packages provides.
_MODULES = {
    "acp": ["acp"],
    "anthropic": ["anthropic"],
    "dask": ["distributed"],
    "gemini": ["google", "google.genai"],  # finding the second imports the first
    "keyring": ["keyring"],
    "local": ["ctranslate2", "huggingface_hub", "ml_dtypes", "safetensors", "tokenizers", "tqdm"],
    "mcp": ["mcp"],
    "vectors": ["huggingface_hub", "numpy", "onnxruntime", "tokenizers", "tqdm"],
}


def has(extra: str) -> bool:
    return all(map(importlib.util.find_spec, _MODULES[extra]))


def require(extra: str, feature: str) -> None:
    if not has(extra):
        message = f"{feature} needs the extra `{extra}`, which is not installed."
        raise BoundlineError(message, code="extra_missing", next_command=install_command(extra))


def install_command(extra: str) -> str:
    """For Boundline's own environment, which under pipx or uv is not the one on the PATH."""
    if importlib.util.find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", f"boundline[{extra}]"])
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, f"boundline[{extra}]"])
