"""What was solved: lists of epochs and of fronts, newest first."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, HTTPException, Path, Query, Request
from pydantic import BaseModel, Field, field_validator

from api.http.queries import DIGEST, ID, Label, PageQuery
from api.http.routes.declaring import refusals
from instances.errors import quote
from instances.store.records import Epoch, FrontEntry, Run

router = APIRouter()

Id = Annotated[str, Path(pattern=ID)]
Entry = TypeVar("Entry", Epoch, FrontEntry, Run)


class ListQuery(PageQuery):
    since: datetime | None = Field(default=None, description="None older than this. UTC, unless it says otherwise.")
    label: Label | None = Field(default=None, description="Only those with this label.")

    @field_validator("since")
    @classmethod
    def _in_utc(cls, since: datetime) -> datetime:
        try:
            return since and (since.astimezone(UTC) if since.tzinfo else since.replace(tzinfo=UTC))
        except OverflowError:
            raise ValueError("must be in the years 1 to 9999") from None

    def with_one_more(self) -> dict[str, Any]:
        """For the store. The one more shows whether there is another page."""
        return self.model_dump(exclude_none=True) | {"limit": self.limit + 1}

    def page(self, found: Sequence[Entry]) -> tuple[list[Entry], str | None]:
        return list(found[: self.limit]), found[self.limit - 1].id if len(found) > self.limit else None


class HistoryQuery(ListQuery):
    instance: str | None = Field(default=None, pattern=DIGEST, description="Only those of this instance.")


class Page(BaseModel):
    next: str | None = Field(description="Give it as `before` for the next page. Null on the last.")


class EpochList(Page):
    epochs: list[Epoch]


class FrontList(Page):
    fronts: list[FrontEntry]


@router.get("/v1/epochs", summary="List the epochs that were solved", responses=refusals(422, 503))
async def list_epochs(request: Request, query: Annotated[HistoryQuery, Query()]) -> EpochList:
    found = await request.app.state.keeper.ask(lambda store: store.epochs.list(**query.with_one_more()))
    epochs, cursor = query.page(found)
    return EpochList(epochs=epochs, next=cursor)


@router.get("/v1/epochs/{id}", summary="One epoch's figures and digests", responses=refusals(404, 422, 503))
async def get_epoch(request: Request, id: Id) -> Epoch:
    epoch: Epoch | None = await request.app.state.keeper.ask(lambda store: store.epochs.get(id))
    if epoch is None:
        raise HTTPException(404, f"there is no epoch {quote(id)}: it was never stored, or is no longer kept")
    return epoch


@router.get("/v1/fronts", summary="List the fronts that were found", responses=refusals(422, 503))
async def list_fronts(request: Request, query: Annotated[HistoryQuery, Query()]) -> FrontList:
    found = await request.app.state.keeper.ask(lambda store: store.fronts.list(**query.with_one_more()))
    fronts, cursor = query.page(found)
    return FrontList(fronts=fronts, next=cursor)
