"""Custom Keras networks and estimators; see custom.md in tabfit's manual."""

# def with_dropout(inputs):
#     """In params.yaml, under models: mine: {kind: keras, build: with_dropout}"""
#     import keras
#
#     hidden = [keras.layers.Dense(64, "relu"), keras.layers.Dropout(0.1)]
#     return keras.Sequential([keras.Input((inputs,)), *hidden, keras.layers.Dense(1)])
