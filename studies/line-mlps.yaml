# Three relu networks learn y = x + 10. docs/params.md describes every key.
data:
  path: data/sources/README.md  # not read: DVC needs a file here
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
  method: ordered  # the first 40 rows train, the last 10 test
  test_size: 0.2  # share of all rows
  validation_size: 0  # share of the rest
  seed: 0

train:
  seed: 0  # fixes initial weights and batch order
  folds: 3  # each fold learns from the rows before it

models:
  mlp_100_100:
    kind: mlp
    hidden: [100, 100]
    loss: mae
    optimizer: adam
    learning_rate: 0.01
    epochs: 200
  mlp_100_50:
    kind: mlp
    hidden: [100, 50]
    loss: mae
    optimizer: adam
    learning_rate: 0.01
    epochs: 210
  mlp_75_75:
    kind: mlp
    hidden: [75, 75]
    loss: mae
    optimizer: adam
    learning_rate: 0.01
    epochs: 200
