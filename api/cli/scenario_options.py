"""Scenarios on the command line: a flag for each kind of change, and phrases or files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from instances.errors import InputError, from_source, quote

if TYPE_CHECKING:
    from instances.scenarios import Scenario


def _flag(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text)


Words = list[str] | None
Add = Annotated[Words, _flag("--add", "NODES", "'8 big', '8 big spot=true price=9', or '2 gpus=8 gpu_type=H100'.")]
Remove = Annotated[Words, _flag("--remove", "NODES", "'big', '2 big' (idle ones first) or 'gpu_type=T4'.")]
Lose = Annotated[Words, _flag("--lose", "NODES", "'zone=a'. Its jobs go back to the queue, unless jobs=damage.")]
Price = Annotated[Words, _flag("--price", "CHANGE", "'+20%', 'x0.8 gpu_type=A100', '3.5 big' or 'catalogue=FILE'.")]
Risk = Annotated[Words, _flag("--risk", "CHANGE", "Interruptions an hour on spot nodes: 'x2' or '0.1'.")]
Demand = Annotated[Words, _flag("--demand", "FACTOR", "Scale the pending jobs: '1.5' or '2 queue=lab'.")]
Quota = Annotated[Words, _flag("--quota", "CHANGE", "'lab max=16 guaranteed=8'.")]
Policy = Annotated[Words, _flag("--policy", "POLICY", "A preset, a file, or fields such as 'weights.cost=2'.")]
Scenarios = Annotated[
    Words, _flag("--scenario", "CHANGES", "One more scenario, in words or a file: 'add 8 big; demand 2'.")
]


def from_flags(flags: Mapping[str, Sequence[str] | None]) -> list["Scenario"]:
    """The one scenario that the flags make between them, if any is given."""
    from instances.scenarios import to_scenarios

    phrases = [_phrase(verb, words) for verb, given in flags.items() for words in given or ()]
    for phrase in phrases:
        _parsed(phrase, f"--{phrase.split()[0]}")
    return to_scenarios({"changes": phrases}, Path()) if phrases else []


def from_text(text: str) -> list["Scenario"]:
    """What --scenario was given."""
    from instances.scenarios import load_scenarios

    is_path = len(text.split()) == 1 and "=" not in text
    return load_scenarios(text) if is_path or is_file(text) else [_parsed(text, "--scenario")]


def is_file(name: str) -> bool:
    try:
        return Path(name).exists() and not Path(name).is_dir()
    except OSError:  # too long to be a name
        return False


def _phrase(verb: str, words: str) -> str:
    import shlex

    return f"{verb} use={shlex.quote(words)}" if verb == "policy" and is_file(words) else f"{verb} {words}"


def _parsed(text: str, flag: str) -> "Scenario":
    """A fault is placed by the flag and its words, since there is no file to look in."""
    from instances.errors import Flaw
    from instances.scenarios import parse_scenario

    with from_source(f"{flag} {quote(text.removeprefix(f'{flag[2:]} '))}"):
        try:
            return parse_scenario(text, folder=Path())
        except InputError as error:
            raise InputError([Flaw.at(flaw.path[3:], flaw.cause) for flaw in error.flaws]) from None
