"""Keeping secrets out of prompts, results, traces and child processes."""

import functools
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from boundline_core.errors import EffectError
from boundline_core.storage import digest
from boundline_core.system.secrets.environment import safe_environment
from boundline_core.system.secrets.fragments import Fragment, Fragments
from boundline_core.system.secrets.values import (
    SHORTEST,
    is_no_word,
    is_password_name,
    is_path,
    is_secret_variable,
    is_stock_value,
)

Span = tuple[int, int, str]  # the start and end of a secret in a text, and its mask

_SHORT_BUT_NO_WORD = re.compile(r"(?=.*[^\W\d])(?=.*\d).{8,}")
_SHORTEST_SHAPE = 8
_MASK = re.compile(r"(\[secret:[^\]\n]{1,200}\])")
_STAND_IN = re.compile(r"[\[<] ?(?:masked|redacted|secret)(?::[^\]\n]{1,200})? ?[\]>]", re.IGNORECASE)


class Redactor:
    """A mask names the secret's variable or, if only its shape gave it away, its hash. So it is stable."""

    def __init__(self, find: Callable[[str], Iterable[tuple[int, int]]] = lambda text: ()) -> None:
        self._find = find
        self._masks: dict[str, str] = {}
        self._short: dict[str, tuple[re.Pattern[str], str]] = {}
        for name, value in sorted(os.environ.items()):
            # A plain word, as in PGPASSWORD=shop, may be all over a project of which nothing is known here.
            if is_secret_variable(name, value) and (len(value) >= SHORTEST or is_no_word(value)):
                self.conceal({name: value})

    def conceal(self, secrets: Mapping[str, str]) -> None:
        """Mask these values from now on: a short one where it reads as a secret, and others anywhere."""
        masks, short = dict(self._masks), dict(self._short)
        for name in sorted(secrets):
            value, mask = secrets[name].strip(), f"[secret:{name}]"
            if value in masks or value in short or is_path(value):
                continue
            if len(value) >= SHORTEST or _SHORT_BUT_NO_WORD.match(value):
                masks[value] = mask
            elif len(value) >= 4 and not is_stock_value(value):
                short[value] = _places_of(name, value), mask
        self._short = short
        if len(masks) > len(self._masks):
            self._masks = dict(sorted(masks.items(), key=lambda item: -len(item[0])))
            vars(self).pop("_fragments", None)

    def mask(self, value: Any, *, by_shape: bool = True) -> Any:
        """`value`, which is JSON data, with every secret masked."""
        if isinstance(value, str):
            for secret, mask in self._masks.items():
                value = value.replace(secret, mask)
            if by_shape:
                return self._mask_by_shape(value, {})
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
        self._mask_by_shape(self.mask(original, by_shape=False), held)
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
        """This process's variables, less secrets and those that would lead git out of its working folder."""
        return safe_environment(self._holds_secret, allowed)

    def _holds_secret(self, text: str) -> bool:
        """Whether a whole secret is in `text`."""
        if any(secret in text for secret in self._masks):
            return True
        return any(self._short_secrets(text)) or any(self._shapes(text))

    def _mask_by_shape(self, text: str, held: dict[str, str]) -> str:
        """Mask what is not the whole of a long, known secret. `held` gets what each new mask stands for."""
        text = _replace(text, self._short_secrets, held) if self._short else text
        if len(text) >= _SHORTEST_SHAPE:
            text = _replace(text, self._shapes, held)
            for search in (self._fragments.beside_cuts, self._fragments.anywhere) if self._masks else ():
                text = _replace(text, functools.partial(self._pieces, search), held)
        return text

    @functools.cached_property
    def _fragments(self) -> Fragments:
        return Fragments(self._masks)

    def _short_secrets(self, text: str) -> Iterator[Span]:
        spans: list[Span] = []
        for secret, (places, mask) in self._short.items():
            if secret in text:
                spans += [(match.end() - len(secret), match.end(), mask) for match in places.finditer(text)]
        position = 0
        for start, end, mask in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start >= position:
                yield start, end, mask
                position = end

    def _shapes(self, text: str) -> Iterator[Span]:
        for start, end in self._find(text):
            yield start, end, f"[secret:{digest(ascii(text[start:end]).encode())[:6]}]"

    def _pieces(self, search: Callable[[str], Iterable[Fragment]], text: str) -> Iterator[Span]:
        """Yield the fragments. Their masks give a position, as the hash of a few characters is no secret."""
        for start, end, secret, offset in search(text):
            yield start, end, f"{self._masks[secret][:-1]}:{offset}-{offset + end - start}]"


def _replace(text: str, find: Callable[[str], Iterable[Span]], held: dict[str, str]) -> str:
    """Mask what `find` finds between the masks that are there already."""
    parts = []
    for number, part in enumerate(_MASK.split(text) if "[secret:" in text else [text]):
        position = 0
        for start, end, mask in () if number % 2 else find(part):
            parts += [part[position:start], mask]
            held[mask], position = part[start:end], end
        parts.append(part[position:])
    return "".join(parts)


def _places_of(label: str, secret: str) -> re.Pattern[str]:
    """Return a pattern that ends with a short secret, where it cannot be part of ordinary text."""
    name, value = label.partition("@")[0], re.escape(secret)
    if len(secret) >= 6 and is_no_word(secret):
        return re.compile(rf"(?:(?<![^\W_])|(?<=\\[nt])|(?<=\dm)|(?<=-p)){value}(?![^\W_])")
    places = [rf"""\b{re.escape(name)}\\?["']?[ \t]*+[=: ][ \t]*+\\?["']?{value}(?!\w)""", rf":{value}(?=@)"]
    if len(secret) >= 6 and is_password_name(name):
        places += [
            rf"""(?<=["']){value}(?=["'](?!:))""",
            rf"(?:^|(?<=\n)){value}(?=\r?\n)",
            rf"(?i:pass(?:word|wd)?|pwd)(?:[ \t]*+[=:]| is)[ \t]*+{value}(?!\w)",
        ]
    return re.compile("|".join(places))
