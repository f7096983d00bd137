data:
  path: table.csv
  target: y
train:
  folds: 3
  repeats: 1
models:
  linear:
    kind: linear
  net:
    kind: mlp
    hidden:
    - 4
    epochs: 60
    learning_rate: 0.01
  mix:
    kind: ensemble
    width: 4
    bins: 4
    members: 1
    epochs: 40
clean: {}
split: {}
