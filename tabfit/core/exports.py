"""Lazy exports, so that importing a public module loads no library."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any


def make_lazy_getattr(module_name: str, exports: dict[str, str]) -> Callable[[str], Any]:
    """Return a module `__getattr__` for `exports`, which maps each name to "module:attribute"."""

    def get_export(name: str) -> Any:
        if name not in exports:
            raise AttributeError(f"module {module_name!r} has no attribute {name!r}")
        return resolve_name(exports[name])

    return get_export
