"""Large arrays that go back to the system when they are dropped, which malloc's often do not."""

import contextlib
import mmap
import sys

import numpy as np

from asound_stream.index.jit import Array

LARGE = 1 << 20


def zeros(size: int, dtype: np.dtype | type, *, sparse: bool = False) -> Array:
    """The part that is never written takes no memory. If that is nearly all of it, say `sparse`."""
    length = int(size) * np.dtype(dtype).itemsize
    if length < LARGE:
        return np.zeros(size, dtype)
    pages = mmap.mmap(-1, length, access=mmap.ACCESS_COPY)
    if sys.platform == "linux" and not sparse:
        with contextlib.suppress(OSError):  # a kernel without huge pages
            pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages, dtype)


def release(array: Array, count: int) -> None:
    """Give back the memory of the first `count` elements of `zeros`, which must not be read again."""
    if sys.platform == "linux" and isinstance(array.base, memoryview):
        array.base.obj.madvise(mmap.MADV_DONTNEED, 0, count * array.itemsize // LARGE * LARGE)


def copied(array: Array, size: int) -> Array:
    """A copy, padded with zeros to `size`."""
    copy = zeros(size, array.dtype)
    copy.view(np.uint8)[: array.nbytes] = array.view(np.uint8)  # NumPy would copy records field by field
    return copy


def grown(array: Array, size: int) -> Array:
    """`array` if it holds `size` elements, or else a longer copy."""
    return array if size <= len(array) else copied(array, size + size // 2)
