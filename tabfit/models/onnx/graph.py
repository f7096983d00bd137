"""Build an ONNX graph through NumPy-style arithmetic on symbolic tensors."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from onnx import helper, numpy_helper


@dataclass
class Graph:
    """An ONNX graph under construction. Generated tensor names start with `prefix`."""

    nodes: list[Any] = field(default_factory=list)
    constants: list[Any] = field(default_factory=list)
    inputs: list[Any] = field(default_factory=list)
    prefix: str = "#"
    name_counter: Iterator[int] = field(default_factory=itertools.count)

    def create_subgraph(self) -> Graph:
        """Create a graph for a loop body, which may use the tensors of this graph."""
        return Graph(prefix=f"{self._generate_name()}/")

    def add_input(self, name: str | None, dtype: type, shape: list[Any]) -> Tensor:
        """Declare an input. If `name` is None, generate one."""
        tensor = Tensor(self, name or self._generate_name(), dtype)
        self.inputs.append(tensor.make_value_info(shape))
        return tensor

    def add_constant(self, value: Any, dtype: type) -> Tensor:
        name = self._generate_name()
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return Tensor(self, name, dtype)

    def add_node(
        self, op_type: str, inputs: list[Tensor], dtype: type, **attributes: Any
    ) -> Tensor:
        """Append a node, and return its single output, whose element type is `dtype`."""
        input_names = [tensor.name for tensor in inputs]
        output_name = self._generate_name()
        self.nodes.append(helper.make_node(op_type, input_names, [output_name], **attributes))
        return Tensor(self, output_name, dtype)

    def build_proto(self, outputs: dict[str, tuple[Tensor, list[Any]]]) -> Any:
        """Finish the graph as a GraphProto. `outputs` maps each name to a tensor and its shape."""
        output_infos = []
        for name, (tensor, shape) in outputs.items():
            self.nodes.append(helper.make_node("Identity", [tensor.name], [name]))
            output_infos.append(Tensor(self, name, tensor.dtype).make_value_info(shape))
        return helper.make_graph(self.nodes, "tabfit", self.inputs, output_infos, self.constants)

    def _generate_name(self) -> str:
        return f"{self.prefix}{next(self.name_counter)}"


@dataclass(frozen=True)
class Tensor:
    """A symbolic tensor. Scalar and array operands become constants of its `dtype`."""

    graph: Graph
    name: str
    dtype: type

    __array_ufunc__ = None  # makes NumPy defer `array * tensor` to __rmul__

    def apply_op(
        self, op_type: str, *operands: Any, output_dtype: type | None = None, **attributes: Any
    ) -> Tensor:
        """Apply an ONNX operator with this tensor as its first input."""
        inputs = [self, *map(self.convert_operand, operands)]
        return self.graph.add_node(op_type, inputs, output_dtype or self.dtype, **attributes)

    def apply_predicate(self, op_type: str, *operands: Any) -> Tensor:
        """Apply an ONNX operator whose output is boolean."""
        return self.apply_op(op_type, *operands, output_dtype=np.bool_)

    def convert_operand(self, value: Any) -> Tensor:
        """Return a tensor unchanged, and any other value as a constant of this `dtype`."""
        return value if isinstance(value, Tensor) else self.graph.add_constant(value, self.dtype)

    def bind_to(self, subgraph: Graph) -> Self:
        """Return a reference to this tensor whose operations add their nodes to `subgraph`."""
        return type(self)(subgraph, self.name, self.dtype)

    def make_value_info(self, shape: list[Any]) -> Any:
        return helper.make_tensor_value_info(self.name, _get_onnx_dtype(self.dtype), shape)

    def cast(self, dtype: type) -> Tensor:
        return self.apply_op("Cast", output_dtype=dtype, to=_get_onnx_dtype(dtype))

    def reshape(self, *shape: int) -> Tensor:
        return self.apply_op("Reshape", self._convert_indices(shape))

    def take(self, indices: Any, axis: int = 0) -> Tensor:
        return self.apply_op("Gather", self._convert_indices(indices), axis=axis)

    def sum(self, axis: int, keepdims: bool = False) -> Tensor:
        return self.apply_op("ReduceSum", self._convert_indices([axis]), keepdims=int(keepdims))

    def clip(self, low: Any, high: Any) -> Tensor:
        return self.apply_op("Max", low).apply_op("Min", high)

    def replace_where(self, mask: Tensor, value: Any) -> Tensor:
        """Compute `numpy.where(mask, value, self)`."""
        return self.graph.add_node("Where", [mask, self.convert_operand(value), self], self.dtype)

    def interpolate(self, knots: Any, knot_values: Any) -> Tensor:
        """Compute `numpy.interp(self, knots, knot_values)` for a vector."""
        knots = np.asarray(knots, float)
        knot_values = np.asarray(knot_values, float)
        if len(knots) == 1:
            return self * 0 + knot_values[0]
        widths = np.diff(knots)
        increments = np.diff(knot_values)
        slopes = np.divide(increments, widths, out=np.zeros(len(widths)), where=widths > 0)
        covered_widths = (self.reshape(-1, 1) - knots[:-1]).clip(0, widths)
        return (covered_widths * slopes).sum(1) + knot_values[0]

    def _convert_indices(self, values: Any) -> Tensor:
        return values if isinstance(values, Tensor) else self.graph.add_constant(values, np.int64)

    def __add__(self, other: Any) -> Tensor:
        return self.apply_op("Add", other)

    def __sub__(self, other: Any) -> Tensor:
        return self.apply_op("Sub", other)

    def __mul__(self, other: Any) -> Tensor:
        return self.apply_op("Mul", other)

    def __truediv__(self, other: Any) -> Tensor:
        return self.apply_op("Div", other)

    def __floordiv__(self, other: Any) -> Tensor:
        return (self / other).apply_op("Floor")

    def __mod__(self, other: Any) -> Tensor:
        return self - self // other * other

    def __matmul__(self, other: Any) -> Tensor:
        return self.apply_op("MatMul", other)

    __radd__ = __add__
    __rmul__ = __mul__


def concat_columns(tensors: list[Tensor]) -> Tensor:
    """Concatenate matrices along axis 1."""
    return tensors[0].apply_op("Concat", *tensors[1:], axis=1)


def _get_onnx_dtype(dtype: type) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
