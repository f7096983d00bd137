"""Import a library without its slow optional dependencies."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from types import ModuleType


class _BlockingFinder:
    """A `sys.meta_path` finder that fails the current thread's imports of `package_names`."""

    def __init__(self, package_names: tuple[str, ...]) -> None:
        self._package_names = package_names
        self._thread_id = threading.get_ident()

    def find_spec(
        self, name: str, path: object = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in self._package_names and threading.get_ident() == self._thread_id:
            raise ModuleNotFoundError(f"import of {name!r} is blocked", name=name)
        return None


@contextmanager
def block_imports(*package_names: str) -> Iterator[None]:
    """Make top-level packages appear not to be installed, in this block and this thread.

    A package that is already imported stays available, with all its submodules.
    """
    finder = _BlockingFinder(package_names)
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


def import_private_copy(package_name: str) -> ModuleType:
    """Execute an installed package under the module name `_tabfit_<package_name>`.

    A later `import package_name` executes the package again, so imports that were blocked for the
    copy do not affect it. The package must import its own modules by relative imports only.
    """
    installed_spec = find_spec(package_name)
    spec = installed_spec and spec_from_file_location(
        f"_tabfit_{package_name}",
        installed_spec.origin,
        submodule_search_locations=installed_spec.submodule_search_locations,
    )
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError(f"No module named {package_name!r}", name=package_name)
    package = module_from_spec(spec)
    sys.modules[spec.name] = package  # relative imports look up their parent package here
    spec.loader.exec_module(package)
    return package
