stages:
  download:
    desc: Source table to Parquet
    cmd: python -m stages.download
    deps:
      - ${data.path}
      - requirements.lock
      - stages/__init__.py
      - stages/download.py
      - tabfit/__init__.py
      - tabfit/stage.py
      - tabfit/core
      - tabfit/pipeline
      - tabfit/ingest
    params: [data]
    outs: [data/raw.parquet, data/schema.json]

  clean:
    desc: Count missing values and drop unusable rows
    cmd: python -m stages.clean
    deps:
      - data/raw.parquet
      - data/schema.json
      - requirements.lock
      - stages/__init__.py
      - stages/clean.py
      - tabfit/__init__.py
      - tabfit/stage.py
      - tabfit/core
      - tabfit/pipeline
      - tabfit/prepare
    params: [clean]
    outs: [data/clean.parquet, data/cleaning.json]

  encode:
    desc: Custom features, one-hot columns and date features
    cmd: python -m stages.encode
    deps:
      - data/clean.parquet
      - data/schema.json
      - custom
      - requirements.lock
      - stages/__init__.py
      - stages/encode.py
      - tabfit/__init__.py
      - tabfit/stage.py
      - tabfit/core
      - tabfit/pipeline
      - tabfit/prepare
    outs: [data/encoded.parquet, data/features.json]

  split:
    desc: Train, validation and test sets
    cmd: python -m stages.split
    deps:
      - data/clean.parquet
      - data/encoded.parquet
      - data/schema.json
      - requirements.lock
      - stages/__init__.py
      - stages/split.py
      - tabfit/__init__.py
      - tabfit/stage.py
      - tabfit/core
      - tabfit/pipeline
      - tabfit/prepare
    params: [split]
    outs: [data/train.parquet, data/validation.parquet, data/test.parquet]

  normalize:
    desc: Training statistics and z-scored arrays
    cmd: python -m stages.normalize
    deps:
      - data/train.parquet
      - data/validation.parquet
      - data/test.parquet
      - data/schema.json
      - data/clean.parquet
      - data/features.json
      - custom
      - requirements.lock
      - stages/__init__.py
      - stages/normalize.py
      - tabfit/__init__.py
      - tabfit/stage.py
      - tabfit/core
      - tabfit/pipeline
      - tabfit/prepare
    params: [clean, split]
    outs:
      - data/train.npz
      - data/test.npz
      - data/preprocessor.json
      - data/sample.parquet
      - reports/train_statistics.csv

  train:
    desc: Fit and cross-validate every model
    cmd: python -m stages.train
    deps:
      - data/train.npz
      - data/test.npz
      - data/train.parquet
      - data/validation.parquet
      - data/preprocessor.json
      - data/schema.json
      - data/clean.parquet
      - data/features.json
      - data/sample.parquet
      - data/test.parquet
      - custom
      - requirements.lock
      - stages/__init__.py
      - stages/train.py
      - tabfit/__init__.py
      - tabfit/stage.py
      - tabfit/core
      - tabfit/pipeline
      - tabfit/prepare
      - tabfit/migrations
      - tabfit/models
      - tabfit/training
    params: [split, train, models]
    outs: [models, data/held_out.parquet]

  evaluate:
    desc: Metrics, test predictions and error analysis
    cmd: python -m stages.evaluate
    deps:
      - models
      - data/train.npz
      - data/test.npz
      - data/clean.parquet
      - data/test.parquet
      - data/cleaning.json
      - data/held_out.parquet
      - data/sample.parquet
      - custom
      - requirements.lock
      - stages/__init__.py
      - stages/evaluate.py
      - tabfit/__init__.py
      - tabfit/stage.py
      - tabfit/core
      - tabfit/pipeline
      - tabfit/prepare
      - tabfit/migrations
      - tabfit/models
      - tabfit/training
      - tabfit/evaluation
    params: [split]
    outs:
      - data/analysis.json
      - reports/predictions.parquet
      - reports/weights.csv
      - reports/cv.json: {cache: false}
    metrics:
      - reports/metrics.json: {cache: false}

  plot:
    desc: Figures, plot data and the report
    cmd: python -m stages.plot
    deps:
      - data/analysis.json
      - data/cleaning.json
      - models/training.json
      - reports/cv.json
      - reports/metrics.json
      - reports/train_statistics.csv
      - params.yaml
      - requirements.lock
      - stages/__init__.py
      - stages/plot.py
      - tabfit/__init__.py
      - tabfit/stage.py
      - tabfit/core
      - tabfit/pipeline
      - tabfit/prepare
      - tabfit/models
      - tabfit/evaluation
      - tabfit/reporting
    outs: [reports/report.html]
    plots:
      - reports/figures: {cache: false}
      - reports/plots/curves: {cache: false, x: epoch, y: mae, y_label: validation MAE}
      - reports/plots/predictions: {cache: false, x: "true", y: predicted, template: scatter}
