"""Build a Gaussian process from ONNX nodes, as a loop in which each expert predicts its rows."""

from typing import Any

import numpy as np

from tabfit.models.gaussian_process import GaussianProcess, KernelFeatureMap
from tabfit.models.onnx.graph import Tensor, concat_columns


def build_posterior_mean(process: GaussianProcess, z_scores: Tensor) -> Tensor:
    """Build `process.predict(z_scores)`, without the inverse target transform."""
    graph = z_scores.graph
    feature_map = process.feature_map
    warped = _build_warp(feature_map, z_scores.cast(np.float64))
    embeddings = warped @ feature_map.compute_embeddings(np.eye(len(feature_map.input_indices)))
    centroids = embeddings.convert_operand(process.centroids)
    cluster_assignments = _build_squared_distances(embeddings, centroids).apply_op(
        "ArgMin", output_dtype=np.int64, axis=1, keepdims=0
    )
    loop_body = _build_loop_body(process, warped, cluster_assignments)
    trip_count = graph.add_constant(len(process.expert_indices), np.int64)
    condition = graph.add_constant(True, np.bool_)
    initial_output = cluster_assignments.cast(np.float64) * 0
    loop_inputs = [trip_count, condition, initial_output]
    return graph.add_node("Loop", loop_inputs, np.float64, body=loop_body)


def _build_loop_body(process: GaussianProcess, warped: Tensor, cluster_assignments: Tensor) -> Any:
    """Build the GraphProto that scatters one expert's predictions into the output vector."""
    graph = warped.graph
    body = graph.create_subgraph()
    expert_index = body.add_input(None, np.int64, [])
    condition = body.add_input(None, np.bool_, [])
    output = body.add_input(None, np.float64, ["rows"])

    def take_rows(array: np.ndarray, dtype: type, indices: Tensor) -> Tensor:
        """Store `array` in the outer graph, and index it in the loop body."""
        return graph.add_constant(array, dtype).bind_to(body).take(indices)

    row_mask = cluster_assignments.bind_to(body).apply_predicate("Equal", expert_index)
    row_indices = row_mask.apply_op("NonZero", output_dtype=np.int64).reshape(-1)
    point_indices = take_rows(process.expert_indices, np.int32, expert_index)
    expert_points = take_rows(process.training_points, np.float64, point_indices)
    rows = warped.bind_to(body).take(row_indices)
    covariance = _build_covariance(process.feature_map, rows, expert_points)
    coefficients = take_rows(process.dual_coefficients, np.float64, expert_index)
    output = output.apply_op("ScatterElements", row_indices, (covariance * coefficients).sum(1))
    return body.build_proto(
        {f"{body.prefix}condition": (condition, []), f"{body.prefix}output": (output, ["rows"])}
    )


def _build_warp(feature_map: KernelFeatureMap, z_scores: Tensor) -> Tensor:
    warps = zip(feature_map.input_indices, feature_map.knots, feature_map.knot_values, strict=True)
    return concat_columns(
        [
            z_scores.take(index, axis=1).interpolate(knots, values).reshape(-1, 1)
            for index, knots, values in warps
        ]
    )


def _build_covariance(feature_map: KernelFeatureMap, left: Tensor, right: Tensor) -> Tensor:
    laplace_distances, matern_distances = (
        _build_squared_distances(left @ projection, right @ projection).apply_op("Sqrt")
        for projection in feature_map.projections
    )
    laplace_amplitude, matern_amplitude = feature_map.amplitudes
    laplace = (laplace_distances * -1).apply_op("Exp") * laplace_amplitude
    matern = (matern_distances + 1) * (matern_distances * -1).apply_op("Exp") * matern_amplitude
    return laplace + matern


def _build_squared_distances(left: Tensor, right: Tensor) -> Tensor:
    squared_norms = (left * left).sum(1, keepdims=True) + (right * right).sum(1)
    # Use Gemm: older runtimes fuse Transpose and MatMul into a kernel that lacks float64 support.
    return (squared_norms - left.apply_op("Gemm", right, transB=1) * 2).apply_op("Max", 0.0)
