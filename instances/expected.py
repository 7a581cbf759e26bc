"""The jobs that are likely to come."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from instances.fields import Amount, GpusAsked, Model, Name, NonNegative

MAX_EXPECTED = 1000


class Expected(Model):
    """One shape of replica. Only the ratios between the `count`s matter, and they need not be whole."""

    cpu: Amount = 0
    memory: Amount = 0
    gpus: GpusAsked = 0
    gpu_types: tuple[Name, ...] = ()
    count: NonNegative = 1.0

    @model_validator(mode="after")
    def _types_need_gpus(self) -> Self:
        if self.gpu_types and not self.gpus:
            raise ValueError("names gpu_types but asks for no GPUs")
        return self


ExpectedMix = Annotated[tuple[Expected, ...], Field(max_length=MAX_EXPECTED)]
