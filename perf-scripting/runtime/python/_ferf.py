"""The link between a running script and ferf."""

from __future__ import annotations

import _thread
import os
import struct
from typing import BinaryIO

LENGTH = struct.Struct("I")

# The context of the sample that is being handled.
context: bytes | None = None

_socket: BinaryIO
_lock = _thread.allocate_lock()


def connect(descriptor: int) -> None:
    global _socket
    os.set_inheritable(descriptor, False)
    _socket = os.fdopen(descriptor, "rb")


def ask(*question: bytes | str | int) -> list[bytes]:
    """Gives the words of ferf's answer, which are none if it does not know."""
    words = (word if isinstance(word, bytes) else encode(str(word)) for word in question)
    message = _sized(b"".join(map(_sized, words)))
    with _lock:
        while message:
            message = message[os.write(_socket.fileno(), message) :]
        answer = _socket.read(LENGTH.unpack(_socket.read(LENGTH.size))[0])
    found = []
    while answer:
        end = LENGTH.size + LENGTH.unpack_from(answer)[0]
        found.append(answer[LENGTH.size : end])
        answer = answer[end:]
    return found


def ask_text(*question: bytes | str | int) -> str | None:
    return next(map(decode, ask(*question)), None)


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def decode(word: bytes) -> str:
    return word.decode("utf-8", "surrogateescape")


def _sized(word: bytes) -> bytes:
    return LENGTH.pack(len(word)) + word
