"""Block-wise iteration over long arrays, which keeps intermediate results in the CPU cache."""

from collections.abc import Iterator

MIN_BLOCK_ROW_COUNT = 64


def iter_row_blocks(
    row_count: int, column_count: int = 1, block_size: int = 2**16
) -> Iterator[slice]:
    """Yield consecutive row slices that each cover about `block_size` array elements."""
    step = max(block_size // max(column_count, 1), MIN_BLOCK_ROW_COUNT)
    return (slice(start, start + step) for start in range(0, row_count, step))
