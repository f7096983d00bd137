# Auto MPG, downloaded from UCI.
# The manual describes every key; `tabfit --help` prints its location.
data:
  path: data/sources/README.md  # not read, but DVC requires an existing file
  url: https://archive.ics.uci.edu/ml/machine-learning-databases/auto-mpg/auto-mpg.data
  sha256: 48b830e11feee5572525f8f1691ddb9d38d3d7b7063edcd8fca672c2a5e17d8d  # a file with another checksum is rejected
  columns: [mpg, cylinders, displacement, horsepower, weight, acceleration, year, origin, name]  # the file has no header
  target: mpg  # the column to predict
  categorical: [origin]  # categorical features
  ignore: [name]  # excluded from the features
  labels:  # the name of each code's one-hot column
    origin:
      "1": USA
      "2": Europe
      "3": Japan
  units:  # shown on the plots' axes
    mpg: miles per gallon
    displacement: cubic inches
    weight: lb
  pairs: [mpg, cylinders, displacement, weight]  # the pair plot's columns

clean:
  missing: drop  # drop | impute

split:
  method: sample  # hash | sample | ordered | group | time | column
  test_size: 0.2  # fraction of all rows
  validation_size: 0.2  # fraction of the remaining rows
  seed: 0  # for the splits and the folds

train:
  seed: 0  # for initial weights and batch order
  folds: 5  # 0 turns cross-validation off
  repeats: 2  # repetitions of cross-validation

models:
  linear:
    kind: linear  # least squares
  mlp:
    kind: mlp
    hidden: [64, 64]  # units in each hidden layer
    activation: relu  # of the hidden layers
    output_activation: linear  # of the output unit
    loss: mse  # mse | mae | huber | poisson
    optimizer: rmsprop  # sgd | rmsprop | adam | adamw
    learning_rate: 0.001  # step size
    epochs: 1000  # passes over the train rows
    batch_size: 32  # rows per step
    scale_target: false  # as in the classic exercise
  mlp_early_stop:
    kind: mlp
    hidden: [64, 64]
    activation: relu
    output_activation: linear
    loss: mse
    optimizer: rmsprop
    learning_rate: 0.001
    epochs: 1000
    batch_size: 32
    scale_target: false
    patience: 10  # stop after this many epochs without a lower validation loss
  ensemble:
    kind: ensemble  # default hyperparameters
