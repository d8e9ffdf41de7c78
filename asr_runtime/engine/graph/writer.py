"""A small writer for one ONNX graph."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

from asr_runtime.support.tensors import Array

OPSET = 20  # The first with Gelu.
IR_VERSION = 9
FUSED_DOMAIN = "com.microsoft"
# Weights start on a page boundary so that onnxruntime can map them instead of reading them.
PAGE_BYTES = 4096

Shape: TypeAlias = Sequence[int | str]


@dataclass(frozen=True)
class Value:
    """A tensor in a graph under construction."""

    graph: Graph
    name: str

    def __add__(self, other: Operand) -> Value:
        return self.graph.op("Add", self, other)

    def __sub__(self, other: Operand) -> Value:
        return self.graph.op("Sub", self, other)

    def __mul__(self, other: Operand) -> Value:
        return self.graph.op("Mul", self, other)

    def __truediv__(self, other: Operand) -> Value:
        return self.graph.op("Div", self, other)

    def __matmul__(self, other: Operand) -> Value:
        return self.graph.op("MatMul", self, other)

    def reshape(self, *shape: int) -> Value:
        """As in numpy, and 0 keeps that axis as it is."""
        return self.graph.op("Reshape", self, list(shape))

    def transpose(self, *axes: int) -> Value:
        return self.graph.op("Transpose", self, perm=list(axes))

    def take(self, indices: Operand, axis: int = 0) -> Value:
        return self.graph.op("Gather", self, indices, axis=axis)

    def unsqueeze(self, *axes: int) -> Value:
        return self.graph.op("Unsqueeze", self, list(axes))

    def cast(self, dtype: DTypeLike) -> Value:
        return self.graph.op("Cast", self, to=_element_type(dtype))

    def size(self, axis: int) -> Value:
        """The length of one axis, as a scalar."""
        return self.graph.op("Shape", self).take(axis)


# Python ints become int64 constants, and floats of the graph's type. None skips an optional input.
Operand: TypeAlias = "Value | Array | np.generic | float | list[int] | None"


class Graph:
    """Collects nodes. Given a file, it streams weights there, so that no size limit applies."""

    def __init__(
        self, name: str, weights_file: BinaryIO | None = None, sizes: Mapping[str, int] = {}
    ) -> None:
        """`sizes` fixes the axes of those names in the inputs and outputs."""
        self.sizes = sizes
        self.float_type: DTypeLike = np.float32  # Of constants, unless they are given in float16.
        self._proto = onnx.GraphProto(name=name)
        self._weights_file = weights_file
        self._numbers = itertools.count()

    @contextmanager
    def computing_in(self, float_type: DTypeLike) -> Iterator[None]:
        usual, self.float_type = self.float_type, float_type
        yield
        self.float_type = usual

    def input(self, name: str, dtype: DTypeLike, shape: Shape) -> Value:
        self._proto.input.append(self._port(name, dtype, shape))
        return Value(self, name)

    def output(self, name: str, value: Value, dtype: DTypeLike, shape: Shape) -> Value:
        """Later nodes must read the result, which is the value under its new name."""
        # Renamed, not passed through Identity: an in-place operator must write the bound buffer.
        for node in self._proto.node:
            for names in (node.input, node.output):
                names[:] = [name if old == value.name else old for old in names]
        self._proto.output.append(self._port(name, dtype, shape))
        return Value(self, name)

    def constant(self, values: Array | np.generic | float | list[int]) -> Value:
        array = np.asarray(values, np.int64 if isinstance(values, int | list) else None, order="C")
        if array.dtype in (np.float32, np.float64):
            array = array.astype(self.float_type, copy=False)
        name = f"constant_{next(self._numbers)}"
        if self._weights_file and array.nbytes >= PAGE_BYTES:
            self._proto.initializer.append(_stored_outside(name, array, self._weights_file))
        else:
            self._proto.initializer.append(numpy_helper.from_array(array, name))
        return Value(self, name)

    def op(self, kind: str, *inputs: Operand, **attributes: Any) -> Value:
        return self.op_with_outputs(1, kind, *inputs, **attributes)[0]

    def op_with_outputs(
        self, count: int, kind: str, *inputs: Operand, **attributes: Any
    ) -> list[Value]:
        name = f"{kind}_{next(self._numbers)}"
        outputs = [f"{name}_{index}" for index in range(count)]
        names = [self._name_of(operand) for operand in inputs]
        while not names[-1]:  # onnxruntime's optimiser crashes on skipped inputs at the end.
            names.pop()
        self._proto.node.append(helper.make_node(kind, names, outputs, name, **attributes))
        return [Value(self, output) for output in outputs]

    def serialise(self) -> bytes:
        self._drop_unused()
        opsets = [helper.make_opsetid("", OPSET)]
        domains = sorted({node.domain for node in self._proto.node} - {""})
        opsets += [helper.make_opsetid(domain, 1) for domain in domains]
        model = helper.make_model(
            self._proto, opset_imports=opsets, ir_version=IR_VERSION, producer_name="asr-runtime"
        )
        return bytes(model.SerializeToString())

    def _drop_unused(self) -> None:
        """onnxruntime runs a node even if nothing reads its result."""
        nodes, constants = self._proto.node, self._proto.initializer
        used = {port.name for port in self._proto.output}
        for index in reversed(range(len(nodes))):
            if used.isdisjoint(nodes[index].output):
                del nodes[index]
            else:
                used.update(nodes[index].input)
        for index in reversed(range(len(constants))):
            if constants[index].name not in used:
                del constants[index]

    def _port(self, name: str, dtype: DTypeLike, shape: Shape) -> onnx.ValueInfoProto:
        dims = [self.sizes.get(dim, dim) if isinstance(dim, str) else dim for dim in shape]
        return helper.make_tensor_value_info(name, _element_type(dtype), dims)

    def _name_of(self, operand: Operand) -> str:
        if operand is None:
            return ""
        return (operand if isinstance(operand, Value) else self.constant(operand)).name


@contextmanager
def writing(folder: Path, name: str, sizes: Mapping[str, int] = {}) -> Iterator[Graph]:
    with (folder / f"{name}.onnx.data").open("wb") as weights_file:
        graph = Graph(name, weights_file, sizes)
        yield graph
    (folder / f"{name}.onnx").write_bytes(graph.serialise())


def _element_type(dtype: DTypeLike) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def _stored_outside(name: str, array: Array, file: BinaryIO) -> onnx.TensorProto:
    file.write(bytes(-file.tell() % PAGE_BYTES))
    tensor = onnx.TensorProto(name=name, dims=array.shape, data_location=onnx.TensorProto.EXTERNAL)
    tensor.data_type = _element_type(array.dtype)
    place = {"location": Path(file.name).name, "offset": file.tell(), "length": array.nbytes}
    for key, value in place.items():
        tensor.external_data.add(key=key, value=str(value))
    file.write(array.data)
    return tensor
