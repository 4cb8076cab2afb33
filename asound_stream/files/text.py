"""Turns a stream of bytes into blocks of whole lines."""

import codecs
import io
import os
import select
import time
from collections.abc import Callable, Iterator
from typing import BinaryIO

import numpy as np

from asound_stream.errors import BadInput
from asound_stream.events.limits import LONGEST_LINE

BLOCK = 1 << 20  # bytes
PAUSE = 0.002  # seconds of silence after which a pipe's lines are passed on
LONGEST_WAIT = 0.05  # seconds for which a pipe that never pauses may fill a block


def has_more(file: BinaryIO) -> bool:
    """Whether reading on would return at once."""
    return file.seekable() or (os.name == "posix" and bool(select.select([file], [], [], PAUSE)[0]))


def chunks(stream: io.BufferedIOBase, more_is_ready: Callable[[], bool]) -> Iterator[bytes]:
    while first := stream.read1(BLOCK):
        pieces, size = [first], len(first)
        deadline = time.monotonic() + LONGEST_WAIT
        while size < BLOCK and time.monotonic() < deadline and more_is_ready():
            if not (piece := stream.read1(BLOCK - size)):
                yield b"".join(pieces)
                return  # a terminal reports its end only once
            pieces.append(piece)
            size += len(piece)
        yield b"".join(pieces)


def line_blocks(name: str, source: Iterator[bytes], encoding: str) -> Iterator[str]:
    """Every line ends in "\\n". One that is too long is cut short, but is still too long.

    Bytes that don't decode are kept as surrogates, so that only their own line is rejected.
    """
    rest = ""
    skipping = False
    for text in _decode(name, source, encoding):
        if skipping:
            _, line_end, text = text.partition("\n")
            skipping = not line_end
        if end := text.rfind("\n") + 1:
            yield rest + text[:end]
            rest = ""
        rest += text[end:]
        if len(rest) > LONGEST_LINE:
            yield rest + "\n"
            rest, skipping = "", True
    if rest:
        yield rest + "\n"


def _decode(name: str, source: Iterator[bytes], encoding: str) -> Iterator[str]:
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("surrogateescape"), True)
    try:
        yield from map(decoder.decode, source)
        yield decoder.decode(b"", final=True)
    except UnicodeError:
        raise BadInput(f"{name}: {wrong_encoding(encoding)}") from None


def check_encoding(text: str, encoding: str) -> bytes:
    """The text in UTF-8, unless some of it did not decode."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise BadInput(wrong_encoding(encoding)) from None


def wrong_encoding(encoding: str) -> str:
    return f"the text is not {encoding.upper()}; name its encoding with --encoding, such as cp1252 or utf-16"


def count_lines(block: str) -> int:
    """Several times as fast as `str.count`, and lets other threads run."""
    return int(np.count_nonzero(byte_codes(block) == ord("\n")))


def byte_codes(block: str) -> np.ndarray:
    return np.frombuffer(block.encode(errors="surrogatepass"), np.uint8)


def raw_bytes(line: str) -> bytes:
    return line.removesuffix("\n").encode(errors="surrogateescape")
