stages:
  download:
    cmd: python steps.py download
    deps: [Auto.data]
    outs: [raw.parquet]
  clean:
    cmd: python steps.py clean
    deps: [raw.parquet]
    outs: [clean.parquet]
  encode:
    cmd: python steps.py encode
    deps: [clean.parquet]
    outs: [encoded.parquet]
  split:
    cmd: python steps.py split
    deps: [encoded.parquet]
    outs: [train.parquet, test.parquet]
  normalize:
    cmd: python steps.py normalize
    deps: [train.parquet, test.parquet]
    outs: [arrays.npz]
  train:
    cmd: python steps.py train
    deps: [arrays.npz]
    outs: [mlp.keras, mlp.csv, early.keras, early.csv]
  evaluate:
    cmd: python steps.py evaluate
    deps: [arrays.npz, mlp.keras, early.keras]
    outs: [predictions.parquet]
  plot:
    cmd: python steps.py plot
    deps: [train.parquet, mlp.csv, early.csv, predictions.parquet]
    outs: [pairs.png, curves.png, predictions.png]
