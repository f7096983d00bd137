"""The built-in stages. Each reads its inputs from the study's files, and writes its outputs."""
