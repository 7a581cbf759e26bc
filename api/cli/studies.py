"""`berth whatif sweep`, `size` and `worth`: the questions that take many solves."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from api.cli import files
from api.cli.batches import RayAddress, Resume, Workers, running
from api.cli.epochs import Data, Database, Sources
from api.cli.options import AsJson, PolicyFile, Seed, Solver, non_negative
from api.cli.replay_options import MAX_SEEDS, seconds_of
from api.cli.reporting import CsvFile, Outputs, ReportFile, ResultFile
from api.cli.whatif import Base
from instances.errors import InputError, quote, suggestion

if TYPE_CHECKING:
    from instances.importers.prices import Offer
    from instances.instance import Instance

NOT_MET = 1
TERMS = ("on-demand", "spot", "1y", "3y")


def _many(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{help} Repeatable.")


Vary = Annotated[list[str], _many("--vary", "CHANGE", "A change with choices in braces: {a,b} or {FIRST..LAST..STEP}.")]
AsReplay = Annotated[bool, typer.Option("--replay", help="Replay at each point, as `berth simulate` does.")]
Schedulers = Annotated[list[str] | None, _many("--scheduler", "NAME", "With --replay. Default: berth.")]
Seeds = Annotated[int | None, typer.Option(min=1, max=MAX_SEEDS, metavar="N", help="With --replay: how many seeds.")]
Epoch = Annotated[str | None, typer.Option(metavar="TIME", help="With --replay: between decisions. Default: 60s.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="With --replay: stop here.")]
EachWork = Annotated[
    float | None, typer.Option(metavar="UNITS", callback=non_negative, help="For each solve; a unit is about a second.")
]
_PRICES = typer.Option("--prices", metavar="FILE.csv", help="A price catalogue.")
Region = Annotated[str | None, typer.Option(metavar="NAME", help="Needed if the catalogue has several.")]
Terms = Annotated[list[str] | None, _many("--terms", "TERMS", "on-demand (the default), spot, 1y or 3y.")]
Machines = Annotated[list[str] | None, _many("--machine", "PATTERN", "Only these machines, such as 'a2-*'.")]
Targets = Annotated[
    list[str] | None, _many("--target", "TARGET", "nothing-waits (the default), deadlines, or 'OBJECTIVE<=NUMBER'.")
]
Most = Annotated[int | None, typer.Option(min=0, max=100_000, metavar="N", help="Of any one offer.")]
Labels = Annotated[list[str] | None, _many("--label", "KEY=VALUE", "For the new nodes.")]
Tries = Annotated[int, typer.Option(min=1, metavar="N", help="Settle for the best after about this many solves.")]
Save = Annotated[str | None, typer.Option(metavar="FILE", help="Write the instance with the mix added.")]

app = typer.Typer(add_completion=False, rich_markup_mode=None)


class WithStudies(TyperCommand):
    """A command that takes files of its own, and hands over to a study if its first word names one."""

    def make_context(self, info_name: str | None, args: list[str], parent: Any = None, **extra: Any) -> Any:
        if args and (study := typer.main.get_group(app).commands.get(args[0])):
            return study.make_context(f"{info_name} {args[0]}", args[1:], parent, **extra)
        return super().make_context(info_name, args, parent, **extra)


@app.command()
def sweep(
    base: Base,
    vary: Vary,
    replay: AsReplay = False,
    scheduler: Schedulers = None,
    seeds: Seeds = None,
    epoch: Epoch = None,
    until: Until = None,
    policy: PolicyFile = None,
    data: Data = None,
    database: Database = None,
    solver: Solver = "auto",
    work_limit: EachWork = None,
    seed: Seed = 0,
    workers: Workers = None,
    ray: RayAddress = None,
    resume: Resume = None,
    output: ResultFile = None,
    csv: CsvFile = None,
    report: ReportFile = None,
    as_json: AsJson = False,
) -> None:
    """Solve or replay every combination of some changes.

    \b
    Example:
      berth whatif sweep epoch.yaml --vary 'add {0,4,8} big' --vary 'demand x{1..2..0.5}'
      berth whatif sweep month.yaml --vary 'add {0..16..4} big' --replay --seeds 5 --resume runs
    """
    if not replay:
        _refuse_without("--replay", {"scheduler": scheduler, "seeds": seeds, "epoch": epoch, "until": until})
    times = {name: seconds_of(text, f"--{name}") for name, text in (("epoch", epoch), ("until", until)) if text}
    outputs = Outputs.checked(output, csv, report, as_json, reads=[base, policy])
    instance = _instance(base, policy, Sources(data, database), replayed=replay)

    from optimizer.report.studies import sweep as shown
    from optimizer.whatif import sweeping

    with running(workers, ray, resume) as runner:
        settings: dict[str, Any] = {"folder": ".", "solver": solver, "work_limit": work_limit, "runner": runner}
        result: sweeping.Sweep | sweeping.ReplaySweep
        if replay:
            settings |= {"schedulers": scheduler or ["berth"], "seeds": range(seed, seed + (seeds or 1)), **times}
            result = sweeping.sweep_replays(instance, *vary, **settings)
        else:
            result = sweeping.sweep(instance, *vary, seed=seed, **settings)
    title = f"A sweep of {files.name_of(base)}"
    outputs.deliver(result, title=title, blocks=lambda: shown.blocks(result), sheet=lambda: shown.sheet(result))


@app.command()
def size(
    base: Base,
    prices: Annotated[str, _PRICES],
    target: Targets = None,
    region: Region = None,
    terms: Terms = None,
    machine: Machines = None,
    most: Most = None,
    label: Labels = None,
    policy: PolicyFile = None,
    data: Data = None,
    database: Database = None,
    tries: Tries = 40,
    work_limit: EachWork = None,
    seed: Seed = 0,
    workers: Workers = None,
    ray: RayAddress = None,
    resume: Resume = None,
    save: Save = None,
    output: ResultFile = None,
    csv: CsvFile = None,
    report: ReportFile = None,
    as_json: AsJson = False,
) -> None:
    """Find the cheapest machines to add so that an epoch meets a target.

    Exits with 1 if no mix is found that does.

    \b
    Example:
      berth whatif size epoch.yaml --prices gpus.csv --region us-central1 --target deadlines
    """
    saved = None if save is None else files.writable(save, base, prices, policy)
    outputs = Outputs.checked(output, csv, report, as_json, reads=[base, prices, policy])
    if saved is not None and saved in (outputs.output, outputs.csv, outputs.report, files.STDOUT):
        raise InputError("--save needs a file of its own")
    offers, labels = _offers(prices, region, terms, machine), _labels(label or ())
    instance = _instance(base, policy, Sources(data, database))

    from optimizer.report.studies import sizing as shown
    from optimizer.whatif import sizing

    with running(workers, ray, resume) as runner:
        settings: dict[str, Any] = {"most": most, "labels": labels, "tries": tries, "seed": seed, "runner": runner}
        result = sizing.size(instance, offers, target or "nothing-waits", work_limit=work_limit, **settings)
    if saved is not None and (sized := result.to_instance()):
        files.write_instance(sized, saved)
    title = f"What to add to {files.name_of(base)}"
    outputs.deliver(result, title=title, blocks=lambda: shown.blocks(result), sheet=lambda: shown.sheet(result))
    if result.plan is None:
        raise typer.Exit(NOT_MET)


@app.command()
def worth(
    base: Base,
    prices: Annotated[str | None, _PRICES] = None,
    region: Region = None,
    terms: Terms = None,
    machine: Machines = None,
    policy: PolicyFile = None,
    data: Data = None,
    database: Database = None,
    work_limit: EachWork = None,
    seed: Seed = 0,
    workers: Workers = None,
    ray: RayAddress = None,
    resume: Resume = None,
    output: ResultFile = None,
    csv: CsvFile = None,
    report: ReportFile = None,
    as_json: AsJson = False,
) -> None:
    """Say what one more GPU of each type is worth to an epoch, beside its price.

    \b
    Example:
      berth whatif worth epoch.yaml
      berth whatif worth latest --prices gpus.csv --region us-central1
    """
    if prices is None:
        _refuse_without("--prices", {"region": region, "terms": terms, "machine": machine})
    outputs = Outputs.checked(output, csv, report, as_json, reads=[base, prices, policy])
    offers = [] if prices is None else _offers(prices, region, terms, machine)
    instance = _instance(base, policy, Sources(data, database))

    from optimizer.report.studies import worth as shown
    from optimizer.whatif.worth import gpu_worth

    with running(workers, ray, resume) as runner:
        result = gpu_worth(instance, offers, work_limit=work_limit, seed=seed, runner=runner)
    title = f"One more GPU for {files.name_of(base)}"
    outputs.deliver(result, title=title, blocks=lambda: shown.blocks(result), sheet=lambda: shown.sheet(result))


def _instance(base: str, policy: str | None, sources: Sources, *, replayed: bool = False) -> "Instance":
    files.require_one_stdin(base, policy)
    return files.parse_instance(sources.read(base), base, policy, replayed=replayed)


def _refuse_without(needed: str, flags: Mapping[str, object]) -> None:
    if given := next((flag for flag, value in flags.items() if value is not None), None):
        raise InputError(f"--{given} needs {needed}")


def _offers(path: str, region: str | None, terms: list[str] | None, machines: list[str] | None) -> list["Offer"]:
    from instances.importers.prices import read_prices
    from optimizer.report.words import some

    wanted = [each.strip() for listed in terms or TERMS[:1] for each in listed.split(",")]
    if unknown := [each for each in wanted if each not in TERMS]:
        raise InputError(f"--terms: {quote(unknown[0])} is none of {', '.join(TERMS)}")
    offers = read_prices(path, region)
    if len(regions := sorted({offer.region for offer in offers})) > 1:
        raise InputError(f"has several regions: choose one with --region, from {some(regions, 8)}", path)
    if absent := [each for each in wanted if all(offer.terms != each for offer in offers)]:
        raise InputError(f"has no {absent[0]} price in {regions[0]}", path)
    offers = [offer for offer in offers if offer.terms in wanted]
    names = {offer.machine for offer in offers}
    for pattern in machines or ():
        if not any(fnmatchcase(name, pattern) for name in names):
            raise InputError(f"has no machine like {quote(pattern)}{suggestion(pattern, names)}", path)
    return [offer for offer in offers if any(fnmatchcase(offer.machine, each) for each in machines or ["*"])]


def _labels(pairs: Sequence[str]) -> dict[str, str]:
    parts = [pair.partition("=") for pair in pairs]
    if wrong := [key + sign + value for key, sign, value in parts if not (key and sign)]:
        raise InputError(f"--label: must be KEY=VALUE, not {quote(wrong[0])}")
    return {key: value for key, _, value in parts}
