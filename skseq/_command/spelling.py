"""Composing text (NFC), so that it makes no difference how a file spells its accents."""

from itertools import chain
from typing import Any

from skseq._word import normalized


def composed(token: Any) -> Any:
    if isinstance(token, tuple):
        return tuple(map(composed, token))
    return normalized("NFC", token) if isinstance(token, str) else token


def composed_rows(rows: list[list[Any]]) -> list[list[Any]]:
    changes = {old: new for old in set(chain.from_iterable(rows)) if (new := composed(old)) != old}
    return [[changes.get(token, token) for token in row] for row in rows] if changes else rows
