"""Matrix products in 16-bit integers, which an x86 processor multiplies twice as fast as floats.

Each row of the left matrix and each column of the right is scaled to a length that just fits 16 bits, and rounded.
That is about as precise as the 16-bit floats of a model file, and by the Cauchy-Schwarz inequality no sum overflows.
Integer sums are exact, so a row's result does not depend on the rows beside it: a stream gives what a file gives.
"""

import math
from dataclasses import dataclass
from functools import reduce
from itertools import starmap
from typing import Any, Self

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from fewvox.arrays import Floats, Ints
from fewvox.jit import kernel

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
AVAILABLE = "+avx2" in _FEATURES
"""Other processors, such as ARM's, have no such instruction, and are better served by BLAS."""

_LANES, _MULTIPLY_ADD = (
    (16, "llvm.x86.avx512.pmaddw.d.512") if "+avx512bw" in _FEATURES else (8, "llvm.x86.avx2.pmadd.wd")
)
# A tile of the result has 6 rows of two vectors. Its sums and their operands fill the 16 registers of AVX2.
_TILE_ROWS, _TILE_COLUMNS = 6, 2 * _LANES
# So many rows stay in the second-level cache while every panel of the right matrix passes them.
_BLOCK_ROWS = 16 * _TILE_ROWS
_LENGTH = 32000.0


@dataclass(frozen=True, eq=False)
class PackedMatrix:
    """The right matrix of a product, rounded and laid out for this processor."""

    panels: Ints
    """(panels, pairs of rows, columns of a tile): each int32 holds two 16-bit values."""
    scales: Floats
    columns: int

    @classmethod
    def of(cls, matrix: Floats) -> Self:
        pairs, scales = _rounded(matrix.T)
        if spare := -len(pairs) % _TILE_COLUMNS:
            pairs, scales = np.pad(pairs, ((0, spare), (0, 0))), np.pad(scales, (0, spare))
        panels = _aligned((len(pairs) // _TILE_COLUMNS, pairs.shape[1], _TILE_COLUMNS))
        panels[:] = pairs.reshape(len(panels), _TILE_COLUMNS, -1).swapaxes(1, 2)
        return cls(panels, scales, matrix.shape[1])

    def product(self, left: Floats, bias: Floats | None = None, least: float = -np.inf) -> Floats:
        """max(left @ matrix + bias, least), as float32."""
        if (left.shape[1] + 1) // 2 != self.panels.shape[1]:
            raise ValueError("The matrices' shapes do not match.")
        (pairs, scales), biases = _rounded(left), np.zeros(len(self.scales), np.float32)
        biases[: self.columns] = 0 if bias is None else bias
        output, (row_step, pair_step) = np.empty((len(left), len(biases)), np.float32), pairs.strides
        _multiply(
            np.asarray(pairs.base),
            row_step // 4,
            pair_step // 4,
            scales,
            self.panels,
            self.scales,
            biases,
            np.float32(least),
            output,
        )
        return np.ascontiguousarray(output[:, : self.columns])


def _aligned(shape: tuple[int, ...]) -> Ints:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    room = np.empty(math.prod(shape) + 15, np.int32)
    return room[-room.ctypes.data % 64 // 4 :][: math.prod(shape)].reshape(shape)


def _rounded(matrix: Floats) -> tuple[Ints, Floats]:
    """Each row in 16-bit integers, two to an int32, and the scale that restores it. A transpose is not copied."""
    if matrix.shape[1] % 2:
        matrix = np.pad(matrix, ((0, 0), (0, 1)))
    (rows, width), scales = matrix.shape, np.empty(len(matrix), np.float32)
    if matrix.flags.c_contiguous:
        pairs = np.empty((rows, width // 2), np.int32)
        _round_rows(np.asarray(matrix, np.float32), pairs.view(np.int16), scales)
        return pairs[:], scales
    # Spare columns keep the rows from all falling into the same few sets of the cache.
    pairs = np.empty((width // 2, rows + 16), np.int32)
    _round_columns(np.ascontiguousarray(matrix.T, np.float32), pairs, scales)
    return pairs.T[:rows], scales


@kernel
def _round_rows(matrix: Floats, rounded: Ints, scales: Floats) -> None:
    for row in range(len(matrix)):
        square = np.float32(1e-30)
        for column in range(matrix.shape[1]):
            square += matrix[row, column] * matrix[row, column]
        scales[row] = math.sqrt(square) / _LENGTH
        gain = np.float32(1) / scales[row]
        for column in range(matrix.shape[1]):
            rounded[row, column] = np.int32(np.rint(matrix[row, column] * gain))


@kernel
def _round_columns(matrix: Floats, pairs: Ints, scales: Floats) -> None:
    gains = np.empty_like(scales)
    for column in range(len(gains)):
        gains[column] = 1e-30
    for row in range(len(matrix)):
        for column in range(len(gains)):
            gains[column] += matrix[row, column] * matrix[row, column]
    for column in range(len(gains)):
        scales[column] = math.sqrt(gains[column]) / _LENGTH
        gains[column] = 1 / scales[column]
    for pair in range(len(pairs)):
        for column in range(len(gains)):
            low = np.int32(np.rint(matrix[2 * pair, column] * gains[column]))
            high = np.int32(np.rint(matrix[2 * pair + 1, column] * gains[column]))
            pairs[pair, column] = low & 0xFFFF | high << 16


@kernel
def _multiply(
    left: Ints, row_step: int, pair_step: int, row_scales: Floats, panels: Ints, column_scales: Floats, bias: Floats,
    least: np.float32, output: Floats,
) -> None:  # fmt: skip
    """left: has the pair p of row r at r · row_step + p · pair_step."""
    for block in range(0, len(output), _BLOCK_ROWS):
        for panel in range(len(panels)):
            for first in range(block, min(block + _BLOCK_ROWS, len(output)), _TILE_ROWS):
                _tile((left, row_scales, panels, column_scales, bias, output), row_step, pair_step, panel, first, least)


@intrinsic  # type: ignore[untyped-decorator]
def _tile(_: Any, arrays: Any, row_step: Any, pair_step: Any, panel: Any, first: Any, least: Any) -> Any:
    """Fill the tile of the output that has this panel's columns and starts at the row `first`.

    Numba has no way to keep vectors in registers through a loop, so this one is written in LLVM's own terms.
    """
    return types.void(arrays, row_step, pair_step, panel, first, least), _emit_tile


def _emit_tile(context: Any, builder: Any, signature: Any, values: Any) -> None:
    arrays = zip(signature.args[0], cgutils.unpack_tuple(builder, values[0]), strict=True)
    left, row_scales, panels, column_scales, bias, output = (
        context.make_array(t)(context, builder, v) for t, v in arrays
    )
    row_step, pair_step, panel, first, least = values[1:]
    index, (height, width), depth = (
        first.type,
        cgutils.unpack_tuple(builder, output.shape),
        builder.extract_value(panels.shape, 1),
    )
    integers, floats = ir.VectorType(ir.IntType(32), _LANES), ir.VectorType(ir.FloatType(), _LANES)
    halves = ir.VectorType(ir.IntType(16), 2 * _LANES)
    multiply_add = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(integers, [halves] * 2), _MULTIPLY_ADD
    )

    def at(array: Any, *products: tuple[Any, Any]) -> Any:
        return builder.gep(array.data, [reduce(builder.add, starmap(builder.mul, products))])

    def both_vectors(start: Any, kind: Any) -> list[Any]:
        return [builder.gep(builder.bitcast(start, kind.as_pointer()), [index(side)]) for side in (0, 1)]

    def loaded(start: Any, kind: Any) -> list[Any]:
        return [builder.load(pointer, align=4) for pointer in both_vectors(start, kind)]

    def spread(value: Any, kind: Any) -> Any:
        vector = builder.insert_element(kind(None), value, index(0))
        return builder.shuffle_vector(vector, vector, integers(None))

    # In a tile that overhangs the end, the last row is worked out and stored more than once.
    last, rows = builder.sub(height, index(1)), (builder.add(first, index(row)) for row in range(_TILE_ROWS))
    totals = {
        builder.select(builder.icmp_signed("<", row, last), row, last): [
            cgutils.alloca_once_value(builder, integers(None)) for _ in range(2)
        ]
        for row in rows
    }
    columns = index(_TILE_COLUMNS)
    with cgutils.for_range(builder, depth) as pair:
        rights = loaded(at(panels, (builder.mul(panel, depth), columns), (pair.index, columns)), halves)
        for row, sums in totals.items():
            own = spread(builder.load(at(left, (row, row_step), (pair.index, pair_step))), integers)
            for right, total in zip(rights, sums, strict=True):
                more = builder.call(multiply_add, [builder.bitcast(own, halves), right])
                builder.store(builder.add(builder.load(total), more), total)
    scales, biases = (loaded(at(array, (panel, columns)), floats) for array in (column_scales, bias))
    floor = spread(least, floats)
    for row, sums in totals.items():
        own = spread(builder.load(at(row_scales, (row, index(1)))), floats)
        places = both_vectors(at(output, (row, width), (panel, columns)), floats)
        for total, scale, shift, place in zip(sums, scales, biases, places, strict=True):
            value = builder.fadd(
                builder.fmul(builder.sitofp(builder.load(total), floats), builder.fmul(own, scale)), shift
            )
            builder.store(builder.select(builder.fcmp_ordered("<", value, floor), floor, value), place, align=4)
