"""Pickled messages on a socket, each after its length. One end blocks, and the other is on the event loop."""

import asyncio
import pickle
import socket
import struct
from types import SimpleNamespace
from typing import Any

_LENGTH = struct.Struct("!Q")


def framed(message: object) -> list[bytes]:
    """In pieces, because the pickler hands large `bytes` on without copying them."""
    pieces: list[bytes] = []
    pickle.dump(message, SimpleNamespace(write=pieces.append), pickle.HIGHEST_PROTOCOL)
    return [_LENGTH.pack(sum(map(len, pieces))) + pieces[0], *pieces[1:]]


def write(end: socket.socket, pieces: list[bytes]) -> None:
    for piece in pieces:
        end.sendall(piece)


def read(end: socket.socket) -> bytearray:
    """Still pickled."""

    def exactly(size: int) -> bytearray:
        rest = memoryview(data := bytearray(size))
        while rest:
            rest = _after(rest, end.recv_into(rest))
        return data

    return exactly(*_LENGTH.unpack(exactly(_LENGTH.size)))


async def send(end: socket.socket, pieces: list[bytes]) -> None:
    for piece in pieces:
        await asyncio.get_running_loop().sock_sendall(end, piece)


async def receive(end: socket.socket) -> Any:
    async def exactly(size: int) -> bytearray:
        rest = memoryview(data := bytearray(size))
        while rest := _after(rest, await asyncio.get_running_loop().sock_recv_into(end, rest)):
            await asyncio.sleep(0)  # or a quick sender would keep the loop to itself
        return data

    return pickle.loads(await exactly(*_LENGTH.unpack(await exactly(_LENGTH.size))))


def _after(rest: memoryview, received: int) -> memoryview:
    if not received:
        raise EOFError
    return rest[received:]
