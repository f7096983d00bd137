"""Arguments that `tabfit new` rejects before it runs Git or DVC."""

from pathlib import Path

import pytest

from tabfit.core.errors import TabfitError


def test_a_non_empty_directory_is_not_overwritten(study):
    Path("existing").mkdir()
    Path("existing/notes.txt").write_text("mine")
    with pytest.raises(TabfitError, match="already has content"):
        study.run_command("new", "existing")
    assert [path.name for path in Path("existing").iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--data", "notes.txt", "--target", "y"], "names the column 'y'"),
        (["--data", "absent.csv", "--target", "y"], "no such file"),
        (["--study", "admissions"], "needs your copy"),
        (["--data", "notes.txt"], "needs --target"),
    ],
)
def test_invalid_arguments_create_no_directory(study, arguments, message):
    Path("notes.txt").write_text("mine")
    with pytest.raises(TabfitError, match=message):
        study.run_command("new", "study", *arguments)
    assert not Path("study").exists()
