"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
import platformdirs
from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any  # one element of a structured array; kernels read its fields as attributes
Function = TypeVar("Function", bound=Callable[..., Any])

# Without this, a step is compiled again for each width of integer and each literal that it is given.
wide: Callable[[Any], int] = np.int64  # type: ignore[assignment]

OPTIONS = {"_nrt": False, "error_model": "numpy"}
STEP_OPTIONS = OPTIONS | {"forceinline": True}


@cache
def _cache_folder(*layers: str) -> Path:
    # Numba checks only a kernel's own file, so after an upgrade it would keep stale copies of callees.
    package = Path(__file__).parent.parent
    sources = sorted(source for layer in ("index", *layers) for source in package.glob(f"{layer}/*.py"))
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    return Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("asound-stream")) / digest[:16]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It cannot allocate, and so pays for no reference counts."""
    folder = (
        _cache_folder("groups") if ".groups." in function.__module__ else _cache_folder("scoring", "models")
    )
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        return numba.njit(cache=True, nogil=True, no_cfunc_wrapper=True, **OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = usual


def step(function: Function) -> Function:
    """Make a function callable from kernels. Called from Python, it runs as plain Python."""
    return numba.extending.register_jitable(**STEP_OPTIONS)(function)


def view(function: Function) -> Function:
    """A step that returns part of an array, which without reference counts must be inlined."""
    return numba.njit(inline="always")(function)
