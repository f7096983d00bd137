data:
  path: table.csv
  target: y
  text:
  - note
  identity:
  - b
  - colour
train:
  folds: 3
  repeats: 1
models:
  ridge:
    kind: ridge
  trees:
    kind: trees
    rounds: 30
    leaves: 4
    learning_rate: 0.2
  process:
    kind: gaussian_process
    steps: 15
    leaf_rows: 50
  net:
    kind: mlp
    hidden:
    - 4
    epochs: 60
    learning_rate: 0.01
  blend:
    kind: blend
