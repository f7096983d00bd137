"""Data errors that a parameter can fix. A fix is formatted as a params.yaml key or a CLI flag."""

from collections.abc import Callable
from dataclasses import dataclass

from tabfit.core.errors import TabfitError, format_names

MAX_DISPLAYED_PARAM_VALUES = 4
MAX_DISPLAYED_FLAGS = 6


def get_flag_name(key: str) -> str:
    """Return the CLI flag for a key of the `data:` section."""
    return "--trust" if key == "trusted" else f"--{key.replace('_', '-')}"


@dataclass(frozen=True)
class SuggestedFix:
    """A key of `data:` and the values to add to it or, if `is_choice`, to choose one from."""

    key: str
    values: tuple[str, ...]
    is_choice: bool = False

    def format_as_param(self) -> str:
        if self.is_choice:
            return f"set data.{self.key} to {' or '.join(self.values)}"
        return f"list {format_names(self.values, MAX_DISPLAYED_PARAM_VALUES)} under data.{self.key}"

    def format_as_flag(self) -> str:
        flag = get_flag_name(self.key)
        if self.is_choice:
            return f"pass {flag} {' or '.join(self.values)}"
        arguments = [
            f"{flag} {format_names([value])}" for value in self.values[:MAX_DISPLAYED_FLAGS]
        ]
        suffix = " and so on" if len(self.values) > MAX_DISPLAYED_FLAGS else ""
        return f"pass {' '.join(arguments)}{suffix}"


class FixableDataError(TabfitError):
    """A data error with suggested fixes, the most likely first.

    The default message formats them as params.yaml keys. `manual_fix` describes an edit to the
    data, and is listed last.
    """

    def __init__(self, reason: str, *fixes: SuggestedFix, manual_fix: str | None = None) -> None:
        self.reason = reason
        self.fixes = fixes
        self.manual_fix = manual_fix
        super().__init__(self.format_message(SuggestedFix.format_as_param))

    def format_message(self, format_fix: Callable[[SuggestedFix], str | None]) -> str:
        """Format the message, omitting the fixes for which `format_fix` returns None."""
        suggestions = ", or ".join(filter(None, [*map(format_fix, self.fixes), self.manual_fix]))
        return f"{self.reason}; {suggestions}" if suggestions else self.reason
