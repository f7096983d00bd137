"""From typed rows to model inputs: feature encoding, splitting and fitted preprocessing."""
