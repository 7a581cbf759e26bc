import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from api.cli import files
from api.cli import scenario_options as change
from api.cli.batches import RayAddress, Resume, Workers, running
from api.cli.epochs import Data, Database, Sources
from api.cli.options import AsJson, LearnedFile, Seed, Solver, non_negative
from api.cli.reporting import CsvFile, Outputs, ReportFile, ResultFile
from api.cli.terminal import tell, warn
from instances.errors import InputError, counted, from_source, printable

if TYPE_CHECKING:
    from optimizer.whatif.comparing import Alternative
    from optimizer.whatif.results import Comparison

Base = Annotated[
    str, typer.Argument(metavar="BASE", help="An instance's file, the id of an epoch in the store, or `latest`.")
]
Others = Annotated[
    list[str] | None, typer.Argument(metavar="OTHER", help="Scenario files, and other instances or epochs.")
]
EachTime = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", callback=non_negative, help="Wall time for each solve. Results may then vary."),
]
EachWork = Annotated[
    float | None,
    typer.Option(metavar="UNITS", callback=non_negative, help="For each solve; a unit is about a second. Default: 2."),
]
JobsCsv = Annotated[str | None, typer.Option(metavar="FILE", help="Write the jobs that fare differently as CSV.")]
Save = Annotated[
    str | None, typer.Option(metavar="FOLDER", help="Write each scenario's instance and plan here, for `berth check`.")
]


def whatif(
    base: Base,
    others: Others = None,
    add: change.Add = None,
    remove: change.Remove = None,
    lose: change.Lose = None,
    price: change.Price = None,
    risk: change.Risk = None,
    demand: change.Demand = None,
    quota: change.Quota = None,
    policy: change.Policy = None,
    scenario: change.Scenarios = None,
    learned: LearnedFile = None,
    data: Data = None,
    database: Database = None,
    solver: Solver = "auto",
    time_limit: EachTime = None,
    work_limit: EachWork = None,
    seed: Seed = 0,
    workers: Workers = None,
    ray: RayAddress = None,
    resume: Resume = None,
    save: Save = None,
    output: ResultFile = None,
    csv: CsvFile = None,
    jobs_csv: JobsCsv = None,
    report: ReportFile = None,
    as_json: AsJson = False,
) -> None:
    """Compare an epoch with what it would be after some changes.

    The flags from --add to --policy make one scenario between them, in the order in which they are listed here. Each
    --scenario and each OTHER is one more.

    For a grid of changes see `berth whatif sweep`, for what to buy `berth whatif size`, and for what one more GPU is
    worth `berth whatif worth`.

    \b
    Example:
      berth whatif epoch.yaml --add '8 big' --demand 1.5
      berth whatif latest --scenario 'lose zone=a' --scenario 'lose zone=b'
      berth whatif epoch.yaml scenarios.yaml --report whatif.html
    """
    named = [base, *(others or ())]
    files.require_one_stdin(*named, learned)
    reads = [*named, *filter(change.is_file, [*([learned] if learned else ()), *(scenario or ()), *(policy or ())])]
    outputs = Outputs.checked(output, csv, report, as_json, reads=reads, jobs_csv=jobs_csv)
    sources = Sources(data, database)
    instance = files.parse_instance(sources.read(base), base)
    alternatives = [each for other in others or () for each in _alternatives(other, sources)]
    alternatives += [each for text in scenario or () for each in change.from_text(text)]
    flags = {"add": add, "remove": remove, "lose": lose, "price": price, "risk": risk, "demand": demand}
    alternatives += change.from_flags(flags | {"quota": quota, "policy": policy})
    model = None if learned is None else files.read_model(learned)
    folder = None if save is None else _folder(save)

    from optimizer.whatif.comparing import whatif as compare

    with running(workers, ray, resume) as runner:
        comparison = compare(
            instance,
            *alternatives,
            solver=solver,
            time_limit=time_limit,
            work_limit=work_limit,
            seed=seed,
            runner=runner,
            learned=model,
        )
    if model is not None and (filled := comparison.scenarios[0].instance):
        warn([note for note in filled.warnings if note not in instance.warnings])
    if folder is not None:
        _save(comparison, folder, reads)
    _deliver(comparison, outputs, files.name_of(base))


def _alternatives(source: str, sources: Sources) -> list["Alternative"]:
    from instances.documents import read_as
    from instances.reading import to_instance
    from instances.scenarios import holds_scenarios, to_scenarios
    from instances.scenarios.origins import note_file
    from instances.scenarios.reading import side_by_side

    data, name = sources.read(source), printable(Path(files.name_of(source)).name)
    name = re.sub(r"(?<=.)(\.(json|ya?ml))?(\.gz)?$", "", name, flags=re.IGNORECASE)

    def convert(document: object) -> list["Alternative"]:
        if holds_scenarios(document):
            scenarios = to_scenarios(document, Path(source).parent, name)
            note_file(scenarios, files.name_of(source), data, side_by_side)
            return [*scenarios]
        instance = to_instance(document)
        warn([f"{name}: {warning}" for warning in instance.warnings])
        return [{name: instance}]

    with from_source(files.name_of(source)):
        return read_as(convert, data, side_by_side)


def _folder(name: str) -> Path:
    try:
        Path(name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot be the folder to save in: {cause}", name) from error
    files.writable(str(Path(name, "0-base.json")))
    return Path(name)


def _save(comparison: "Comparison", folder: Path, reads: Sequence[str]) -> None:
    from instances.writing import save

    contents = {}
    for index, each in enumerate(comparison.scenarios):
        stem = f"{index}-{re.sub(r'[^a-z0-9]+', '-', each.name.lower())[:60]}".rstrip("-")
        for name, content in ((f"{stem}.json", each.instance), (f"{stem}.plan.json", each.plan)):
            contents[files.writable(str(folder / name), *reads)] = content
    for target, content in contents.items():
        if content is not None:
            save(target, content)
    tell(f"Wrote {counted(len(comparison.scenarios), 'instance')} and as many plans to {printable(str(folder))}")


def _deliver(comparison: "Comparison", outputs: Outputs, base: str) -> None:
    from optimizer.report import whatif as shown

    outputs.deliver(
        comparison,
        title=f"What if: {base}",
        blocks=lambda: shown.blocks(comparison),
        sheet=lambda: shown.sheet(comparison),
        jobs_sheet=lambda: shown.jobs_sheet(comparison),
    )
