"""Named tuples and dataclasses of arrays, handed to kernels as one pointer.

numba passes a tuple by copying every word of every array's header, and counts references as it goes. For a search
that makes millions of small calls a second, that is most of the time. Here a structure is a block of 64-bit words
instead: a number takes one, as does a nested structure, and an array takes three (address, rows, columns).

In a kernel, numbers can be assigned to, and arrays support `len` and indexing. Negative indices do not wrap, and
indices are checked only under NUMBA_BOUNDSCHECK=1.
"""

import hashlib
import operator
from functools import cache
from typing import Any, TypeVar, cast, get_args

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.extending import NativeValue, infer_getattr, models, register_model, unbox

Structure = TypeVar("Structure")
_WORD = ir.IntType(64)


class SpanType(types.Type):
    def __init__(self, dtype: Any, ndim: int) -> None:
        self.dtype, self.ndim = dtype, ndim
        super().__init__(f"Span({dtype}, {ndim})")


class ReferenceType(types.Type):
    def __init__(self, name: str, fields: dict[str, tuple[Any, int]]) -> None:
        self.fields = fields  # each one's type, and its first word
        super().__init__(f"{name}_{hashlib.sha256(repr(fields).encode()).hexdigest()[:12]}")


class Reference:
    """Stands in for a structure in Python too, where its arrays are NumPy's and its numbers are the kernels'."""

    def __init__(self, structure: Any) -> None:
        words: list[int] = []
        fields, numbers = [], {}
        # Types go by the annotations, never by the values, so that no input makes a kernel compile again.
        for name, declared in type(structure).__annotations__.items():
            value, at = getattr(structure, name), len(words)
            if isinstance(value, np.ndarray):
                value = self.__dict__[name] = as_declared(value, declared)
                fields.append((name, _span_type(value.dtype, value.ndim), at))
                words += value.__array_interface__["data"][0], len(value), value.shape[-1]
            elif declared in (int, float):
                fields.append((name, types.float64 if declared is float else types.int64, at))
                numbers[name] = np.dtype(declared), at
                words.append(int(np.float64(value).view(np.int64) if declared is float else value))
            else:
                value = self.__dict__[name] = by_reference(value)
                fields.append((name, value._numba_type_, at))
                words.append(value._address)
        block = np.array(words, np.int64)
        numba_type = _reference_type(type(structure).__name__, tuple(fields))
        self.__dict__.update(_block=block, _address=block.ctypes.data, _numbers=numbers, _numba_type_=numba_type)

    def __getattr__(self, name: str) -> Any:
        if name not in self._numbers:
            raise AttributeError(name)
        dtype, at = self._numbers[name]
        return self._block.view(dtype)[at].item()

    def __setattr__(self, name: str, value: float) -> None:
        dtype, at = self._numbers[name]
        self._block.view(dtype)[at] = value


def by_reference(structure: Structure) -> Structure:
    return cast(Structure, structure if isinstance(structure, Reference) else Reference(structure))


def as_declared(array: np.ndarray, annotation: Any) -> np.ndarray:
    """Contiguous, and of the type in an annotation such as `NDArray[np.int32]`."""
    return np.ascontiguousarray(array, _element_type(annotation))


@cache
def _element_type(annotation: Any) -> type:
    inner = get_args(annotation)[-1]
    return inner if isinstance(inner, type) and issubclass(inner, np.generic) else _element_type(inner)


@cache
def _span_type(dtype: np.dtype, ndim: int) -> SpanType:
    return SpanType(numba.from_dtype(dtype), ndim)


@cache
def _reference_type(name: str, fields: tuple[tuple[str, Any, int], ...]) -> ReferenceType:
    return ReferenceType(name, {field: (kind, at) for field, kind, at in fields})


@register_model(SpanType)
@register_model(ReferenceType)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _WORD.as_pointer())


@unbox(ReferenceType)
def _unbox(numba_type: Any, handle: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(handle, "_address")
    pointer = c.builder.bitcast(c.pyapi.long_as_voidptr(address), _WORD.as_pointer())
    c.pyapi.decref(address)
    return NativeValue(pointer)


@infer_getattr
class _Fields(AttributeTemplate):
    key = ReferenceType

    def generic_resolve(self, reference: ReferenceType, name: str) -> Any:
        return reference.fields[name][0] if name in reference.fields else None


def _word(builder: Any, block: Any, at: int, holding: Any = _WORD) -> Any:
    return builder.bitcast(builder.gep(block, [_WORD(at)], inbounds=True), holding.as_pointer())


def _constant(builder: Any, block: Any, at: int, holding: Any = _WORD) -> Any:
    """Loads a word that never changes, which lets LLVM keep it in a register across stores."""
    value = builder.load(_word(builder, block, at, holding))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@lower_getattr_generic(ReferenceType)
def _get_field(context: Any, builder: Any, reference: ReferenceType, block: Any, name: str) -> Any:
    kind, at = reference.fields[name]
    if isinstance(kind, SpanType):
        return _word(builder, block, at)
    if isinstance(kind, ReferenceType):
        return _constant(builder, block, at, _WORD.as_pointer())
    return builder.load(_word(builder, block, at, context.get_value_type(kind)))


@lower_setattr_generic(ReferenceType)
def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    kind, at = signature.args[0].fields[name]
    value = context.cast(builder, arguments[1], signature.args[1], kind)
    builder.store(value, _word(builder, arguments[0], at, value.type))


def _element(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (span, index_type), (block, index) = signature.args[:2], arguments[:2]
    indices = (
        zip(cgutils.unpack_tuple(builder, index), index_type, strict=True) if span.ndim > 1 else [(index, index_type)]
    )
    offset = _WORD(0)
    for axis, (value, kind) in enumerate(indices):
        value, length = context.cast(builder, value, kind, types.int64), _constant(builder, block, 1 + axis)
        if numba.config.BOUNDSCHECK:
            cgutils.do_boundscheck(context, builder, value, length, axis)
        offset = builder.add(builder.mul(offset, length), value)
    data = _constant(builder, block, 0, context.get_data_type(span.dtype).as_pointer())
    return builder.gep(data, [offset], inbounds=True)


@infer_global(operator.getitem)
class _GetItem(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        return arguments[0].dtype(*arguments) if isinstance(arguments[0], SpanType) else None


@infer_global(operator.setitem)
class _SetItem(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        span, index, _ = arguments
        return types.none(span, index, span.dtype) if isinstance(span, SpanType) else None


@infer_global(len)
class _Length(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        return types.int64(*arguments) if isinstance(arguments[0], SpanType) else None


@lower_builtin(operator.getitem, SpanType, types.Any)
def _get_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return context.unpack_value(builder, signature.return_type, _element(context, builder, signature, arguments))


@lower_builtin(operator.setitem, SpanType, types.Any, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    context.pack_value(builder, signature.args[2], arguments[2], _element(context, builder, signature, arguments))
    return context.get_dummy_value()


@lower_builtin(len, SpanType)
def _length(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _constant(builder, arguments[0], 1)
