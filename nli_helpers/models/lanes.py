"""Sixteen numbers at a time: one cache line, and one vector instruction or a few.

Numba vectorises a loop only after checks that, for so short a row, take longer than the work.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

LANES = 16
_ROW = ir.VectorType(ir.FloatType(), LANES)
_ROWS = numba.float32[:, ::1]


def aligned_rows(height: int) -> np.ndarray:
    """Zeros, with each row in one cache line. NumPy would start them anywhere."""
    memory = np.zeros((height + 1) * LANES, np.float32)
    first = -(memory.ctypes.data // memory.itemsize) % LANES
    return memory[first : first + height * LANES].reshape(height, LANES)


@intrinsic
def add_scaled(typing: Any, target: Any, to: Any, factor: Any, source: Any, of: Any) -> Any:
    """`target[to] += factor * source[of]`, inside compiled code, for arrays `LANES` wide."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(array: Any, row: Any) -> Any:
            data = context.make_array(_ROWS)(context, builder, array).data
            return builder.gep(builder.bitcast(data, _ROW.as_pointer()), [row], source_etype=_ROW)

        target, to, factor, source, of = arguments
        factors = _ROW(None)
        for lane in range(LANES):
            factors = builder.insert_element(factors, factor, ir.IntType(32)(lane))
        into, added = address(target, to), address(source, of)
        old, new = (builder.load(row, align=4, typ=_ROW) for row in (into, added))
        product = builder.fmul(factors, new, flags=["fast"])
        builder.store(builder.fadd(old, product, flags=["fast"]), into, align=4)

    return numba.void(_ROWS, numba.int64, numba.float32, _ROWS, numba.int64), generate
