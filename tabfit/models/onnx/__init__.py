"""Export a stored model as one ONNX file, from raw columns to predictions and intervals."""
