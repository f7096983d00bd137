"""Optional custom features and training filter; see custom.md in tabfit's manual."""

# def add_features(rows):
#     """Receives the typed source columns without the target, in training and in prediction."""
#     return rows.assign(power_to_weight=rows["horsepower"] / rows["weight"])


# def keep_for_training(rows):
#     """Also receives the target. Validation and test scores still use every row."""
#     return rows["mpg"] < 45
