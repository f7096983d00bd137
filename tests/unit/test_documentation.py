"""The manual agrees with the code."""

import inspect
import re
from annotationlib import Format

import pytest
from ruamel.yaml import YAML

import tabfit
from tabfit import prediction, stage
from tabfit.core.schema import ColumnFormat
from tabfit.ingest.generate import SyntheticDataConfig
from tabfit.ingest.limits import LIMITS
from tabfit.ingest.params import DataParams
from tabfit.prepare.cleaning import CleanParams
from tabfit.prepare.splitting import SplitParams
from tabfit.reporting.report_data import ReportParams
from tabfit.training.estimators.keras_base import KerasEstimator
from tabfit.training.estimators.registry import ESTIMATOR_CLASSES
from tabfit.training.params import TrainParams
from tabfit.training.tuning import TuneParams, build_search_space
from tests.support.documentation import read_code_blocks
from tests.support.studies import ROOT, read_example_params

PARAMS_CLASSES = {
    "data": DataParams,
    "data.generate": SyntheticDataConfig,
    "data.spellings": ColumnFormat,
    "report": ReportParams,
    "clean": CleanParams,
    "split": SplitParams,
    "train": TrainParams,
    "tune": TuneParams,
    **{f"kind: {kind}": estimator_class for kind, estimator_class in ESTIMATOR_CLASSES.items()},
}
parse_yaml = YAML(typ="safe").load


def read_page(path):
    return (ROOT / path).read_text(encoding="utf-8")


def get_section(text, heading):
    """Return the text from `heading` to the next heading of any level."""
    return text.split(f"# {heading}\n")[1].split("\n#")[0]


def format_signature(function):
    """Format the parameters of `function` without annotations, as the API reference does."""
    parameters = inspect.signature(function, annotation_format=Format.STRING).parameters.values()
    unannotated = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    return str(inspect.Signature(unannotated)).replace("'", '"')


@pytest.mark.parametrize("heading", PARAMS_CLASSES)
def test_the_params_reference_has_every_key_default_and_choice(heading):
    reference = read_page("docs/params.md") + read_page("docs/data-params.md")
    section = get_section(reference, f"`{heading}`")
    # The section on `kind: keras` refers to `kind: mlp` for the training keys.
    omitted_keys = {"kind", *(KerasEstimator.model_fields if heading == "kind: keras" else ())}
    all_fields = PARAMS_CLASSES[heading].model_fields
    fields = {key: field for key, field in all_fields.items() if key not in omitted_keys}

    rows = re.findall(r"^\| `(\w+)` \| `?(.*?)`? \|", section, re.M)
    assert {key: parse_yaml(default) for key, default in rows} == {
        key: "required" if field.is_required() else field.default for key, field in fields.items()
    }
    literals = [re.findall(r"Literal\[.*?]", str(field.annotation)) for field in fields.values()]
    choices = re.findall(r"'([\w-]+)'", str(literals))
    assert [choice for choice in choices if f"`{choice}`" not in section] == []


def test_the_documented_limits_are_the_enforced_limits():
    for name, maximum in LIMITS.items():
        assert f"| {name} | {maximum:,} |" in read_page("docs/tables.md")


def test_the_uci_study_differs_from_auto_mpg_in_the_documented_keys():
    params = read_example_params("auto-mpg")
    params["data"] |= parse_yaml(read_code_blocks("docs/studies.md", "yaml")[0])["data"]
    assert params == read_example_params("auto-mpg-uci")


def test_the_example_search_space_is_valid():
    params = TuneParams(**parse_yaml(read_code_blocks("docs/tuning.md", "yaml")[0])["tune"])
    estimator = ESTIMATOR_CLASSES["mlp"](kind="mlp")
    assert "patience" in build_search_space("mlp_early_stop", estimator, params)


@pytest.mark.parametrize("module", [tabfit, prediction, stage], ids=lambda module: module.__name__)
def test_the_api_reference_has_every_exported_name_and_signature(module):
    reference = read_page("docs/api.md")
    for name in module.__all__:
        value = getattr(module, name)
        signature = format_signature(value) if inspect.isfunction(value) else ""
        assert f"`{name}{signature}`" in reference or f"`{module.__name__}.{name}`" in reference


@pytest.mark.parametrize("class_name", ["Kind", "Task", "Model", "Inputs"])
def test_the_documented_class_members_exist(class_name):
    section = get_section(read_page("docs/api.md"), f"`{class_name}`")
    documented_names = set(re.findall(r"^\| `(\w+)", section, re.M))
    public_class = getattr(tabfit, class_name)
    assert documented_names
    assert documented_names <= {*dir(public_class), *inspect.get_annotations(public_class)}


def test_the_api_reference_has_every_study_path():
    section = get_section(read_page("docs/api.md"), "Paths")
    documented_paths = {"root": "."}
    for names, paths in re.findall(r"^\| `(.*)` \| `(.*)` \|$", section, re.M):
        documented_paths.update(zip(names.split("`, `"), paths.split("`, `"), strict=True))
    assert documented_paths == {name: path.as_posix() for name, path in vars(stage.PATHS).items()}


def test_the_tutorial_includes_the_readme_commands_for_a_new_study():
    """The end-to-end test of the tutorial then covers them."""
    (readme_block,) = [
        block for block in read_code_blocks("README.md", "sh") if "tabfit new" in block
    ]
    remaining_lines = iter("".join(read_code_blocks("docs/tutorial.md", "sh")).splitlines())
    for command in readme_block.splitlines():
        assert command in remaining_lines  # consumes the iterator, and so checks the order


def test_every_link_has_an_existing_file_and_anchor():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"]\(([^)#:]*)#?([\w-]*)\)", read_page(page)):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall("^#+ (.*)", read_page(target).lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in anchors, (page, path)
