"""Several versions of one package in a process.

Registrations last until the process exits, so each test uses its own package name.
"""

import importlib
import json
import sys

from tabfit.core.isolated_import import get_package_name, is_registered, register_package


def write_modules(directory, sources):
    for relative_path, source in sources.items():
        path = directory / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source)
    return directory


def test_only_the_first_version_in_the_working_directory_keeps_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sources = {"main.py": "from versioned.helpers import VALUE", "helpers.py": "VALUE = 1"}
    directory = write_modules(tmp_path / "versioned", sources)
    assert get_package_name(directory, 1) is None
    assert register_package(directory, 1) == "versioned"
    assert importlib.import_module("versioned.main").VALUE == 1

    write_modules(directory, {"helpers.py": "VALUE = 2"})
    second_name = register_package(directory, 2)
    assert importlib.import_module(f"{second_name}.main").VALUE == 2
    assert importlib.import_module("versioned.main").VALUE == 1
    assert get_package_name(directory, 1) == "versioned"
    assert get_package_name(directory, 2) == second_name


def test_package_in_another_directory_imports_its_subpackages_under_an_alias(tmp_path):
    sources = {
        "__init__.py": "from aliased.nested.values import VALUE",
        "constants.py": "BASE = 1",
        "nested/__init__.py": "",
        "nested/values.py": "from aliased.constants import BASE\nVALUE = BASE + 1",
    }
    package_name = register_package(write_modules(tmp_path / "aliased", sources), 1)
    assert importlib.import_module(package_name).VALUE == 2
    assert is_registered(package_name)
    assert not is_registered("aliased")
    assert "aliased" not in sys.modules


def test_relative_import_of_a_submodule_with_the_package_name_is_not_redirected(tmp_path):
    sources = {"main.py": "from .repeated import VALUE", "repeated.py": "VALUE = 1"}
    package_name = register_package(write_modules(tmp_path / "repeated", sources), 1)
    assert importlib.import_module(f"{package_name}.main").VALUE == 1


def test_imported_module_with_the_same_name_is_not_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    directory = write_modules(tmp_path / "json", {"__init__.py": "VALUE = 1"})
    assert importlib.import_module(register_package(directory, 1)).VALUE == 1
    assert importlib.import_module("json") is json
