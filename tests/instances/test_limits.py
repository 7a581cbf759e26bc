"""Past a limit, input is refused before the memory is spent."""

import gzip
import tracemalloc

import pytest

from instances import decoding, totals, yaml_reader
from instances.errors import InputError
from instances.generator import generate
from instances.importers import tables
from instances.importers.kubernetes.dumps import Dumps
from instances.importers.kubernetes.settings import Settings, load_settings
from instances.importers.prices import read_prices
from instances.importers.traces import read_trace
from instances.importers.worksheets import read_tables
from instances.policy_files import load_policy
from instances.reading import load, load_front, load_plan, parse, to_instance
from instances.scenarios import apply, load_scenarios, parse_scenario
from instances.validation import validated
from optimizer.learn.runtimes import load_model
from optimizer.whatif.grids import grid
from tests.instances.helpers import read, refusal

LITTLE_MEMORY = 20 * 2**20
POOL = {"max": 10_000, "labels": {"a": "b"}, "allocatable": {"cpu": 1}}


def changed(phrase):
    return apply(read("nodes: [{name: a, gpus: 4096}]\njobs: [{name: b, replicas: 1000}]"), parse_scenario(phrase))


@pytest.mark.parametrize(
    ("attempt", "given", "cause"),
    [
        (read, "nodes: [{name: a, count: 1000000000}]", "count: must be at most 1,000,000"),
        (read, "nodes: [{name: a, gpus: 1000000000}]", "gpus: must be at most 4,096"),
        (read, "nodes: [{name: a, count: 200000, gpus: 4096}]", "the total of GPUs is 819,200,000"),
        (read, "jobs: [{name: a, count: 400000, replicas: 1000}]", "the total of replicas is 400,000,000"),
        (read, "jobs: [{name: a, count: 400000, replicas: 1000000000}]", "replicas: must be at most"),
        (changed, "add 1000000 a", "limit of 200,000 nodes"),
        (changed, "add 199000 a", "limit of 2,000,000 GPUs"),
        (changed, "demand x400000", "limit of 2,000,000 replicas"),
        (grid, ["add {1..1000000000} a"], "1,000,000,000 values"),
        (grid, ["add {1..200} a"] * 5000, "at least 40,000 points"),
        (generate, 10**9, "^nodes: must be from 1 to 50,000, not 1000000000$"),
        (
            lambda pools: validated(Settings, {"pools": pools}),
            dict.fromkeys(map(str, range(21)), POOL),
            "210,000 nodes",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_few_words_that_stand_for_too_much_are_refused_in_little_memory(attempt, given, cause):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            attempt(given)
        assert tracemalloc.get_traced_memory()[1] < LITTLE_MEMORY
    finally:
        tracemalloc.stop()


def read_dump(path):
    Dumps().add(path.read_bytes(), str(path))


READERS = [load, load_plan, load_front, load_policy, load_scenarios, load_settings, load_model, read_dump]


@pytest.mark.parametrize("reader", [*READERS, read_trace, read_prices, read_tables])
def test_every_reader_stops_unzipping_at_the_limit(reader, tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_BYTES", 2**20)
    (path := tmp_path / "endless.gz").write_bytes(gzip.compress(b" " * 2**20) * 500)
    with pytest.raises(InputError, match="larger than the limit of 1 MiB when unzipped"):
        reader(path)


@pytest.mark.parametrize("reader", READERS)
def test_no_reader_lets_aliases_nest_without_end(reader, tmp_path):
    levels = "".join(f"a{n + 1}: &a{n + 1} {'[' * 40}*a{n}{']' * 40}\n" for n in range(30))
    (path := tmp_path / "deep.yaml").write_text(f"a0: &a0 []\n{levels}items: *a30")
    with pytest.raises(InputError, match=r"line 3, .*nested more than 50 deep"):
        reader(path)


def test_an_alias_may_reach_as_deep_as_what_is_spelled_out():
    shallow = "x-a: &a [[]]\nx-b: [[[[[]]]]]\nx-c: &c 1\n"
    assert not read(f"{shallow}x-d: {'[' * 48}*a{']' * 48}\nx-e: {'[' * 49}*c{']' * 49}").jobs
    assert "nested more than 50 deep" in refusal(f"{shallow}x-d: {'[' * 49}*a{']' * 49}")


def test_too_much_yaml_is_refused_before_it_is_parsed(monkeypatch):
    monkeypatch.setattr(yaml_reader, "MAX_VALUES", 100)
    assert refusal("jobs: !unknown\n" + "- 1\n" * 101) == "holds more than the limit of 100 values"


def test_a_list_that_is_too_long_is_refused_before_its_entries_are_read(monkeypatch):
    monkeypatch.setattr(totals, "MAX_JOBS", 2)
    with pytest.raises(InputError, match=r"^jobs: has 3 entries, over the limit of 2$"):
        to_instance({"jobs": [{}] * 3})
    assert len(parse(b"jobs: [{name: a}, {name: b}]").jobs) == 2


@pytest.mark.parametrize("header", ["arrives|runtime|gpus", "JobID|Submit|Elapsed|AllocTRES"])
@pytest.mark.parametrize(("filling", "cause"), [("\n", "100 lines"), ("\r", "100 lines"), ("|", "100 cells")])
def test_a_table_of_nothing_has_limits_too(header, filling, cause, monkeypatch):
    monkeypatch.setattr(tables, "MAX_LINES", 100)
    monkeypatch.setattr(tables, "MAX_CELLS", 100)
    with pytest.raises(InputError, match=f"more than the limit of {cause}"):
        read_trace("trace.csv", data=f"{header}\n{filling * 101}".encode())


@pytest.mark.parametrize("header", ["arrives|runtime|gpus|cpu", "JobID|Submit|Elapsed|AllocTRES"])
def test_too_many_rows_are_refused_before_they_are_split(header):
    data = f"{header}\n".encode() + b"10|20|30|40\n" * 600_000
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="more than the limit of 500,000 rows"):
            read_trace("trace.csv", data=data)
        assert tracemalloc.get_traced_memory()[1] < LITTLE_MEMORY
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("chunk", range(1, 5))
def test_a_table_is_the_same_wherever_it_is_cut_into_pieces(end, chunk, monkeypatch):
    monkeypatch.setattr(tables, "_CHUNK", chunk)
    rows = tables.read_table('a,b\n1,"x\ny"\n\n2,z'.replace("\n", end), {"a": int, "b": str})
    assert [(row.line, *row.cells.values()) for row in rows] == [(2, 1, f"x{end}y"), (5, 2, "z")]


def test_a_long_run_of_digits_in_a_phrase_is_matched_in_one_pass():
    """With a pattern that can split the digits anywhere, this takes many minutes."""
    with pytest.raises(InputError):
        parse_scenario(f"demand {'9' * 100_000}..")
