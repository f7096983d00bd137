"""Errors, params, the schema, paths, atomic writes and the stage runtime."""
