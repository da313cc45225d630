"""Loops that numba compiles. It is loaded only when one runs, since that takes half a second."""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any

FEW_EVENTS = 25_000
"""Up to this, numpy is done long before numba would have loaded."""


class Kernel[**Arguments, Result]:
    """As a decorator: compiled once for each installation, and run without the GIL."""

    def __init__(self, function: Callable[Arguments, Result]) -> None:
        self.in_python = function
        update_wrapper(self, function)

    @cached_property
    def compiled(self) -> Any:
        from numba import njit

        return njit(nogil=True, cache=True)(self.in_python)

    @property
    def _numba_type_(self) -> Any:
        """By which one kernel can call another."""
        return self.compiled._numba_type_

    def __call__(self, *arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        result: Result = self.compiled(*arguments, **named)
        return result
