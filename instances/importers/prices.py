"""Price catalogues: Google Cloud's GPU machines as one flat table, and SkyPilot's `vms.csv`."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from instances.decoding import read_file
from instances.errors import InputError, from_source, printable, quote, suggestion
from instances.importers.measures import is_bare, truth
from instances.importers.tables import Row, filled, headings, number, or_none, read_table, table_text, text_or_nothing
from instances.limits import MAX_AMOUNT
from instances.quantities import money

Terms = Literal["on-demand", "spot", "1y", "3y"]
Cells = Mapping[str, Any]

HOURS_A_MONTH = 730
SPOT_INTERRUPTIONS_PER_HOUR = 0.05  # no catalogue states a rate
_REGIONS_SHOWN = 8

# SkyPilot prices Google's accelerators apart from their hosts, and doesn't say which host comes with which.
_HOSTS_OF_ACCELERATORS = re.compile(r"(?:[ag]\d|ct\d|tpu)\w*-.*")
_GPU_OF_FAMILY = {
    "a2-highgpu": "A100",
    "a2-megagpu": "A100",
    "a2-ultragpu": "A100-80GB",
    "a3-highgpu": "H100",
    "a3-megagpu": "H100-MEGA",
    "g2-standard": "L4",
}
_L4S_BY_SIZE = {"24": 2, "48": 4, "96": 8}


@dataclass(frozen=True)
class Offer:
    """A machine on some terms. `price` is for an hour; under a commitment it is owed even when idle."""

    name: str
    machine: str
    region: str
    terms: Terms
    price: float
    cpu: float
    memory: int
    gpus: int
    gpu_type: str | None

    @property
    def committed(self) -> bool:
        return self.terms in ("1y", "3y")

    def node(self, count: int | None = None, **fields: Any) -> dict[str, Any]:
        """An entry for an instance's `nodes`, with `fields` in place of its own."""
        entry: dict[str, Any] = {"name": self.name, "cpu": self.cpu, "memory": self.memory}
        if count is not None:
            entry["count"] = count
        if self.gpus:
            entry |= {"gpus": self.gpus, "gpu_type": self.gpu_type}
        entry |= {"fixed_price": self.price} if self.committed else {"price": self.price, "state": "launchable"}
        if self.terms == "spot":
            entry |= {"spot": True, "interruptions_per_hour": SPOT_INTERRUPTIONS_PER_HOUR}
        return entry | fields


def read_prices(path: str | Path, region: str | None = None) -> list[Offer]:
    """What can be had in `region`, or in all of them. With several, each offer's name ends in its region."""
    with from_source(path):
        text = table_text(read_file(path))
        header = headings(text, [*_GCP, *_SKYPILOT])
        if not {*header} & {*_GCP, *_SKYPILOT}:
            raise InputError(
                "is not a price catalogue: no header has machine_type and usd_hour, or InstanceType and Price"
            )
        is_skypilot = len({*header} & {*_SKYPILOT}) > len({*header} & {*_GCP})
        offers = _cheapest(_skypilot_offers(text) if is_skypilot else _gcp_offers(text))
        if not offers:
            raise InputError("offers no machine")
        if region is not None:
            return _in_region(offers, region)
    if len({offer.region for offer in offers}) == 1:
        return offers
    return [replace(offer, name=f"{offer.name}-{offer.region}") for offer in offers]


def _in_region(offers: list[Offer], region: str) -> list[Offer]:
    if found := [offer for offer in offers if offer.region.casefold() == region.casefold()]:
        return found
    regions = sorted({offer.region for offer in offers})
    shown = printable(", ".join(regions[:_REGIONS_SHOWN])) + (", ..." if len(regions) > _REGIONS_SHOWN else "")
    raise InputError(f"offers nothing in the region {quote(region)}, only in {shown}{suggestion(region, regions)}")


def _cheapest(offers: Iterable[Offer]) -> list[Offer]:
    """A catalogue may have a row for each zone."""
    best: dict[tuple[str, str], Offer] = {}
    for offer in offers:
        if offer.price < best.setdefault((offer.name, offer.region), offer).price:
            best[offer.name, offer.region] = offer
    return list(best.values())


def _offers(
    machine: str, region: str, cpu: float, gib: float, gpus: float, gpu_type: str, prices: Mapping[Terms, float | None]
) -> Iterator[Offer]:
    """A price of 0 stands for none. A node has whole GPUs, so a slice of one is no offer."""
    for terms, price in prices.items():
        if price and not gpus % 1:
            name = machine if terms == "on-demand" else f"{machine}-{terms}"
            kind = gpu_type if gpus and gpu_type else None
            yield Offer(name, machine, region, terms, price, cpu, round(gib * 2**30), int(gpus), kind)


def _money(cell: str) -> float:
    price, currency = money(cell)
    if not 0 <= price < math.inf or currency not in ("", "USD"):
        raise ValueError(f"must be a price in dollars, 0 or more, not {quote(cell)}")
    return price


def _gib(cell: str) -> float:
    """The catalogues say GB, and mean GiB."""
    if (gib := number(re.sub(r"(?i)\s*g(?:b|ib?)?$", "", cell))) * 2**30 > MAX_AMOUNT:
        raise ValueError(f"{quote(cell)} is too large: the most is 2^63 - 1 bytes")
    return gib


def _is_listed(cell: str) -> bool:
    if not is_bare(cell):
        return truth(cell)
    if (flag := number(cell)) not in (0, 1):
        raise ValueError(f"must be 1 or 0, not {quote(cell)}")
    return bool(flag)


_GCP: Mapping[str, Callable[[str], Any]] = {
    "machine_type": filled,
    "gpu": text_or_nothing,
    "gpus": number,
    "vcpus": number,
    "ram_gb": _gib,
    "region": filled,
    "usd_hour": or_none(_money),
    "usd_hour_spot": or_none(_money),
    "usd_month_1y": or_none(_money),
    "usd_month_3y": or_none(_money),
    "listed_in_region": _is_listed,
}
_SKYPILOT: Mapping[str, Callable[[str], Any]] = {
    "instancetype": text_or_nothing,
    "acceleratorname": text_or_nothing,
    "acceleratorcount": or_none(number),
    "vcpus": or_none(number),
    "memorygib": or_none(_gib),
    "region": filled,
    "availabilityzone": str,
    "price": or_none(_money),
    "spotprice": or_none(_money),
}


def _gcp_offers(text: str) -> Iterator[Offer]:
    says_where = "listed_in_region" in headings(text, _GCP)
    columns = _GCP if says_where else {**_GCP, "listed_in_region": lambda cell: True}
    optional = ["usd_hour_spot", "usd_month_1y", "usd_month_3y", "listed_in_region"]
    for row in read_table(text, columns, optional, partial(_require_one_size, {})):
        cells = row.cells
        prices: dict[Terms, float | None] = {
            "on-demand": cells["usd_hour"],
            "spot": cells["usd_hour_spot"],
            "1y": (cells["usd_month_1y"] or 0) / HOURS_A_MONTH,
            "3y": (cells["usd_month_3y"] or 0) / HOURS_A_MONTH,
        }
        if cells["listed_in_region"]:
            size = cells["vcpus"], cells["ram_gb"], cells["gpus"], cells["gpu"].upper()
            yield from _offers(cells["machine_type"], cells["region"], *size, prices)


def _require_one_size(firsts: dict[tuple[str, str], Row], row: Row) -> None:
    """Or else the cheapest of the unlike machines would stand for them all."""
    first = firsts.setdefault((row.cells["machine_type"], row.cells["region"]), row)
    for column in ("gpu", "gpus", "vcpus", "ram_gb"):
        if str(row.cells[column]).upper() != str(first.cells[column]).upper():
            raise ValueError(f"{column}: differs from line {first.line}, which has this machine_type too; rename one")


def _skypilot_offers(text: str) -> Iterator[Offer]:
    rows = [row.cells for row in read_table(text, _SKYPILOT, ["availabilityzone", "spotprice"])]
    apart = {_where_and_what(cells): cells for cells in rows if not cells["instancetype"]}
    for row in rows:
        needs_gpus = apart and not row["acceleratorname"] and _HOSTS_OF_ACCELERATORS.fullmatch(row["instancetype"])
        cells = _with_its_gpus(row, apart) if needs_gpus else row
        if cells and cells["instancetype"] and cells["vcpus"] and cells["memorygib"]:
            size = cells["vcpus"], cells["memorygib"], cells["acceleratorcount"] or 0, cells["acceleratorname"]
            prices: dict[Terms, float | None] = {"on-demand": cells["price"], "spot": cells["spotprice"]}
            yield from _offers(cells["instancetype"], cells["region"], *size, prices)


def _where_and_what(cells: Cells) -> tuple[Any, ...]:
    return cells["region"], cells["availabilityzone"], cells["acceleratorname"], cells["acceleratorcount"]


def _with_its_gpus(host: Cells, accelerators: Mapping[tuple[Any, ...], Cells]) -> Cells | None:
    family, _, size = host["instancetype"].rpartition("-")
    count = int(size[:-1]) if re.fullmatch(r"[0-9]{1,2}g", size) else _L4S_BY_SIZE.get(size, 1)
    whole = {**host, "acceleratorname": _GPU_OF_FAMILY.get(family), "acceleratorcount": count}
    if (gpus := accelerators.get(_where_and_what(whole))) is None:
        return None
    return whole | {
        key: gpus[key] and host[key] is not None and host[key] + gpus[key] for key in ("price", "spotprice")
    }
