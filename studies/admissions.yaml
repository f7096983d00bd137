# Graduate Admissions (Acharya, Armaan and Antony 2019), fitted with an explicit gradient.
# The manual describes every key; `tabfit --help` prints its location.
data:
  path: data/sources/Admission_Predict_Ver1.1.csv  # your copy, from Kaggle
  target: Chance of Admit  # the column to predict
  numeric: [GRE Score, TOEFL Score, University Rating, SOP, LOR, CGPA, Research]
  ignore: [Serial No.]  # a row id

clean:
  missing: drop  # drop | impute

split:
  method: sample  # as DataFrame.sample
  test_size: 0.2  # fraction of all rows
  validation_size: 0  # fraction of the remaining rows; no model uses early stopping
  seed: 0  # for the splits and the folds

train:
  seed: 0  # for the batch order
  folds: 5  # 0 turns cross-validation off
  repeats: 1  # repetitions of cross-validation

models:
  gradient_descent:
    kind: gradient_descent
    learning_rate: 0.01
    epochs: 100
    batch_size: 32
  linear:
    kind: linear  # least squares, for comparison
