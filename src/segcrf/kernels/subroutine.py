"""Compiling the kernels' inner functions."""

from typing import cast

from numba.extending import register_jitable

from segcrf.jit import Function


def subroutine(function: Function) -> Function:
    """Mark a function that only compiled code calls, and that allocates nothing.

    It then needs no wrapper for Python, which is slow to compile, and no reference counts, which are slow to run.
    """
    return cast(Function, register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)(function))
