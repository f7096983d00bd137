"""Imports several versions of a package side by side, each under a name of its own.

One process can predict with several studies, or with one study before and after an edit, and each
has a package called `custom`. Inside such a package, `import custom.x` refers to that same version.
"""

import builtins
import importlib
import sys
from collections.abc import Hashable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

_package_names: dict[tuple[Path, Hashable], str] = {}
_directories: dict[str, Path] = {}


def get_package_name(directory: Path, version: Hashable) -> str | None:
    """Return the name under which this `version` of `directory` is registered, if it is."""
    return _package_names.get((directory, version))


def is_registered(package_name: str) -> bool:
    return package_name in _directories


def register_package(directory: Path, version: Hashable) -> str:
    """Make the current content of `directory` importable, and return its package name.

    A package in the working directory keeps its name if that is free, as with a normal import.
    """
    name = directory.name
    if directory.parent != Path.cwd() or name in sys.modules or name in _directories:
        name = f"_tabfit_{directory.name}_{len(_directories)}"
    _package_names[directory, version] = name
    _directories[name] = directory
    if _PackageFinder not in sys.meta_path:
        sys.meta_path.insert(0, _PackageFinder)
    importlib.invalidate_caches()
    return name


class _PackageFinder:
    """Finds the registered packages and their submodules."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, _target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not is_registered(name.partition(".")[0]):
            return None
        if directory := _directories.get(name):
            init_path = directory / "__init__.py"
            loader = _SourceLoader(name, str(init_path)) if init_path.exists() else None
            package_spec = ModuleSpec(name, loader, origin=loader.path if loader else None)
            package_spec.has_location = bool(loader)
            package_spec.submodule_search_locations = [str(directory)]
            return package_spec
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _SourceLoader(name, spec.loader.path)
        return spec


class _SourceLoader(SourceFileLoader):
    """Runs a module whose absolute imports of its own package resolve to the registered name."""

    def get_code(self, fullname: str) -> CodeType:
        # The bytecode cache would miss an edit made within the same second.
        return self.source_to_code(self.get_data(self.path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        package_name = self.name.partition(".")[0]
        directory_name = _directories[package_name].name

        def import_redirected(name: str, *arguments: Any, **options: Any) -> ModuleType:
            root, dot, submodule = name.partition(".")
            level = arguments[3] if len(arguments) > 3 else options.get("level", 0)
            if root == directory_name and not level:
                name = f"{package_name}{dot}{submodule}"
            return builtins.__import__(name, *arguments, **options)

        if package_name != directory_name:
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_redirected}
        super().exec_module(module)
