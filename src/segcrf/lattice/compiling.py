"""How the kernels are compiled. None of them allocates, so they can do without Numba's reference counts, which take
a third of the time to compile a function that is passed many arrays.
"""

from typing import Any, cast

from numba.extending import register_jitable

from segcrf.support.jit import Function, compiled

_LEAN = {"_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    dispatcher: Any = compiled(function)
    dispatcher.targetoptions.update(_LEAN)
    return cast(Function, dispatcher)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call, and that therefore needs no wrapper for Python."""
    return register_jitable(error_model="numpy", **_LEAN)(function)
