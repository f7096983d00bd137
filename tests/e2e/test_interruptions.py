"""Signals, write errors and edits during a run never leave wrong results marked as current."""

import json

import pytest

from tests.support.studies import STAGES

# A sitecustomize module. INJECTED_FAULT is STAGE:FAULT, where FAULT is a signal name, "disk_full"
# or PATH:OLD:NEW. A signal or an edit occurs when the stage renames its first output file.
FAULT_INJECTOR = """
import os, resource, signal, sys, time

stage, fault = os.environ["INJECTED_FAULT"].split(":", 1)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
is_injected = False

def inject_fault(event, arguments):
    global is_injected
    if event != "os.rename" or ".partial." not in str(arguments[0]) or is_injected:
        return
    is_injected = True
    if fault.startswith("SIG"):
        os.truncate(arguments[0], 10)
        os.killpg(0, getattr(signal, fault))
        time.sleep(30)
    else:
        path, old, new = fault.split(":")
        text = open(path).read()
        os.chmod(path, 0o644)  # the source table is read-only
        with open(path, "w") as file:
            file.write(text.replace(old, new, 1))

if f"stages.{stage}" in sys.orig_argv:
    if fault == "disk_full":
        sys.dont_write_bytecode = True
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))
    else:
        sys.addaudithook(inject_fault)
"""
FAULT_MESSAGES = {"SIGKILL": "", "SIGINT": "interrupted", "disk_full": "File too large"}


@pytest.fixture
def repro_with_fault(study_copy, tmp_path):
    """A function that runs `dvc repro` in a new process group, expects failure, returns output."""
    (tmp_path / "sitecustomize.py").write_text(FAULT_INJECTOR)

    def run_repro(stage, fault):
        environment = {"INJECTED_FAULT": f"{stage}:{fault}", "PYTHONPATH": str(tmp_path)}
        return study_copy.run(
            "dvc", "repro", "--no-run-cache", status=None, env=environment, start_new_session=True
        )

    return run_repro


def test_every_stage_recovers_from_sigkill_sigint_and_a_full_disk(
    study_copy, trained_study, repro_with_fault
):
    lock = study_copy / "dvc.lock"
    lock.unlink()
    for stage in STAGES:
        for fault, message in FAULT_MESSAGES.items():
            output = repro_with_fault(stage, fault)
            assert f"Running stage '{stage}'" in output
            assert message in output
            assert "Traceback" not in output
            assert not lock.exists() or f"  {stage}:\n    cmd" not in lock.read_text()
        if stage == "train":
            output = study_copy.run("tabfit", "predict", "data/sources/prices.csv", status=1)
            assert "no trained models" in output
    study_copy.repro("--no-run-cache")
    for path in ("dvc.lock", "data/sources/prices.csv"):
        assert (study_copy / path).read_bytes() == (trained_study / path).read_bytes()
    assert study_copy.run("git", "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("stage", "edit"),
    [
        ("download", "data/sources/prices.csv:red:blue"),
        ("clean", "params.yaml:impute:drop"),
        ("clean", "stages/clean.py:0.2:0.3"),
    ],
)
def test_a_stage_fails_if_an_input_changes_while_it_runs(study_copy, repro_with_fault, stage, edit):
    (study_copy / "dvc.lock").unlink()
    assert "changed while the stage ran" in repro_with_fault(stage, edit)
    assert stage in json.loads(study_copy.run("dvc", "status", "--json"))
