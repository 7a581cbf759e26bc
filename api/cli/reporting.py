"""What studies give: a table or JSON on standard output, and any of three files."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from api.cli import files
from api.cli.terminal import STDOUT, show, tell
from instances.errors import InputError, printable

if TYPE_CHECKING:
    from pydantic import BaseModel

    from optimizer.report.document import Block
    from optimizer.report.sheets import Sheet

ResultFile = Annotated[
    str | None, typer.Option("--output", "-o", metavar="FILE", help="Write the whole result: .json or .yaml.")
]
CsvFile = Annotated[str | None, typer.Option("--csv", metavar="FILE", help="Write the figures as CSV.")]
ReportFile = Annotated[
    str | None, typer.Option("--report", metavar="FILE.html", help="Write a page with figures, which works offline.")
]


@dataclass(frozen=True)
class Outputs:
    output: str | None
    csv: str | None
    report: str | None
    as_json: bool
    jobs_csv: str | None = None

    @classmethod
    def checked(
        cls,
        output: str | None,
        csv: str | None,
        report: str | None,
        as_json: bool,
        *,
        reads: Sequence[str | None],
        jobs_csv: str | None = None,
    ) -> "Outputs":
        """Asked before any work is done."""
        asked = {"--output": output, "--csv": csv, "--report": report, "--jobs-csv": jobs_csv}
        targets = {flag: files.writable(name, *reads) for flag, name in asked.items() if name is not None}
        taken = {STDOUT: "--json"} if as_json and targets.get("--output") != STDOUT else {}
        for flag, target in targets.items():
            place = target if target == STDOUT else os.path.realpath(target)
            if (other := taken.setdefault(place, flag)) != flag:
                raise InputError(f"{other} and {flag} would both write to {_name(target)}")
        get = targets.get
        return cls(get("--output"), get("--csv"), get("--report"), as_json, get("--jobs-csv"))

    def deliver(
        self,
        result: "BaseModel",
        *,
        title: str,
        blocks: Callable[[], Iterable["Block"]],
        sheet: Callable[[], "Sheet"],
        jobs_sheet: Callable[[], "Sheet"] = lambda: ((), []),
    ) -> None:
        """The files come first, so that a closed pipe cannot cost them."""
        from instances.writing import write_atomically
        from optimizer.report.document import for_terminal, page
        from optimizer.report.sheets import to_csv

        contents: list[tuple[str | None, str, Callable[[], bytes]]] = [
            (self.output, "the result", lambda: _document(result, self.output or "")),
            (self.csv, "the figures", lambda: to_csv(*sheet())),
            (self.jobs_csv, "the jobs", lambda: to_csv(*jobs_sheet())),
            (self.report, "the report", lambda: page(title, blocks())),
        ]
        asked = [(target, what, content) for target, what, content in contents if target is not None]
        for target, _, content in sorted(asked, key=lambda each: each[0] == STDOUT):
            write_atomically(target, content())
        if all(target != STDOUT for target, _, _ in asked):
            if self.as_json:
                files.print_json(result)
            else:
                show(for_terminal(blocks()))
        for target, what, _ in asked:
            if target != STDOUT:
                tell(f"Wrote {what} to {printable(target)}")


def _document(result: "BaseModel", name: str) -> bytes:
    if not name.lower().removesuffix(".gz").endswith((".yaml", ".yml")):
        return result.model_dump_json().encode() + b"\n"
    import yaml

    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return yaml.dump(result.model_dump(mode="json"), Dumper=dumper, sort_keys=False, allow_unicode=True).encode()


def _name(target: str) -> str:
    return "standard output" if target == STDOUT else printable(target)
