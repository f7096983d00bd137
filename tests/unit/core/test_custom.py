"""Loading and hashing the custom/ package of one or several studies."""

import os
import shutil

import pytest

from tabfit.core import custom

# Each source defines get_value(), which returns VALUE from custom/helpers.py.
IMPORT_STYLES = {
    "absolute": "import custom.helpers\ndef get_value(): return custom.helpers.VALUE",
    "absolute alias": "import custom.helpers as helpers\ndef get_value(): return helpers.VALUE",
    "absolute module": "from custom import helpers\ndef get_value(): return helpers.VALUE",
    "absolute name": "from custom.helpers import VALUE\ndef get_value(): return VALUE",
    "relative module": "from . import helpers\ndef get_value(): return helpers.VALUE",
    "relative name": "from .helpers import VALUE\ndef get_value(): return VALUE",
    "function absolute": "def get_value():\n    from custom.helpers import VALUE\n    return VALUE",
    "function relative": "def get_value():\n    from .helpers import VALUE\n    return VALUE",
}
DATA_FILE_READER = """
from pathlib import Path
VALUE = Path(__file__).with_name("value.txt").read_text()
"""
PACKAGE_FILES = {
    "models.py": "WIDTH = 8\n",
    "helpers.py": "DEPTH = 2\n",
    "lookup.json": "{}",
    "tables/rates.csv": "rate\n1\n",
}


def write_package(study_directory, files):
    """Write `files`, a dict of text by relative path, under `study_directory`/custom."""
    for relative_path, text in files.items():
        path = study_directory / "custom" / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return study_directory


def load_definition(study_directory, name):
    with custom.use_study_directory(study_directory):
        return custom.find_definition("features", name)


def compute_digest(study_directory):
    with custom.use_study_directory(study_directory):
        return custom.compute_directory_digest()


@pytest.mark.parametrize("has_init_file", [True, False])
@pytest.mark.parametrize("style", IMPORT_STYLES)
def test_two_studies_import_their_own_helper_modules(tmp_path, monkeypatch, style, has_init_file):
    files = {"features.py": IMPORT_STYLES[style]} | ({"__init__.py": ""} if has_init_file else {})
    first_study = write_package(tmp_path / "first", files | {"helpers.py": "VALUE = 1"})
    second_study = write_package(tmp_path / "second", files | {"helpers.py": "VALUE = 2"})
    monkeypatch.chdir(first_study)
    get_first_value = custom.find_definition("features", "get_value")
    get_second_value = load_definition(second_study, "get_value")
    # A function-level import runs only now, outside use_study_directory.
    assert get_second_value() == 2
    assert get_first_value() == 1


def test_unchanged_package_is_imported_once(tmp_path):
    first_study = write_package(tmp_path / "first", {"features.py": "VALUE = object()"})
    second_study = write_package(tmp_path / "second", {"features.py": "VALUE = object()"})
    first_value = load_definition(first_study, "VALUE")
    assert load_definition(second_study, "VALUE") is not first_value
    assert load_definition(first_study, "VALUE") is first_value


@pytest.mark.parametrize(("new_text", "mtime_offset_ns"), [("10", 0), ("2", 10**10)])
def test_package_is_reimported_after_a_data_file_changes_size_or_mtime(
    tmp_path, new_text, mtime_offset_ns
):
    files = {"features.py": "from custom.helpers import VALUE", "helpers.py": DATA_FILE_READER}
    write_package(tmp_path, files | {"value.txt": "1"})
    assert load_definition(tmp_path, "VALUE") == "1"

    path = tmp_path / "custom/value.txt"
    stat = path.stat()
    path.write_text(new_text)
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns + mtime_offset_ns))
    assert load_definition(tmp_path, "VALUE") == new_text


def test_package_is_reimported_after_a_source_edit_with_equal_size_and_mtime(tmp_path):
    files = {"features.py": IMPORT_STYLES["absolute"], "helpers.py": "VALUE = 1"}
    write_package(tmp_path, files)
    get_old_value = load_definition(tmp_path, "get_value")

    path = tmp_path / "custom/helpers.py"
    stat = path.stat()
    path.write_text("VALUE = 2")
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert load_definition(tmp_path, "get_value")() == 2
    assert get_old_value() == 1


def test_undefined_module_or_name_is_none(tmp_path):
    assert load_definition(tmp_path, "VALUE") is None
    write_package(tmp_path, {"features.py": "OTHER = 1"})
    assert load_definition(tmp_path, "VALUE") is None


def test_is_custom_recognizes_the_classes_of_any_study(tmp_path):
    write_package(tmp_path, {"features.py": "class Scaler: pass"})
    assert custom.is_custom(load_definition(tmp_path, "Scaler")())
    assert not custom.is_custom(tmp_path)


@pytest.mark.parametrize("relative_path", PACKAGE_FILES)
def test_digest_changes_when_any_file_is_edited_renamed_or_deleted(tmp_path, relative_path):
    write_package(tmp_path, PACKAGE_FILES)
    path = tmp_path / "custom" / relative_path
    digests = [compute_digest(tmp_path)]
    path.write_text(f"{path.read_text()}\n")
    digests.append(compute_digest(tmp_path))
    path = path.rename(path.with_stem(f"{path.stem}_2"))
    digests.append(compute_digest(tmp_path))
    path.unlink()
    digests.append(compute_digest(tmp_path))
    assert len(set(digests)) == 4


def test_digest_ignores_the_location_mtimes_and_generated_files(tmp_path):
    original = write_package(tmp_path / "original", PACKAGE_FILES)
    study_copy = shutil.copytree(original, tmp_path / "copy")
    os.utime(study_copy / "custom/models.py", (0, 0))
    write_package(study_copy, {"__pycache__/models.pyc": "", "models.py~": "", ".DS_Store": ""})
    assert compute_digest(study_copy) == compute_digest(original)
