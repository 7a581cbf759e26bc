"""Puts into a change what it takes from a file, so that applying it needs none, on this machine or another."""

from pathlib import Path

from instances import presets
from instances.errors import InputError, quote
from instances.importers.prices import Offer, read_prices
from instances.policy import Policy
from instances.policy_files import load_policy
from instances.scenarios.changes import Add, Change, Listed, PolicyChange, Price
from instances.scenarios.selecting import nearest
from instances.validation import validated


def with_sources(change: Change, folder: Path | None) -> Change:
    """With no `folder`, a change that names a file is refused. One that has been filled in needs none."""
    if change.add and change.add.catalogue and not change.add.is_read:
        return Change(add=_bought(change.add, _file(change.add.catalogue, folder)))
    if change.price and change.price.catalogue and not change.price.listed:
        return Change(price=_listed(change.price, _file(change.price.catalogue, folder)))
    if change.policy and change.policy.use:
        return Change(policy=_laid_over(change.policy, _policy(change.policy.use, folder)))
    return change


def _file(name: str, folder: Path | None) -> Path:
    if folder is None:
        raise InputError(f"names the file {quote(name)}, but no files are read here; spell out what it holds")
    return folder / name


def _offers(path: Path, region: str | None) -> list[Offer]:
    offers = read_prices(path, region)
    if len(regions := {offer.region for offer in offers}) > 1:
        raise InputError(f"needs a `region`, since the catalogue has several{nearest('', regions)}")
    return offers


def _bought(change: Add, path: Path) -> Add:
    given = change.model_dump(mode="json")
    machine = given.pop("like", None) or change.machine
    if not machine or (change.like and change.machine):
        raise InputError("needs the catalogue's `machine`, and then no `like`")
    offers = {offer.name: offer for offer in _offers(path, change.region)}
    name = f"{machine}-spot" if change.spot and not machine.endswith("-spot") else machine
    if name not in offers:
        raise InputError(f"the catalogue has no {quote(name)}{nearest(name, offers)}")
    return validated(Add, {"price": 0} | offers[name].node() | given | {"machine": name})


def _listed(change: Price, path: Path) -> Price:
    offers = _offers(path, change.where.get("region"))
    prices = {(offer.machine, offer.terms): offer.price for offer in offers}
    listed = [
        {"machine": machine, "price": prices.get((machine, "on-demand")), "spot_price": prices.get((machine, "spot"))}
        | {field: getattr(offer, field) for field in ("gpu_type", "gpus", "cpu", "memory")}
        for machine, offer in {offer.machine: offer for offer in offers}.items()
    ]
    return change.model_copy(update={"listed": tuple(validated(Listed, each) for each in listed)})


def _policy(name: str, folder: Path | None) -> Policy:
    is_file = folder is not None and ((folder / name).is_file() or not name.replace("-", "").isalnum())
    return load_policy(_file(name, folder)) if is_file else presets.load(name)


def _laid_over(change: PolicyChange, policy: Policy) -> PolicyChange:
    under, given = policy.to_document(), change.model_dump(mode="json", exclude={"use"})
    merged = {key: under[key] | given[key] for key in ("weights", "limits") if key in under and key in given}
    return validated(PolicyChange, under | given | merged)
