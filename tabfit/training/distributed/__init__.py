"""Fitting on a Dask cluster whose scheduler and workers do not have tabfit installed."""
