"""Keeping secrets out of prompts, results, traces and child processes."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from boundline_core.errors import EffectError
from boundline_core.storage import digest

_SECRET_NAME = re.compile(
    r"(^|_)(API_?KEY|KEY(_BASE)?|TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|PAT|CREDENTIALS?)$|^PGPASSWORD$",
    re.IGNORECASE,
)
_SHORTEST = 12  # masking a shorter word, such as "postgres", would garble ordinary text
_SHORT_BUT_NO_WORD = re.compile(r"(?=.*[^\W\d])(?=.*\d).{8,}")
_MASK = re.compile(r"(\[secret:[^\]\n]{1,200}\])")
_STAND_IN = re.compile(r"[\[<] ?(?:masked|redacted|secret)(?::[^\]\n]{1,200})? ?[\]>]", re.IGNORECASE)


class Redactor:
    """A mask names the secret's variable or, if only its shape gave it away, its hash. So it is stable."""

    def __init__(self, find: Callable[[str], Iterable[tuple[int, int]]] = lambda text: ()) -> None:
        self._find = find
        self._masks: dict[str, str] = {}
        self.conceal({name: value for name, value in os.environ.items() if _SECRET_NAME.search(name)})

    def conceal(self, secrets: Mapping[str, str]) -> None:
        """Mask these values from now on, wherever they stand."""
        masks = {
            value: f"[secret:{name}]"
            for name, value in ((name, secrets[name].strip()) for name in sorted(secrets))
            if (len(value) >= _SHORTEST or _SHORT_BUT_NO_WORD.match(value)) and not _is_path(value)
        }
        self._masks = dict(sorted((masks | self._masks).items(), key=lambda item: -len(item[0])))

    def mask(self, value: Any, *, by_shape: bool = True) -> Any:
        """`value`, which is JSON data, with every secret masked."""
        if isinstance(value, str):
            for secret, mask in self._masks.items():
                value = value.replace(secret, mask)
            if by_shape and len(value) >= _SHORTEST:
                return "".join(mask or piece for piece, mask in self._pieces(value))
        elif isinstance(value, dict):
            if value.get("role") == "assistant":  # what a model makes up is no secret, whatever its shape
                return {k: v if k == "opaque" else self.mask(v, by_shape=False) for k, v in value.items()}
            return {key: self.mask(item, by_shape=by_shape) for key, item in value.items()}
        elif isinstance(value, list | tuple):
            return [self.mask(item, by_shape=by_shape) for item in value]
        return value

    def unmask(self, text: str, original: str) -> str:
        """Put back the secrets that `original` held. No other mask, real or made up, may be written."""
        if not _STAND_IN.search(text):
            return text
        held = {mask: secret for secret, mask in self._masks.items() if secret in original}
        held |= {mask: piece for piece, mask in self._pieces(self.mask(original, by_shape=False)) if mask}
        text = _MASK.sub(lambda match: held.get(match[0], match[0]), text)
        old_lines, new_lines = set(original.splitlines()), set(text.splitlines())
        for line in new_lines - old_lines:
            if match := _STAND_IN.search(line):
                lead = line[: match.start()].rstrip("\"'")
                lost = (old[len(lead) :] for old in old_lines - new_lines if old.startswith(lead))
                values = (old for old in lost if re.search(r"\w", _STAND_IN.sub("", old)))
                is_foreign = any(mask not in original for mask in _MASK.findall(line))
                if is_foreign or (re.search(r"\w.*[=:] *$", lead) and any(values)):
                    raise EffectError(
                        f"{match[0]} stands for a secret, and would be written in its place. "
                        "Leave that line as it is, or read the value from the environment."
                    )
        return text

    def child_environment(self, allowed: Collection[str] = ()) -> dict[str, str]:
        """This process's variables, less those that are named as secrets or hold one."""
        return {
            name: value
            for name, value in os.environ.items()
            if name in (*allowed, "PATH", "HOME")
            or not (_SECRET_NAME.search(name) or self.mask(value) != value)
        }

    def _pieces(self, text: str) -> Iterator[tuple[str, str | None]]:
        """All of `text`, each piece with its mask if it has the shape of a secret."""
        for number, part in enumerate(_MASK.split(text)):
            position = 0
            for start, end in () if number % 2 else self._find(part):
                yield part[position:start], None
                yield part[start:end], f"[secret:{digest(ascii(part[start:end]).encode())[:6]}]"
                position = end
            yield part[position:], None


def _is_path(value: str) -> bool:
    """Such a value only says where the secret is."""
    return value.startswith(("/", "~/", "./")) and os.path.lexists(os.path.expanduser(value))  # noqa: PTH111
