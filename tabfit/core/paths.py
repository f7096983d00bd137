"""The location of every file in a study."""

from pathlib import Path


class StudyPaths:
    """The paths of the study at `root`. With the default `root`, they are the paths in dvc.yaml."""

    def __init__(self, root: str | Path = ".") -> None:
        self.root = Path(root)

        self.params = self.root / "params.yaml"
        self.pipeline = self.root / "dvc.yaml"
        self.pipeline_lock = self.root / "dvc.lock"
        self.requirements_lock = self.root / "requirements.lock"
        self.wheel_lock = self.root / "requirements-tabfit.lock"
        self.vendor = self.root / "vendor"
        self.stages = self.root / "stages"
        self.custom = self.root / "custom"
        self.dvc_directory = self.root / ".dvc"
        self.template_manifest = self.root / ".tabfit/manifest.json"
        self.template_originals = self.root / ".tabfit/originals"
        # Exists in tabfit's own repository, and in a study of release 0.1.0 or 0.2.0.
        self.package_source = self.root / "tabfit"

        self.data = self.root / "data"
        self.sources = self.data / "sources"
        self.sources_readme = self.sources / "README.md"
        self.raw_table = self.data / "raw.parquet"
        self.schema = self.data / "schema.json"
        self.clean_table = self.data / "clean.parquet"
        self.cleaning_summary = self.data / "cleaning.json"
        self.encoded_table = self.data / "encoded.parquet"
        self.features = self.data / "features.json"
        self.train_table = self.data / "train.parquet"
        self.validation_table = self.data / "validation.parquet"
        self.test_table = self.data / "test.parquet"
        self.train_arrays = self.data / "train.npz"
        self.test_arrays = self.data / "test.npz"
        self.preprocessor = self.data / "preprocessor.json"
        self.training_sample = self.data / "sample.parquet"
        self.out_of_fold_predictions = self.data / "held_out.parquet"
        self.analysis = self.data / "analysis.json"

        self.models = self.root / "models"
        self.training_record = self.models / "training.json"

        self.reports = self.root / "reports"
        self.metrics = self.reports / "metrics.json"
        self.cv_scores = self.reports / "cv.json"
        self.environment = self.reports / "environment.json"
        self.test_predictions = self.reports / "predictions.parquet"
        self.linear_weights = self.reports / "weights.csv"
        self.training_statistics = self.reports / "train_statistics.csv"
        self.figures = self.reports / "figures"
        self.plot_data = self.reports / "plots"
        self.report = self.reports / "report.html"

        # Logs contain timestamps and host names, so they are not DVC outputs.
        self.tensorboard_logs = self.root / "logs/tensorboard"
        self.tuning_logs = self.root / "logs/tune"


PATHS = StudyPaths()  # of the study in the working directory
