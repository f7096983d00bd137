# One Dense unit learns y = x + 10.
# The manual describes every key; `tabfit --help` prints its location.
data:
  path: data/sources/README.md  # not read, but DVC requires an existing file
  target: y  # the column to predict
  generate:  # x = -100, -96, ... 96
    rows: 50
    weights: {x: 1}
    bias: 10
    low: -100
    high: 96
    spacing: even

clean:
  missing: drop  # drop | impute

split:
  method: ordered  # 40 train rows, then 10 test rows
  test_size: 0.2  # fraction of all rows
  validation_size: 0  # fraction of the remaining rows
  seed: 0

train:
  seed: 0  # for initial weights and batch order
  folds: 3  # each fold trains on earlier rows only

models:
  unit:
    kind: mlp
    hidden: []  # only the output unit
    loss: mae
    optimizer: sgd
    learning_rate: 0.01
    epochs: 100
    batch_size: 8
