"""A sentence-embedding model in ONNX form, from a folder or the Hugging Face hub."""

import zlib
from collections.abc import Callable, Container, Sequence
from pathlib import Path

from boundline_plugins._shared import extras
from boundline_plugins._shared.providers import hub
from boundline_plugins._shared.providers.hub import Unavailable
from boundline_plugins.services.index.terms import parts, words

MOST_TOKENS = 64
_TOKENIZER = "tokenizer.json"
_WEIGHTS = [f"{folder}{name}.onnx" for name in ("model_quantized", "model") for folder in ("onnx/", "")]


class ExtraMissing(Unavailable):
    pass


class Embedder:
    """Raises `Unavailable`. Without `progress` to tell of a download, there is none."""

    def __init__(self, name: str, root: Path, progress: Callable[[str], None] | None) -> None:
        if not extras.has("vectors"):
            raise ExtraMissing("the extra `vectors` is not installed")
        files = _files(name, root, progress)
        import onnxruntime
        import tokenizers

        try:
            self._tokenizer = tokenizers.Tokenizer.from_file(str(files[0]))
            self._tokenizer.enable_truncation(MOST_TOKENS)
            self._tokenizer.enable_padding()
            self._session = onnxruntime.InferenceSession(files[1], providers=["CPUExecutionProvider"])
            self.embed(["a trial"])
        except Exception as error:  # both libraries raise plain exceptions
            raise Unavailable(f"it does not load ({str(error).strip().splitlines()[0][:200]})") from error
        self.identity = f"{name} {zlib.crc32(files[1].read_bytes()):08x}"  # a folder's model may be replaced

    def embed(self, texts: Sequence[str]) -> list[list[int]]:
        """A direction for each text, in signed bytes. Identifiers are read as the words in them."""
        import numpy as np

        spoken = [" ".join(part for word in words(text) for part in parts(word)) for text in texts]
        encodings = self._tokenizer.encode_batch(spoken)
        ids = np.array([each.ids for each in encodings], np.int64)
        mask = np.array([each.attention_mask for each in encodings], np.int64)
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        output = self._session.run(None, {each.name: given[each.name] for each in self._session.get_inputs()})
        pooled = (output[0] * mask[..., None]).sum(1) if output[0].ndim == 3 else output[0]
        scale = 127 / np.maximum(np.abs(pooled).max(1, keepdims=True), 1e-9)
        vectors: list[list[int]] = np.rint(pooled * scale).astype(int).tolist()
        return vectors


def _files(name: str, root: Path, progress: Callable[[str], None] | None) -> list[Path]:
    if folder := hub.model_folder(name, root):
        present = {each for each in (_TOKENIZER, *_WEIGHTS) if (folder / each).is_file()}
        files = [folder / each for each in _choose(present)]
    elif not (files := _downloaded(name)):
        if not progress:
            raise Unavailable("it is not downloaded yet")
        files = hub.download(name, _choose, progress)
    if not files:
        raise Unavailable(f"it needs both {_TOKENIZER} and model.onnx")
    return files


def _downloaded(name: str) -> list[Path]:
    import huggingface_hub

    found = {each: huggingface_hub.try_to_load_from_cache(name, each) for each in (_TOKENIZER, *_WEIGHTS)}
    paths = {each: Path(path) for each, path in found.items() if isinstance(path, str)}
    return [paths[each] for each in _choose(paths)]


def _choose(files: Container[str]) -> list[str]:
    weights = [each for each in _WEIGHTS if each in files]
    return [_TOKENIZER, weights[0]] if weights and _TOKENIZER in files else []
