"""Commands do not import the slow libraries that they do not need."""


def list_imported_modules(study, arguments):
    output = study.run("sh", "-c", f"python -X importtime -m tabfit {arguments} 2>&1")
    return {line.split("|")[-1].strip() for line in output.splitlines()}


def test_help_imports_neither_numpy_nor_pydantic(trained_study):
    assert not list_imported_modules(trained_study, "--help") & {"numpy", "pydantic"}


def test_predict_does_not_import_tensorflow_scipy_or_dvc(trained_study):
    modules = list_imported_modules(trained_study, "predict data/sources/prices.csv")
    assert modules & {"pandas", "tensorflow", "scipy", "dvc"} == {"pandas"}
