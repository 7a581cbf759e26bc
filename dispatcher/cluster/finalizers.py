"""Add a finalizer to an object in its protobuf form.

A claim's spec is immutable down to the spaces in a driver's parameters, and any write in JSON loses those.
"""

from collections.abc import Iterator

from instances.importers.kubernetes.objects import Object

_MAGIC = b"k8s\0"
_OBJECT = 2  # field numbers: in the envelope
_METADATA = 1  # in the object
_UID, _VERSION, _FINALIZERS = 5, 6, 14  # in its metadata


def with_finalizer(envelope: bytes, finalizer: str, as_read: Object) -> bytes:
    """A field given twice is merged, so appending is enough. The write holds only for the version `as_read`."""
    texts = {_UID: as_read["uid"], _VERSION: as_read["resourceVersion"], _FINALIZERS: finalizer}
    more = _field(_METADATA, b"".join(_field(number, text.encode()) for number, text in texts.items()))
    fields = _fields(envelope.removeprefix(_MAGIC))
    return _MAGIC + b"".join(_field(number, data + more if number == _OBJECT else data) for number, data in fields)


def _field(number: int, data: bytes) -> bytes:
    head, length = [number << 3 | 2], len(data)
    while length >= 0x80:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*head, length]) + data


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """All of an envelope's fields have a one-byte tag and a length."""
    while message:
        start = next(index for index in range(1, len(message)) if message[index] < 0x80) + 1
        end = start + sum((byte & 0x7F) << 7 * place for place, byte in enumerate(message[1:start]))
        yield message[0] >> 3, message[start:end]
        message = message[end:]
