"""Arrays as the kernels take them."""

from typing import Any


def for_kernels(*arrays: Any) -> tuple[Any, ...]:
    """Read-only views, as those of a mapped file are, so that no kernel is compiled twice."""
    views = tuple(array.view() for array in arrays)
    for view in views:
        view.flags.writeable = False
    return views
