"""Sixteen float32 values that numba kernels hold in vector registers.

numba does not vectorise a short loop over factors inside a loop over a sparse row, and that loop
is nearly all of a sparse product. LLVM lowers these operations to whatever the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from cytarium.numerics.nmf import LANES

_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


register_model(_LanesType)(_LanesModel)
_LANES = _LanesType()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, row_type, column_type = signature.args[:3]
    array = context.make_array(array_type)(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], row_type, types.intp)
    column = context.cast(builder, arguments[2], column_type, types.intp)
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, [row, column])
    return builder.bitcast(pointer, _VECTOR.as_pointer())


def _zeros(typing: Any) -> Any:
    return _LANES(), lambda *_: ir.Constant(_VECTOR, None)


def _load(typing: Any, table: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _LANES(table, row, column), generate


def _store(typing: Any, table: Any, row: Any, column: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return types.none(table, row, column, lanes), generate


def _add_scaled(typing: Any, total: Any, scale: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = ir.Constant(ir.IntType(32), 0)
        first = builder.insert_element(ir.Constant(_VECTOR, None), arguments[1], zero)
        everywhere = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
        scales = builder.shuffle_vector(first, first, everywhere)
        product = builder.fmul(scales, arguments[2], flags=["contract"])
        return builder.fadd(arguments[0], product, flags=["contract"])

    return _LANES(total, types.float32, lanes), generate


zeros = intrinsic(_zeros)
# table[row, column : column + LANES] of a C-ordered float32 table, unchecked
load = intrinsic(_load)
store = intrinsic(_store)
# total + scale * lanes
add_scaled = intrinsic(_add_scaled)
