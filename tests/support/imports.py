"""Static analysis of the imports in tabfit/ and stages/."""

import ast
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
# The path of each module relative to ROOT, by dotted name.
MODULE_PATHS = {
    ".".join(path.with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("stages", "tabfit")
    for path in sorted(file.relative_to(ROOT) for file in (ROOT / package).rglob("*.py"))
}


@cache
def parse_module(module):
    return ast.parse((ROOT / MODULE_PATHS[module]).read_bytes())


@cache
def list_nodes(module):
    return list(ast.walk(parse_module(module)))


@cache
def find_imports(module):
    """Return every module that `module` imports directly, including inside functions."""
    imports = set()
    for node in list_nodes(module):
        if isinstance(node, ast.Import):
            imports |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import in line {node.lineno}"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                imports.add(submodule if submodule in MODULE_PATHS else node.module)
    return imports


def find_project_imports(module):
    """Return the modules of tabfit/ and stages/ that `module` imports directly."""
    return find_imports(module) & MODULE_PATHS.keys()


def find_transitive_imports(*modules):
    """Return `modules` and every project module or parent package that they can load."""
    visited = set()
    pending = list(modules)
    while pending:
        module = pending.pop()
        if module and module not in visited:
            visited.add(module)
            pending += [module.rpartition(".")[0], *find_project_imports(module)]
    return visited


def read_lazy_exports(module):
    """Return (source module, attribute) for each name that `module` exports lazily."""
    (exports,) = (node for node in list_nodes(module) if isinstance(node, ast.Dict))
    return {name: tuple(target.split(":")) for name, target in ast.literal_eval(exports).items()}
