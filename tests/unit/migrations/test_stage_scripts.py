import ast

import pytest

from tabfit import stage
from tabfit.migrations.stage_scripts import (
    RENAMED_CONSTANTS,
    UnportableEditError,
    port_stage_edits,
)
from tests.support.studies import ROOT

ORIGINAL = '''\
"""Former docstring."""

import math
from os import sep

from tabfit.core import stage

MOST_DROPPED = 0.2  # former comment
MOST_LISTED = 30
RAW = "data/raw.parquet"
FIRST, LAST = 0, 9


def main() -> None:
    rows = read_rows()
    count = math.floor(len(rows) * MOST_DROPPED)
    print(count, sep)


def read_rows():
    return [RAW]


if __name__ == "__main__":
    stage.run(main)
'''
UPDATED = '''\
"""Current docstring.

It has several lines.
"""

from tabfit import stage

MAX_DROPPED_FRACTION = 0.2  # current comment
MAX_LISTED_COLUMNS = 30


def main() -> None:
    stage.clean_table(MAX_DROPPED_FRACTION, MAX_LISTED_COLUMNS)


if __name__ == "__main__":
    stage.run(main)
'''
MAIN_HEADER = "def main() -> None:\n"
FIRST_STATEMENT = "    rows = read_rows()\n"
LAST_STATEMENT = "    print(count, sep)\n"
MAIN_GUARD = 'if __name__ == "__main__":\n'
DEFAULT_CALL = "clean_table 0.2 30"


def insert_before(anchor, text):
    return anchor, text + anchor


def insert_after(anchor, text):
    return anchor, anchor + text


def port_replacements(*replacements):
    """Apply each (old, new) pair to ORIGINAL, and port the result to UPDATED."""
    edited = ORIGINAL
    for old, new in replacements:
        assert edited.count(old) == 1
        edited = edited.replace(old, new)
    return port_stage_edits(edited, ORIGINAL, UPDATED)


@pytest.fixture
def run_script(monkeypatch, capsys):
    """A function that runs a script against a stub of the stage API and returns its output."""
    monkeypatch.setitem(vars(stage), "run", lambda main: main())
    monkeypatch.setitem(vars(stage), "clean_table", lambda *values: print("clean_table", *values))

    def run_source(source):
        exec(source, {"__name__": "__main__", "__file__": "clean.py"})
        return capsys.readouterr().out.splitlines()

    return run_source


@pytest.mark.parametrize(
    "replacements",
    [
        pytest.param([], id="no edit"),
        pytest.param([("[RAW]", "[\n        RAW,\n    ]"), ("0.2", "0.20")], id="formatting"),
        pytest.param([("  # former comment", "")], id="removed comment"),
        pytest.param([("import math\n", "")], id="removed import"),
    ],
)
def test_an_edit_without_effect_gives_the_updated_script(replacements):
    assert port_replacements(*replacements) == UPDATED


def test_changed_constants_get_their_new_names_and_keep_the_new_comments(run_script):
    script = port_replacements(("= 0.2", "= 1 / 2"), ("= 30", "= (\n    7\n)"))
    assert run_script(script) == ["clean_table 0.5 7"]
    assert "MAX_DROPPED_FRACTION = 1 / 2  # current comment\n" in script
    assert "MOST_" not in script


def test_a_constant_can_use_an_import(run_script):
    assert run_script(port_replacements(("= 30", "= math.inf"))) == ["clean_table 0.2 inf"]


def test_a_constant_can_use_an_added_definition(run_script):
    script = port_replacements(("MOST_LISTED = 30", "WIDTH = 4\nMOST_LISTED = 2 * WIDTH"))
    assert run_script(script) == ["clean_table 0.2 8"]


def test_every_renamed_constant_exists_in_a_current_script():
    assigned_names = {
        statement.targets[0].id
        for path in (ROOT / "stages").glob("*.py")
        for statement in ast.parse(path.read_bytes()).body
        if isinstance(statement, ast.Assign)
    }
    assert set(RENAMED_CONSTANTS.values()) <= assigned_names


@pytest.mark.parametrize("docstring", ["Mine.", "Mine.\n\nOne.\nTwo.\nThree.\nFour."])
def test_a_changed_docstring_replaces_the_updated_one(run_script, docstring):
    script = port_replacements(("Former docstring.", docstring), ("= 30", "= 7"))
    assert ast.get_docstring(ast.parse(script)) == docstring
    assert "several lines" not in script
    assert run_script(script) == ["clean_table 0.2 7"]


def test_added_comments_are_kept_once(run_script):
    script = port_replacements(
        insert_before(MAIN_HEADER, "# top-level note\n"),
        insert_after(FIRST_STATEMENT, "    # note in the former logic\n"),
        insert_before(MAIN_GUARD, "LIMIT = 1  # note on added code\n"),
    )
    for comment in ("# top-level note", "# note in the former logic", "# note on added code"):
        assert script.count(comment) == 1
    assert "former comment" not in script
    assert run_script(script) == [DEFAULT_CALL]


def test_added_top_level_code_keeps_its_order_and_decorators(run_script):
    code = """\
import functools

class Settings:
    label = "user"

@functools.cache
def get_label():
    print("computed")
    return Settings.label

print(get_label(), get_label(), __file__)
"""
    script = port_replacements(insert_before(MAIN_GUARD, code))
    assert run_script(script) == ["computed", "user user clean.py", DEFAULT_CALL]


def test_statements_around_the_body_of_main_run_around_the_stage(run_script):
    script = port_replacements(
        insert_before(FIRST_STATEMENT, "    label = 'start'\n    print(label)\n"),
        insert_after(LAST_STATEMENT, "    for index in (1, 2):\n        print(label, index)\n"),
    )
    assert run_script(script) == ["start", DEFAULT_CALL, "start 1", "start 2"]


def test_a_print_inside_the_former_logic_moves_to_the_end(run_script):
    script = port_replacements(insert_after(FIRST_STATEMENT, "    print('read')\n"))
    assert run_script(script) == [DEFAULT_CALL, "read"]


def test_only_the_original_imports_that_added_code_uses_are_kept(run_script):
    script = port_replacements(insert_after(LAST_STATEMENT, "    print(math.ceil(1.5))\n"))
    assert run_script(script) == [DEFAULT_CALL, "2"]
    assert "from os" not in script
    assert "tabfit.core" not in script


def test_a_name_added_to_an_original_import_is_imported_alone(run_script):
    script = port_replacements(
        ("from os import sep", "from os import curdir as current, sep"),
        insert_after(LAST_STATEMENT, "    print(current)\n"),
    )
    assert "from os import curdir as current\n" in script
    assert run_script(script) == [DEFAULT_CALL, "."]


def test_an_added_import_is_kept_for_its_side_effects():
    assert "import json\n" in port_replacements(insert_after("import math\n", "import json\n"))


def test_code_added_to_a_script_without_main_is_appended(capsys):
    original = '"""The stages."""\n\nimport sys\n'
    updated = '"""The stages."""\n\nimport os\n\nprint("updated")\n'
    exec(port_stage_edits(f"{original}\nprint(sys.__name__)\n", original, updated), {})
    assert capsys.readouterr().out == "updated\nsys\n"


UNPORTABLE_EDITS = {
    "syntax error": (("= 30", "= = 30"), "it has a syntax error in line 9"),
    "changed function": (("[RAW]", "[RAW, RAW]"), "you changed read_rows"),
    "changed internal constant": (("data/raw", "data/other"), "you changed RAW"),
    "changed unnamed statement": (("0, 9", "1, 9"), "you changed or removed line 11 of"),
    "removed constant": (("MOST_LISTED = 30\n", ""), "you changed or removed line 9 of"),
    "changed main guard": (("stage.run(main)", "main()"), "you changed or removed line 24 of"),
    "constant of another stage": (
        insert_before("RAW =", "MOST_POINTS = 5\n"),
        "this stage has no setting MAX_PLOT_POINTS",
    ),
    "changed first statement": (("= read_rows()", "= []"), "line 15 changes the stage's logic"),
    "changed inner statement": (("math.floor", "math.ceil"), "line 16 changes the stage's logic"),
    "inserted inner statement": (
        insert_after(FIRST_STATEMENT, "    rows.clear()\n"),
        "line 16 changes the stage's logic",
    ),
    "changed last statement": (("(count, sep)", "(count)"), "you changed the logic of main"),
    "removed last statement": ((LAST_STATEMENT, ""), "you changed the logic of main"),
    "decorated main": (
        insert_before(MAIN_HEADER, "@staticmethod\n"),
        "you changed the logic of main",
    ),
    "rebound main": (insert_before(MAIN_GUARD, "main = staticmethod(main)\n"), "you changed main"),
    "use of a former local": (
        insert_after(LAST_STATEMENT, "    print(rows)\n"),
        "your code uses rows, which the script no longer defines",
    ),
    "use of a former function": (
        insert_before(MAIN_GUARD, "def count_rows():\n    return len(read_rows())\n"),
        "your code uses read_rows, which the script no longer defines",
    ),
    "use of a renamed constant": (
        insert_before(MAIN_GUARD, "print(MOST_LISTED)\n"),
        "your code uses MOST_LISTED, which the script no longer defines",
    ),
}


@pytest.mark.parametrize("case", UNPORTABLE_EDITS)
def test_an_unportable_edit_is_rejected_with_its_reason(case):
    replacement, message = UNPORTABLE_EDITS[case]
    with pytest.raises(UnportableEditError, match=message):
        port_replacements(replacement)
