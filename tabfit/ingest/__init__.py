"""Download and parse tables. Training and prediction share one reader for every file format."""
