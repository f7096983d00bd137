"""Ports the user's edits from the stage scripts of 0.1.0 and 0.2.0 to the current scripts.

The former scripts contained each stage's logic, which is now behind `tabfit.stage`, so a line-based
merge cannot work. These edits are ported: a changed constant or docstring, added comments, added
top-level code, and statements added at the start or end of `main`. A change to the logic is not.
"""

import ast
import builtins
import io
import symtable
import tokenize
from dataclasses import dataclass, field

RENAMED_CONSTANTS = {
    "MOST_DROPPED": "MAX_DROPPED_FRACTION",
    "MOST_LISTED": "MAX_LISTED_COLUMNS",
    "SAMPLE_ROWS": "MAX_SAMPLE_ROWS",
    "SAMPLE_CELLS": "MAX_SAMPLE_CELLS",
    "BACKGROUND_ROWS": "BACKGROUND_ROW_COUNT",
    "IMPORTANCE_ROWS": "MAX_IMPORTANCE_ROWS",
    "MOST_POINTS": "MAX_PLOT_POINTS",
}
MODULE_GLOBALS = {"__file__", "__annotations__", "__conditional_annotations__", *dir(builtins)}


class UnportableEditError(Exception):
    """The edit changes, or depends on, logic that is no longer in the script."""


@dataclass
class _Script:
    source: str

    def __post_init__(self) -> None:
        self.lines = io.StringIO(self.source).readlines()
        self.statements = ast.parse(self.source).body
        self.definitions = {_get_defined_name(node): node for node in self.statements}
        self.imports = [node for node in self.statements if _is_import(node)]
        main = self.definitions.get("main")
        self.main = main if isinstance(main, ast.FunctionDef) else None

    def get_source(self, node: ast.stmt) -> str:
        first_line = min(part.lineno for part in (node, *getattr(node, "decorator_list", [])))
        return "".join(self.lines[first_line - 1 : node.end_lineno]).rstrip("\n") + "\n"

    def list_comments(self) -> list[str]:
        tokens = tokenize.generate_tokens(io.StringIO(self.source).readline)
        return [token.string for token in tokens if token.type == tokenize.COMMENT]


@dataclass
class _Edits:
    """Source text to insert into the current script."""

    docstring: str | None = None
    constants: dict[str, str] = field(default_factory=dict)
    imports: list[str] = field(default_factory=list)
    top_level: list[str] = field(default_factory=list)
    main_start: list[str] = field(default_factory=list)
    main_end: list[str] = field(default_factory=list)


def port_stage_edits(edited: str, original: str, updated: str) -> str:
    """Return `updated` with the edits from `original` to `edited`, or raise UnportableEditError."""
    try:
        edited_script = _Script(edited)
        original_script = _Script(original)
        edits = _find_edits(edited_script, original_script)
        result = _apply_edits(edits, _Script(updated))

        ported_comments = {*original_script.list_comments(), *_Script(result).list_comments()}
        comments = [text for text in edited_script.list_comments() if text not in ported_comments]
        edits.top_level[:0] = ["\n".join([*comments, ""])] if comments else []
        for name in sorted(_find_undefined_names(result)):
            edits.imports.append(_find_import(name, edited_script))
        return _apply_edits(edits, _Script(updated))
    except SyntaxError as error:
        raise UnportableEditError(f"it has a syntax error in line {error.lineno}") from None


def _find_edits(edited: _Script, original: _Script) -> _Edits:
    edits = _Edits()
    original_dumps = set(map(ast.dump, original.statements))
    for node in edited.statements:
        name = _get_defined_name(node)
        if ast.dump(node) in original_dumps:
            continue
        if _is_import(node):
            if not set(_list_imports(node)) & set(_list_imports(*original.imports)):
                edits.imports.append(edited.get_source(node))
        elif node is edited.statements[0] and name == "__doc__":
            edits.docstring = edited.get_source(node)
        elif name in RENAMED_CONSTANTS and isinstance(node, ast.Assign):
            edits.constants[RENAMED_CONSTANTS[name]] = ast.unparse(node.value)
        elif node is edited.main and original.main:
            _find_main_edits(edited, edited.main, original.main, edits)
        elif name and name in original.definitions:
            raise UnportableEditError(f"you changed {name}")
        else:
            edits.top_level.append(edited.get_source(node))

    edited_dumps = set(map(ast.dump, edited.statements))
    for node in original.statements:
        name = _get_defined_name(node)
        is_replaced = name and name in edited.definitions
        if not (_is_import(node) or is_replaced or ast.dump(node) in edited_dumps):
            raise UnportableEditError(f"you changed or removed line {node.lineno} of the original")
    return edits


def _find_main_edits(
    edited: _Script, main: ast.FunctionDef, original_main: ast.FunctionDef, edits: _Edits
) -> None:
    """Collect the statements that were added around the original body of `main`."""
    remaining = list(map(ast.dump, original_main.body))
    original_names = {node.id for node in ast.walk(original_main) if isinstance(node, ast.Name)}
    for node in main.body:
        is_at_start = len(remaining) == len(original_main.body)
        if remaining and ast.dump(node) == remaining[0]:
            del remaining[0]
        elif is_at_start and _get_defined_name(node) not in original_names:
            edits.main_start.append(edited.get_source(node))
        elif not remaining or ast.unparse(node).startswith("print("):
            edits.main_end.append(edited.get_source(node))
        else:
            raise UnportableEditError(f"line {node.lineno} changes the stage's logic")
    if remaining or main.decorator_list:
        raise UnportableEditError("you changed the logic of main")


def _apply_edits(edits: _Edits, script: _Script) -> str:
    lines = list(script.lines)

    def insert_after(node: ast.stmt, text: str) -> None:
        lines[(node.end_lineno or node.lineno) - 1] += text

    if edits.docstring:
        docstring = script.statements[0]
        lines[: docstring.end_lineno] = [edits.docstring, *[""] * ((docstring.end_lineno or 1) - 1)]
    for name, value in edits.constants.items():
        constant = script.definitions.get(name)
        if not isinstance(constant, ast.Assign):
            raise UnportableEditError(f"this stage has no setting {name}")
        line = lines[constant.lineno - 1]
        start, end = constant.value.col_offset, constant.value.end_col_offset
        lines[constant.lineno - 1] = line[:start] + value + line[end:]

    insert_after(script.imports[-1], "".join(edits.imports))
    if script.main:
        main_index = script.main.lineno - 1
        lines[main_index] += "".join(edits.main_start)
        # A changed constant may refer to the added top-level code, which must then precede it.
        index = min(
            [main_index, *(script.definitions[name].lineno - 1 for name in edits.constants)]
        )
        lines[index] = "\n\n".join([*edits.top_level, lines[index]])
        insert_after(script.main, "".join(edits.main_end))
    else:
        insert_after(script.statements[-1], "".join(f"\n{text}" for text in edits.top_level))
    return "".join(lines)


def _find_undefined_names(source: str) -> set[str]:
    module = symtable.symtable(source, "stage", "exec")
    defined = {symbol.get_name() for symbol in module.get_symbols() if symbol.is_local()}
    referenced = set()
    scopes = [module]
    while scopes:
        scope = scopes.pop()
        scopes += scope.get_children()
        referenced |= {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global()}
    return referenced - defined - MODULE_GLOBALS


def _find_import(name: str, script: _Script) -> str:
    """Return the statement by which `script` imports `name`."""
    statement = _list_imports(*script.imports).get(name)
    if not statement:
        raise UnportableEditError(f"your code uses {name}, which the script no longer defines")
    return statement


def _list_imports(*nodes: ast.stmt) -> dict[str, str]:
    """Map each name that `nodes` import to a statement that imports it alone."""
    statements = {}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                name = (alias.asname or alias.name).partition(".")[0]
                statements[name] = f"{prefix}import {ast.unparse(alias)}\n"
    return statements


def _is_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom)


def _get_defined_name(node: ast.stmt) -> str | None:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
        case ast.Expr(value=ast.Constant(value=str())):
            return "__doc__"
    return None
