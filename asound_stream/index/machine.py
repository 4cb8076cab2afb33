"""Two instructions that Numba does not offer."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def move(_typing: Any, target: Any, source: Any, count: Any) -> Any:
    """memmove. Numba's slice assignment allocates when the ends overlap."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        to, origin = (context.make_array(target)(context, builder, value) for value in values[:2])
        cgutils.raw_memmove(builder, to.data, origin.data, values[2], to.itemsize)

    return types.void(target, source, types.int64), generate


@intrinsic
def prefetch(_typing: Any, array: Any, position: Any) -> Any:
    """Start to bring an element into the cache. Any position is harmless, even one outside the array."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        read, keep, is_data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind),
            [address, read, keep, is_data],
        )

    return types.void(array, types.int64), generate
