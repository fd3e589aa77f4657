"""The one way in which kernels are compiled, and the array types that they take."""

import hashlib
from collections.abc import Callable
from contextlib import ExitStack
from numbers import Number
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

from oddsift.runtime import progress

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first call and keep the result on disk.

    Kernels release the GIL and run on `workers`. Numba's own `parallel=True` is avoided: it kills
    forked children and aborts under concurrent callers.
    """
    _stamp(function)
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # neither the install folder nor the user's cache can be written
        return cast(Function, numba.njit(**_OPTIONS)(function))


def subkernel(function: Function) -> Function:
    """A helper that only kernels call. It has no Python entry point, so it compiles sooner."""
    _stamp(function)
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def _stamp(function: Callable[..., Any]) -> None:
    """Add a digest of its file and of that file's imports to the name that keys the disk cache.

    Numba watches a kernel's own file alone, but compiles in the kernels, constants and tuples of
    other files too. After an upgrade that changed only those, it would run the old code.
    """
    digest = hashlib.sha256(Path(function.__code__.co_filename).read_bytes())
    for name, value in function.__globals__.items():
        if name.startswith("_"):  # the file's own, and perhaps drawn anew in each process
            continue
        if isinstance(value, numba.core.dispatcher.Dispatcher):
            digest.update(value.__qualname__.encode())
        elif isinstance(value, Number):
            digest.update(repr(value).encode())
        elif isinstance(value, type) and hasattr(value, "_fields"):
            digest.update(repr((value, value._fields)).encode())
    function.__qualname__ += f"_{digest.hexdigest()[:12]}"


class _CompilationTask(event.Listener):  # type: ignore[misc]
    """Shows compilation as a task. Numba compiles under one lock, so the events nest."""

    def __init__(self) -> None:
        self.depth = 0
        self.task = ExitStack()

    def on_start(self, _: object) -> None:
        if self.depth == 0:
            self.task.enter_context(progress.task("Compiling (once)"))
        self.depth += 1

    def on_end(self, _: object) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.task.close()


event.register("numba:compile", _CompilationTask())
