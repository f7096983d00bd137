"""Iteration over mini-batches inside an XLA program."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from tabfit.models.backend import tf

MAX_CHUNK_VALUES = 2**17  # input values per gather


class TrainingTensors(NamedTuple):
    """The inputs, targets and sample weights of some rows."""

    x: Any  # (rows, inputs)
    y: Any  # (rows,)
    sample_weight: Any  # (rows,), or empty

    def map_nonempty(self, function: Callable[[Any], Any]) -> TrainingTensors:
        return TrainingTensors(
            *(function(tensor) if tensor.shape[0] else tensor for tensor in self)
        )


class Batch(NamedTuple):
    """A mini-batch of fixed size."""

    tensors: TrainingTensors
    valid_mask: Any  # False for padding rows
    offset: Any  # the position of its first row in row_order


def gather_batch(tensors: TrainingTensors, row_order: Any, offset: Any, batch_size: int) -> Batch:
    """Gather the unpadded batch that starts at `offset` in `row_order`."""
    rows = _gather_rows(tensors, row_order, offset, batch_size)
    return Batch(rows, tf.ones(batch_size, tf.bool), offset)


def reduce_batches(
    step: Callable[[Any, Batch], Any],
    state: Any,
    tensors: TrainingTensors,
    row_order: Any,
    row_count: Any,
    batch_size: int,
) -> Any:
    """Apply `state = step(state, batch)` to the first `row_count` rows of `row_order`.

    XLA parallelizes every gather from a large tensor, which takes longer than a narrow network's
    training step. The rows of many batches are therefore gathered as one chunk.
    """
    batch_count = math.ceil(tensors.x.shape[0] / batch_size)
    values_per_batch = batch_size * tensors.x.shape[1]
    batches_per_chunk = min(max(MAX_CHUNK_VALUES // values_per_batch, 1), batch_count)
    chunk_size = batches_per_chunk * batch_size

    def run_chunk(chunk_start: Any, state: Any) -> tuple[Any, Any]:
        chunk = _gather_rows(tensors, row_order, chunk_start, chunk_size)
        chunk_end = tf.minimum(chunk_start + chunk_size, row_count)

        def run_batch(offset: Any, state: Any) -> tuple[Any, Any]:
            rows = chunk.map_nonempty(
                lambda tensor: _slice_rows(tensor, offset - chunk_start, batch_size)
            )
            next_offset = offset + batch_size
            valid_mask = offset + tf.range(batch_size) < row_count
            return next_offset, step(state, Batch(rows, valid_mask, offset))

        return tuple(
            tf.while_loop(lambda offset, _: offset < chunk_end, run_batch, (chunk_start, state))
        )

    if batches_per_chunk == batch_count:  # omitting the outer loop shortens compilation
        return run_chunk(0, state)[1]
    return tf.while_loop(lambda chunk_start, _: chunk_start < row_count, run_chunk, (0, state))[1]


def _gather_rows(
    tensors: TrainingTensors, row_order: Any, offset: Any, row_count: int
) -> TrainingTensors:
    positions = tf.minimum(offset + tf.range(row_count), row_order.shape[0] - 1)
    indices = tf.gather(row_order, positions)
    return tensors.map_nonempty(lambda tensor: tf.gather(tensor, indices))


def _slice_rows(tensor: Any, offset: Any, row_count: int) -> Any:
    return tf.slice(tensor, [offset, 0][: len(tensor.shape)], [row_count, *tensor.shape[1:]])
