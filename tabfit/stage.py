"""The API for stage scripts, described in docs/api.md. A name is imported when it is first used."""

from tabfit.core.exports import make_lazy_getattr

_EXPORTS = {
    "initialize": "tabfit.core.stage:initialize",
    "run": "tabfit.core.stage:run",
    # The built-in stages
    "download_table": "tabfit.pipeline.download:download_table",
    "clean_table": "tabfit.pipeline.clean:clean_table",
    "encode_features": "tabfit.pipeline.encode:encode_features",
    "split_rows": "tabfit.pipeline.split:split_rows",
    "normalize_features": "tabfit.pipeline.normalize:normalize_features",
    "train_models": "tabfit.pipeline.train:train_models",
    "evaluate_models": "tabfit.pipeline.evaluate:evaluate_models",
    "write_report": "tabfit.pipeline.plot:write_report",
    # For the user's own code
    "PATHS": "tabfit.core.paths:PATHS",
    "Section": "tabfit.core.params:Section",
    "TabfitError": "tabfit.core.errors:TabfitError",
    "load_params": "tabfit.core.params:load",
    "read_json": "tabfit.core.files:read_json",
    "read_parquet": "tabfit.core.parquet:read_parquet",
    "write_json": "tabfit.core.files:write_json",
    "write_parquet": "tabfit.core.parquet:write_parquet",
    "write_text": "tabfit.core.files:write_text",
}
__all__ = list(_EXPORTS)
__getattr__ = make_lazy_getattr(__name__, _EXPORTS)
