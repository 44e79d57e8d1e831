"""Numba, cached so that an edit to any kernel is never missed.

Numba's own cache notices edits to a function's file but not to the files of its callees. Ours lives in a folder named
by the contents of every file here that holds kernels.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic

from perception_core.resources import cache_dir

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCES = [file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py"))]
_VERSION = hashlib.sha256(b"".join(source for source in _SOURCES if b"arm.compiled" in source)).hexdigest()[:16]
# Reordering sums is harmless here, but NaN must stay NaN, so that bad input is seen.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz"}}
_UNCOUNTED: dict[str, Any] = {"_nrt": False}
_UNWRAPPED: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


@contextmanager
def _own_cache() -> Iterator[None]:
    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, str(cache_dir() / "numba" / _VERSION)
    try:
        yield
    finally:
        config.CACHE_DIR = usual


def kernel(function: Function) -> Function:
    """Compile at the first call. It runs without the GIL."""
    with _own_cache():
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def helper(function: Function) -> Function:
    """For a function that only kernels call, and that allocates nothing, so it need not count references."""
    return cast(Function, numba.njit(**_UNCOUNTED, **_UNWRAPPED, **_OPTIONS)(function))


def callback(function: Callable[..., None], *arguments: Any) -> Any:
    """Compile now, for `call_address`. Keep the result alive for as long as its `address` is in use."""
    # A function typed at a prompt has no file by which to cache it.
    on_disk = Path(function.__code__.co_filename).is_file()
    with _own_cache():
        return numba.cfunc(numba.void(*arguments), cache=on_disk, **_UNCOUNTED, **_OPTIONS)(function)


def _call_address(typing_context: Any, address: Any, arguments: Any) -> Any:
    """In a kernel: call a callback by its address with a tuple of arguments.

    Numba's own way to pass functions costs microseconds a call, and keeps the caller out of the cache.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        passed = [builder.extract_value(values[1], index) for index in range(len(arguments))]
        kind = ir.FunctionType(context.get_value_type(numba.void), [value.type for value in passed])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), passed)
        return context.get_dummy_value()

    return numba.void(numba.int64, arguments), generate


call_address: Any = intrinsic(_call_address)
