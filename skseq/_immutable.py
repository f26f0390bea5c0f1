"""Two tools for fitted state that never changes: tables made on first use, and growing counts."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from threading import RLock
from typing import TYPE_CHECKING, Any

# One lock for each value that is being worked out. A forked child has none of the threads that
# hold them, so it starts afresh.
_locks: dict[tuple[int, str], Any] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_locks.clear)

if TYPE_CHECKING:
    derived = cached_property
else:

    class derived(cached_property):
        """A ``cached_property`` that is worked out once, however many threads ask for it."""

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is None:
                return self
            values, key = vars(instance), (id(instance), self.attrname)
            with _locks.setdefault(key, RLock()):
                try:
                    if self.attrname not in values:
                        values[self.attrname] = self.func(instance)
                finally:
                    _locks.pop(key, None)
            return values[self.attrname]


def work_out(state: Any, name: str) -> None:
    """Make a `derived` table now, and not on its first use."""
    getattr(state, name)


def stacked[Part](
    stack: Sequence[Part],
    part: Part,
    size: Callable[[Part], int],
    merge: Callable[[Sequence[Part]], Part],
) -> tuple[Part, ...]:
    """Return a new stack of counts with one more part, as ``partial_fit`` needs.

    Merging each batch into all the counts so far would take quadratic time. Here a part is merged
    with those after it once they are twice its size, so each count is merged only log n times.

    Examples
    --------
    >>> stack = ()
    >>> for letter in "abcde":
    ...     stack = stacked(stack, letter, len, "".join)
    >>> stack
    ('abc', 'd', 'e')
    """
    parts = (*stack, part)
    sizes = list(map(size, parts))
    for i in range(len(stack)):
        if sum(sizes[i + 1 :]) >= 2 * sizes[i]:
            return (*parts[:i], merge(parts[i:]))
    return parts
