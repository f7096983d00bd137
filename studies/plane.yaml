# One Dense unit learns y = 2x - 3z + 5 from noisy rows.
# The manual describes every key; `tabfit --help` prints its location.
data:
  path: data/sources/README.md  # not read, but DVC requires an existing file
  target: y  # the column to predict
  generate:
    rows: 1000
    weights: {x: 2, z: -3}
    bias: 5
    low: -10  # x and z are uniform between these
    high: 10
    noise: 1  # uniform in [-1, 1], so the minimum MSE is 1/3
    seed: 0

clean:
  missing: drop  # drop | impute

split:
  method: hash  # hash | sample | ordered | group | time | column
  seed: 0  # for the splits and the folds

train:
  seed: 0  # for initial weights and batch order
  folds: 5  # 0 turns cross-validation off
  tensorboard: true  # write training curves to logs/tensorboard

models:
  unit:
    kind: mlp
    hidden: []  # only the output unit
    loss: mse
    optimizer: sgd
    learning_rate: 0.02
    epochs: 100
    scale_target: false  # so that the loss is in the table's units
  linear:
    kind: linear  # least squares, for comparison
