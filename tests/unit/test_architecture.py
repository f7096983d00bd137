"""Static checks of the package's layers, and of the dependencies that dvc.yaml declares."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tabfit.core.paths import PATHS
from tests.support.imports import (
    MODULE_PATHS,
    find_imports,
    find_project_imports,
    find_transitive_imports,
    list_nodes,
    parse_module,
    read_lazy_exports,
)
from tests.support.studies import ROOT, STAGES

# A module may import from its own layer and from the preceding ones.
LAYERS = (
    ("core",),
    ("__init__",),
    ("ingest",),
    ("prepare",),
    ("migrations",),
    ("models",),
    ("training",),
    ("evaluation",),
    ("reporting",),
    ("pipeline",),
    ("revisions",),
    ("project",),
    ("batch_prediction", "prediction", "stage"),
    ("cli", "__main__"),
)
LAYER_INDICES = {name: index for index, names in enumerate(LAYERS) for name in names}
TABFIT_MODULES = [module for module, path in MODULE_PATHS.items() if path.parts[0] == "tabfit"]
STAGE_DEFINITIONS = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]
# Error messages name these files. They are loaded by module name, through PATHS.custom.
NAMES_IN_MESSAGES = ("custom/features.py", "custom/models.py")
# These contain host names, CPU types or timestamps, which must not reach dvc.lock.
UNTRACKED_OUTPUTS = {PATHS.environment, PATHS.tensorboard_logs}


def get_layer_index(module):
    return LAYER_INDICES[Path(MODULE_PATHS[module].parts[1]).stem]


def find_api_calls(script):
    """Return (module, function) for each name of `tabfit.stage` that the module `script` uses."""
    exports = read_lazy_exports("tabfit.stage")
    return {exports[name] for name in find_attributes(list_nodes(script), "stage")}


def find_attributes(nodes, owner):
    """Return each NAME for which `nodes` contain the expression `owner`.NAME."""
    return {
        node.attr
        for node in nodes
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == owner
    }


def list_reachable_nodes(stage):
    """Return the AST nodes of the definitions in tabfit.pipeline that `stage` can reach.

    Whole modules would be too coarse: train imports only a constant from normalize.
    """
    nodes = []
    visited = set()
    pending = list(find_api_calls(f"stages.{stage}"))
    while pending:
        module, name = pending.pop()
        if (module, name) in visited or not module.startswith("tabfit.pipeline."):
            continue
        visited.add((module, name))
        for statement in parse_module(module).body:
            match statement:
                case ast.ImportFrom(module=source, names=aliases):
                    if name in (alias.name for alias in aliases):
                        pending.append((source, name))
                case (
                    ast.FunctionDef(name=defined_name)
                    | ast.ClassDef(name=defined_name)
                    | ast.Assign(targets=[ast.Name(id=defined_name)])
                    | ast.AnnAssign(target=ast.Name(id=defined_name))
                ) if defined_name == name:
                    children = list(ast.walk(statement))
                    nodes += children
                    pending += [(module, node.id) for node in children if type(node) is ast.Name]
    return nodes


def list_declared_paths(stage, *keys):
    """Return the paths under `keys` of the stage's definition. An entry may have options."""
    entries = [entry for key in keys for entry in STAGE_DEFINITIONS[stage].get(key, [])]
    return [Path(next(iter(entry)) if isinstance(entry, dict) else entry) for entry in entries]


def list_string_literals(module):
    """Return the string constants of `module`, including parts of f-strings, without docstrings."""
    nodes = list_nodes(module)
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    return [
        node.value
        for node in nodes
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings
    ]


def test_no_module_imports_from_a_higher_layer():
    violations = [
        f"{module} imports {imported}"
        for module in TABFIT_MODULES
        for imported in sorted(find_project_imports(module))
        if imported not in TABFIT_MODULES or get_layer_index(imported) > get_layer_index(module)
    ]
    assert violations == []


def test_the_import_graph_has_no_cycle():
    graph = {module: find_project_imports(module) for module in MODULE_PATHS}
    TopologicalSorter(graph).prepare()  # raises CycleError, which lists the cycle


def test_only_the_adapter_imports_dvc():
    importers = [
        module
        for module in MODULE_PATHS
        if any(re.match(r"dvc(\.|_|$)", imported) for imported in find_imports(module))
    ]
    assert importers == ["tabfit.core.dvc_adapter"]


@pytest.mark.parametrize(
    "module", ["tabfit.core.dvc_adapter", "tabfit.training.distributed.worker"]
)
def test_a_standalone_module_imports_no_project_code(module):
    assert find_project_imports(module) == set()


def test_only_the_paths_module_and_the_adapter_contain_study_paths():
    # A bare "data" or "models" is also a params section, and a string with spaces is a message.
    pattern = re.compile(
        r"(data|reports|models|logs|custom|stages|vendor|\.dvc|\.tabfit)/\S*"
        r"|params\.yaml|dvc\.(yaml|lock)|requirements(-tabfit)?\.lock|vendor|reports"
    )
    violations = [
        f"{module}: {literal!r}"
        for module in MODULE_PATHS
        if module not in ("tabfit.core.paths", "tabfit.core.dvc_adapter")
        for literal in list_string_literals(module)
        if pattern.fullmatch(literal) and literal not in NAMES_IN_MESSAGES
    ]
    assert violations == []


def test_every_stage_script_is_declared():
    assert tuple(STAGE_DEFINITIONS) == STAGES
    assert MODULE_PATHS.keys() - TABFIT_MODULES == {"stages", *(f"stages.{n}" for n in STAGES)}


@pytest.mark.parametrize("stage", STAGES)
def test_the_code_dependencies_of_a_stage_equal_its_imports(stage):
    dependencies = STAGE_DEFINITIONS[stage]["deps"]
    script = f"stages.{stage}"
    api_modules = [module for module, _ in find_api_calls("stages") | find_api_calls(script)]
    modules = find_transitive_imports(script, *api_modules)
    if "custom" in dependencies and "tabfit.models.stored_model" in modules:
        # custom/models.py imports its base classes from the top-level package.
        base_class_modules = [module for module, _ in read_lazy_exports("tabfit").values()]
        modules |= find_transitive_imports(*base_class_modules)

    expected = {"/".join(MODULE_PATHS[module].parts[:2]) for module in modules}
    assert {path for path in dependencies if path.startswith(("stages/", "tabfit/"))} == expected
    assert "requirements.lock" in dependencies


@pytest.mark.parametrize("stage", STAGES)
def test_the_params_of_a_stage_equal_the_sections_that_it_reads(stage):
    definition = STAGE_DEFINITIONS[stage]
    sections = set()
    for node in list_reachable_nodes(stage):
        match node:
            case ast.Call(
                func=ast.Name(id="load" | "read_section"), args=[ast.Constant(value=section), *_]
            ):
                sections.add(section)
    assert "params.yaml" in definition["deps"] or sections == set(definition.get("params", []))


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_declares_every_file_that_it_uses(stage):
    used_paths = {
        getattr(PATHS, name) for name in find_attributes(list_reachable_nodes(stage), "PATHS")
    }
    assert used_paths
    declared_paths = list_declared_paths(stage, "deps", "outs", "metrics", "plots")
    if "params" in STAGE_DEFINITIONS[stage]:
        declared_paths.append(PATHS.params)
    # The plot stage declares the subdirectories of PATHS.plot_data.
    declared_parents = {path.parent for path in list_declared_paths(stage, "plots")}
    undeclared_paths = [
        path
        for path in sorted(used_paths - UNTRACKED_OUTPUTS - declared_parents)
        if not any(map(path.is_relative_to, declared_paths))
    ]
    assert undeclared_paths == []
