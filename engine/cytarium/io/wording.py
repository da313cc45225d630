"""Lists and counts as they stand in messages."""

from collections.abc import Iterable


def listed(items: Iterable[str], most: int = 6) -> str:
    """`a, b and c`, or the first `most` and how many more there are."""
    names = list(items)
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most:,} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
