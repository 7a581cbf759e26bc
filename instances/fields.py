"""The base model and the field types that instances are made of.

Each type is checked in pydantic's compiled core, which calls Python only through a cache: a Python call for every
field of every job would take longer than the rest of reading.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any, Final, Literal, NoReturn

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, GetPydanticSchema
from pydantic_core import core_schema

from instances.errors import quote
from instances.limits import MAX_COUNT, MAX_GPUS, MAX_INTEGER, MAX_NUMBER
from instances.quantities import amount, seconds, seconds_until

CONTROL_FREE = r"^[^\x00-\x1f\x7f-\x9f]*$"
SINGLE, PER_KEY = "<single>", "<per key>"  # name the two forms of a field in pydantic's error paths

FOREVER: Final = "forever"
NEVER: Final = "never"


class Model(BaseModel):
    """Immutable, and an unknown field is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class _EmptyMap(dict[Any, Any]):
    """Hashable, so that pydantic shares it between objects and does not copy it for each."""

    def __hash__(self) -> int:  # type: ignore[override]
        return 0

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> core_schema.CoreSchema:
        """So that a JSON schema can show it as a default."""
        return core_schema.dict_schema()

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("an instance cannot be changed in place")

    __setitem__ = __ior__ = setdefault = update = _refuse


EMPTY: dict[Any, Any] = _EmptyMap()


def _number_or_text(expected: str) -> core_schema.CoreSchema:
    """Keeps out `true`, which pydantic would otherwise read as 1."""
    return core_schema.union_schema(
        [
            core_schema.int_schema(strict=True),
            core_schema.str_schema(strict=True),
            core_schema.float_schema(strict=True, allow_inf_nan=True),
        ],
        mode="left_to_right",
        custom_error_type="expected",
        custom_error_message=f"must be {expected}",
    )


def _parsed(form: str, parse: Callable[[Any], object], expected: str) -> GetPydanticSchema:
    """`form` names its spellings in a JSON Schema."""
    schema = core_schema.no_info_after_validator_function(
        lru_cache(maxsize=1 << 14)(parse),
        _number_or_text(expected),
        serialization=core_schema.simple_ser_schema("any"),
    )
    return GetPydanticSchema(lambda source, handler: dict(schema, metadata={"form": form}))


def _whole(least: int, most: int) -> GetPydanticSchema:
    steps = [_number_or_text("a whole number"), core_schema.int_schema(ge=least, le=most)]
    return GetPydanticSchema(lambda source, handler: core_schema.chain_schema(steps))


def _real(least: float, most: float = MAX_NUMBER) -> GetPydanticSchema:
    steps = [_number_or_text("a number"), core_schema.float_schema(ge=least, le=most, allow_inf_nan=False)]
    return GetPydanticSchema(lambda source, handler: core_schema.chain_schema(steps))


def _single_or_per_key(single: Any, each: Any) -> GetPydanticSchema:
    def build(source: Any, handler: Any) -> core_schema.CoreSchema:
        per_key = Annotated[dict[Name, each], Field(min_length=1)]
        return core_schema.union_schema(
            [(handler.generate_schema(per_key), PER_KEY), (handler.generate_schema(single), SINGLE)],
            mode="left_to_right",
            serialization=core_schema.simple_ser_schema("any"),
        )

    return GetPydanticSchema(build)


def numbered(name: str, count: int | None) -> list[str]:
    """The names that an entry stands for."""
    return [name] if count is None else [f"{name}-{index}" for index in range(count)]


def _duration(value: float | str) -> float:
    if (length := seconds(value)) < 0:
        raise ValueError(f"must be 0 or more, not {quote(value)}")
    return length


def _duration_or_forever(value: float | str) -> float | str:
    return value if value == FOREVER else _duration(value)


def _slowdown_or_never(value: float | str) -> float | str:
    if value == NEVER:
        return value
    with suppress(ValueError, OverflowError):
        if 1 <= float(value) <= MAX_NUMBER:
            return float(value)
    raise ValueError(f"must be {_SLOWDOWN}, not {quote(value)}")


def _never_falling(factors: tuple[float, ...]) -> tuple[float, ...]:
    if list(factors) != sorted(factors):
        raise ValueError("the factors must not fall as the spread grows")
    return factors


def _known_version(value: float | str) -> int:
    if value not in (1, "1"):
        raise ValueError(f"must be 1, the only version that this Berth reads, not {quote(value)}")
    return 1


def _gpus_asked(value: float | str) -> float:
    gpus = amount(value)
    if gpus > 1 and gpus % 1:
        raise ValueError(f"must be a whole number of devices or a share below 1, not {quote(value)}")
    if gpus > MAX_GPUS:
        raise ValueError(f"must be at most {MAX_GPUS:,}, not {quote(value)}")
    return gpus


_QUANTITY = "a number or a quantity such as 500m or 16Gi"
_SLOWDOWN = f"a factor of 1 or more, or {NEVER}"
_DURATION = "seconds or a duration such as 1h30m"

Name = Annotated[str, Field(strict=True, min_length=1, max_length=1000, pattern=CONTROL_FREE)]
Text = Annotated[str, Field(strict=True, max_length=1000)]
Labels = dict[Name, Text]

Amount = Annotated[float, _parsed("amount", amount, _QUANTITY)]
GpusAsked = Annotated[float, _parsed("gpus", _gpus_asked, "a number")]
Duration = Annotated[float, _parsed("duration", _duration, _DURATION)]
SignedDuration = Annotated[float, _parsed("signed duration", seconds_until, _DURATION)]
_DurationOrForever = Annotated[float | str, _parsed("runtime", _duration_or_forever, _DURATION)]
Runtime = Annotated[float | dict[str, float] | Literal["forever"], _single_or_per_key(_DurationOrForever, Duration)]

Integer = Annotated[int, _whole(-MAX_INTEGER, MAX_INTEGER)]
Count = Annotated[int, _whole(0, MAX_COUNT)]
PositiveCount = Annotated[int, _whole(1, MAX_COUNT)]
DeviceCount = Annotated[int, _whole(0, MAX_GPUS)]
Version = Annotated[int, _parsed("version", _known_version, "1")]

NonNegative = Annotated[float, _real(0)]
Positive = Annotated[float, _real(0.001)]
Factor = Annotated[float, _real(1)]
PairSlowdown = Annotated[float | Literal["never"], _parsed("slowdown", _slowdown_or_never, _SLOWDOWN)]
SpreadSlowdown = Annotated[tuple[Factor, ...], AfterValidator(_never_falling)]
