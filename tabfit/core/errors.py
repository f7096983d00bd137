"""The exception that users see, and formatting for its messages."""

from collections.abc import Iterable

MAX_NAME_LENGTH = 80


class TabfitError(Exception):
    """An error that the user can fix. The message names the cause."""


def format_names(names: Iterable[object], max_count: int = 12) -> str:
    """Quote and join up to `max_count` names, with line breaks and control characters escaped."""
    quoted_names = [repr(str(name)[:MAX_NAME_LENGTH]) for name in names]
    omitted_count = len(quoted_names) - max_count
    suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
    return ", ".join(quoted_names[:max_count]) + suffix
