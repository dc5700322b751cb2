"""What the processor that Numba compiles for can do with vectors."""

from typing import Any, NamedTuple

from llvmlite import binding, ir
from numba import config
from numba.core import codegen

from segcrf.lattice.vector import call_llvm


class Dot(NamedTuple):
    """An instruction that adds to each 32-bit lane the dot product of the small integers in that lane of two vectors.

    All give the same sums exactly. AVX2 could multiply bytes too, but saturates when it adds their products.

    Attributes:
        name: LLVM's, or None for plain arithmetic on pairs.
        lanes: Those that it takes at once.
        group: The integers in a lane: four of 8 bits, or two of 16.
        offset: What to take from an input's code, 0 to 255, for an instruction that reads it with a sign.
    """

    name: str | None
    lanes: int
    group: int
    offset: int = 0

    def emit(self, builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
        """Write the LLVM code for one instruction, on three vectors of `lanes` int32."""
        if self.name is None:
            half = ir.Constant(sums.type, [16] * self.lanes)
            for left, right in (builder.shl(inputs, half), builder.shl(weights, half)), (inputs, weights):
                sums = builder.add(sums, builder.mul(builder.ashr(left, half), builder.ashr(right, half)))
            return sums
        items = ir.VectorType(ir.IntType(32 // self.group), self.lanes * self.group)
        operands = [builder.bitcast(each, items) for each in (inputs, weights)]
        if self.group == 2:
            return builder.add(sums, call_llvm(builder, self.name, sums.type, *operands))
        if "x86" in self.name:  # Every version of LLVM takes these as words, and only the later ones as bytes.
            operands = [inputs, weights]
        return call_llvm(builder, self.name, sums.type, sums, *operands)


# By the feature that each needs, the fastest first.
DOTS = {
    "avx512vnni": Dot("llvm.x86.avx512.vpdpbusd.512", 16, 4),
    "avxvnni": Dot("llvm.x86.avx512.vpdpbusd.256", 8, 4),
    "avx512bw": Dot("llvm.x86.avx512.pmaddw.d.512", 16, 2),
    "avx2": Dot("llvm.x86.avx2.pmadd.wd", 8, 2),
    "dotprod": Dot("llvm.aarch64.neon.sdot.v4i32.v16i8", 4, 4, offset=128),
}


def _features() -> set[str]:
    """Numba's settings come first, so that `NUMBA_CPU_FEATURES` holds this code back as it does Numba's own."""
    name, listed = vars(config)["CPU_NAME"], vars(config)["CPU_FEATURES"]
    listed = codegen.get_host_cpu_features() if listed is None else listed
    is_apple = (name or binding.get_host_cpu_name()).startswith("apple-m")  # LLVM lists none of theirs.
    return {each[1:] for each in listed.split(",") if each.startswith("+")} | ({"dotprod"} if is_apple else set())


FEATURES = _features()
LANES = 16 if "avx512f" in FEATURES else 8
DOT = next((dot for feature, dot in DOTS.items() if feature in FEATURES), Dot(None, LANES, 2))
