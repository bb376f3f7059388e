"""A run of float64 that a kernel keeps in vector registers. LLVM maps it to whatever the processor has.

numba's own vectoriser cannot hold running minima in registers across an outer loop.
`values` is always a flat, contiguous float64 array, and nothing here checks bounds.
"""

from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

_AVX512 = "+avx512f" in (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES)

LANES = 16 if _AVX512 else 8
"""Four runs fill about half of the registers. A minimum is exact, so no distance depends on this."""

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _Run(types.Type):
    pass


_RUN = _Run("Run")
register_model(_Run)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


@intrinsic
def load(typing: Any, values: Any, start: Any) -> Any:
    """`values[start : start + LANES]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _RUN(values, types.int64), emit


@intrinsic
def store(typing: Any, values: Any, start: Any, run: Any) -> Any:
    """`values[start : start + LANES] = run`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(values, types.int64, _RUN), emit


@intrinsic
def relax(typing: Any, best: Any, step: Any, onward: Any) -> Any:
    """`minimum(best, step + onward)`, where `step` is one number and nothing is negative."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        best, step, onward = arguments
        first = builder.insert_element(_VECTOR(None), step, ir.IntType(32)(0))
        detour = builder.fadd(builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None)), onward)
        if not _AVX512:
            return builder.select(builder.fcmp_ordered("<", best, detour), best, detour)
        # Floats from 0 up sort as their bits do, and an integer minimum leaves the float adders free.
        best, detour = (builder.bitcast(run, ir.VectorType(ir.IntType(64), LANES)) for run in (best, detour))
        return builder.bitcast(builder.select(builder.icmp_signed("<", best, detour), best, detour), _VECTOR)

    return _RUN(_RUN, types.float64, _RUN), emit


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    """The number of ones in an int64."""
    return types.int64(types.int64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])
