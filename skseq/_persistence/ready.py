"""Finishing a loaded model, so that processes which fork from it share all that is large."""

from dataclasses import fields, is_dataclass
from functools import singledispatch
from typing import Any


@singledispatch
def get_ready(state: Any) -> None:
    """Work out now the large tables of a fitted state, which would wait for their first use.

    A record that has such tables registers its own way. Any other is searched for those that do.
    """
    if is_dataclass(state):
        state = tuple(getattr(state, field.name) for field in fields(state))
    if isinstance(state, tuple):
        for part in state:
            get_ready(part)
