"""Matches in words, for a person or a model."""

from collections.abc import Iterable, Iterator

import attrs

from boundline_core.api import Match, Related


def by_file(matches: Iterable[Match], limit: int) -> list[list[Match]]:
    files: dict[str, list[Match]] = {}
    for match in matches:
        files.setdefault(match.path, []).append(match)
    return list(files.values())[:limit]


def lines_of(match: Match) -> str:
    return str(match.start) if match.start == match.end else f"{match.start}-{match.end}"


def place(match: Match) -> str:
    return f"{match.path}:{lines_of(match)}  {match.symbol}".rstrip().replace("\n", "\\n")


def groups(related: Related) -> dict[str, tuple[Match, ...]]:
    return attrs.asdict(related, recurse=False)


def outline(related: Related, most: int) -> Iterator[str]:
    for title, matches in groups(related).items():
        yield f"{title.capitalize()}:" if matches else f"{title.capitalize()}: none"
        yield from (f"  {place(match)}" for match in matches[:most])
        if len(matches) > most:
            yield f"  and {len(matches) - most:,} more"
