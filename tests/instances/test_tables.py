"""Nodes and jobs as tables, and what every table's reader makes of a file as people save it."""

import gzip
from pathlib import Path

import pytest

from instances import samples
from instances.cluster import Node
from instances.errors import InputError
from instances.importers.prices import read_prices
from instances.importers.traces import read_cluster, read_trace, trace_instance
from instances.importers.worksheets import read_tables
from instances.importers.worksheets.columns import column_for
from instances.jobs import Job
from instances.reading import load, parse, to_instance
from optimizer.learn.history import of_trace
from tests.support.manual import ROOT, blocks_of

SAMPLES = Path(samples.__file__).parent / "tables"
NODES = "Name,Count,vCPUs,Memory (GiB),GPUs,GPU type,Price $/h\nbig,2,96,1360,8,A100,29.4\nsmall,,16,60,1,T4,0.35\n"
AS_WRITTEN = [
    {"name": "big", "count": 2, "cpu": 96, "memory": "1360Gi", "gpus": 8, "gpu_type": "A100", "price": 29.4},
    {"name": "small", "cpu": 16, "memory": "60Gi", "gpus": 1, "gpu_type": "T4", "price": 0.35},
]


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(into=None, now=None, **tables):
        for section, content in tables.items():
            Path(f"{section}.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        if into is not None:
            Path("base.yaml").write_text(into)
        return read_tables(**{section: f"{section}.csv" for section in tables}, into=into and "base.yaml", now=now)

    return read


def flaws(call, *arguments, **options):
    with pytest.raises(InputError) as raised:
        call(*arguments, **options)
    return str(raised.value).splitlines()


def trace(text):
    return read_trace("trace", data=text.encode())


def test_the_samples_read_without_a_warning():
    instance = read_tables(SAMPLES / "nodes.csv", SAMPLES / "jobs.csv")
    assert (len(instance.nodes), len(instance.jobs), instance.warnings) == (5, 5, ())
    assert instance.gpu_types["T4"].memory == 16 * 2**30
    assert instance.jobs_by_name["finetune"].runtime == {"A100": 7200, "T4": 21600}


@pytest.mark.parametrize(
    "content",
    [
        NODES,
        NODES.replace("\n", "\r\n").encode("utf-16"),
        gzip.compress(NODES.replace(",", "\t").encode("utf-8-sig")),
        "sep=;\nOur cluster;;\n\n" + NODES.replace(",", ";").replace(".", ",").replace("\nsmall", "\n;;\nsmall"),
        " HOSTNAME ,qty,CPU cores,ram_gib,GPU,Accelerator Type,Cost (USD per hour)\n" + NODES.split("\n", 1)[1],
        "node|count|cpu|memory|# GPUs|GPU|price\nbig|2|96 cores|1360 GiB|8|A100|$29.40\nsmall|-|16|60Gi|1|T4|$0.35/h\n",
    ],
    ids=["clean", "powershell", "tabs", "german", "synonyms", "units in cells"],
)
def test_a_table_is_the_instance_that_one_would_write(read, content):
    instance = read(nodes=content)
    assert (instance.digest, instance.warnings) == (to_instance({"nodes": AS_WRITTEN}).digest, ())


@pytest.mark.parametrize(("section", "model"), [("nodes", Node), ("jobs", Job)])
def test_every_field_has_a_column(section, model):
    assert all(column_for(field, section).path == (field,) for field in model.model_fields)


@pytest.mark.parametrize(
    ("section", "heading", "cell", "fields"),
    [
        ("nodes", "MemoryGB", "64", {"memory": "64G"}),
        ("nodes", "Memory per node [GB]", "1TB", {"memory": "1T"}),
        ("nodes", "Price (EUR/month)", "1460", {"price": 2}),
        ("nodes", "Power (kW)", "6.5", {"power": 6500}),
        ("nodes", "Label: Site", "NA", {"labels": {"Site": "NA"}}),
        ("nodes", "labels", "a=1.10, b=no", {"labels": {"a": "1.10", "b": "no"}}),
        ("nodes", "resource:rdma/hca", "2", {"resources": {"rdma/hca": 2}}),
        ("nodes", "taints", "a=b:noexecute", {"taints": [{"key": "a", "value": "b", "effect": "NoExecute"}]}),
        ("jobs", "runtime_min", "90", {"runtime": "90m"}),
        ("jobs", "Duration", "01:30:00", {"runtime": "90m"}),
        ("jobs", "Runtime", "A100=1,5h; T4=3h", {"runtime": {"A100": "90m", "T4": "3h"}}),
        ("jobs", "Run time on H100-80GB (h)", "2", {"runtime": {"H100-80GB": "2h"}}),
        ("jobs", "runtime_L4_min", "2", {"runtime": {"L4": "2m"}}),
        ("jobs", "runtime:fast", "2h", {"runtime": {"fast": "2h"}}),
        ("jobs", "Zone", "a", {"node_selector": {"zone": "a"}}),
        ("jobs", "tolerations", "gpu", {"tolerations": [{"key": "gpu", "operator": "Exists"}]}),
        ("jobs", "apart", "[{labels: {a: b}, in: node}]", {"apart": [{"labels": {"a": "b"}, "in": "node"}]}),
    ],
)
def test_headings_and_cells(read, section, heading, cell, fields):
    expected = to_instance({section: [{"name": "a", "gpus": 1, **fields}]})
    assert read(**{section: f'name,gpus,{heading}\na,1,"{cell}"\n'}).digest == expected.digest


@pytest.mark.parametrize(
    ("section", "heading", "cell", "cause"),
    [
        ("nodes", "Memory", "64", "would be bytes"),
        ("nodes", "Memory", "2063892", "would be bytes"),
        ("nodes", "CPU", "64GB", "is a size"),
        ("nodes", "Memory", "512m", "thousandths of a byte"),
        ("nodes", "Memory (GB)", "1.024", "write 1024 or 1.0240"),
        ("nodes", "Memory (words)", "1", "not a unit of size"),
        ("nodes", "Memroy (GB)", "1", 'did you mean "memory"'),
        ("nodes", "Monthly price", "1", 'did you mean "price"'),
        ("nodes", "Price per GPU", "1", "for the whole node"),
        ("nodes", "Price", "#N/A", "a spreadsheet's error"),
        ("nodes", "Price ($/h)", "2 €", "is in EUR"),
        ("nodes", "Name", "b", "gives the same field"),
        ("jobs", "Nodes", "2", "name it replicas"),
        ("jobs", "Runtime (h)", "1:30", "1h30m or 1m30s"),
        ("jobs", "Deadline", "2031-05-01 18:00", "--now"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(read, section, heading, cell, cause):
    (found,) = flaws(read, **{section: f"name;{heading}\na;{cell}\n"})
    assert found.startswith(f"{section}.csv: line ")
    assert f'column "{heading}"' in found
    assert cause in found


def test_what_is_left_out_or_assumed_is_said(read):
    left_out, bare, missing = read(jobs="Job ID,Name,Notes,,Empty,Runtime,CPU\n7,a,hi,x,,12,n/a\n").warnings[:3]
    assert 'left out 3 columns that no field of jobs stands for: "Job ID", "Notes", 4' in left_out
    assert '"12" has no unit, and is read as seconds' in bare
    assert '"n/a" is read as an empty cell' in missing


def test_a_planner_s_own_columns_are_not_taken_for_slips(read):
    (note,) = read(nodes="name,Notes,Owner,Country,Account,Score,Stage\na,1,1,1,1,1,1\n").warnings
    assert "left out 6 columns" in note


def test_the_faults_of_all_files_come_at_once(read):
    found = flaws(
        read,
        into="policy: {wait: soon}\njobs:\n- {name: own, cpu: lots}\n",
        nodes="name,gpus,gpu type,vram (GB)\na,8,A100,40\nb,eight,A100,80\na,1,,\n",
        jobs="name,gpus,runtime,runtime:A100,dataset\nj,1.5,,,\nk,1,1h,2h,\nl,1,,,web\nm,x,,1h,\n",
    )
    assert sorted(tuple(line.split(": ")[:3]) for line in found) == [
        ("base.yaml", "line 1", "policy.wait"),
        ("base.yaml", "line 3", 'jobs[0] "own"'),
        ("jobs.csv", "line 2", 'column "gpus"'),
        ("jobs.csv", "line 3", 'column "runtime:A100"'),
        ("jobs.csv", "line 4", 'column "dataset"'),
        ("jobs.csv", "line 5", 'column "gpus"'),
        ("nodes.csv", "line 3", 'column "gpus"'),
        ("nodes.csv", "line 3", 'column "vram (GB)"'),
        ("nodes.csv", "line 4", 'column "name"'),
    ]
    assert any("line 2 of nodes.csv is also called" in line for line in found)


def test_tables_are_laid_over_an_instance(read):
    instance = read(
        into="topology: [Hall]\ngpu_types: {A100: {speed: 2}}\njobs: [{name: old, running: {replicas: [{node: n}]}}]",
        now="2031-05-13T12:00:00+02:00",
        nodes="name,gpus,gpu type,GPU memory,hall\nn,8,a100,80GB,west\n",
        jobs="name,gpus,queue,due\na,1,q,13/05/2031 18:00\nb,25%,q,01/06/2031 12:00\n",
    )
    assert (instance.nodes[0].gpu_type, instance.nodes[0].labels) == ("A100", {"Hall": "west"})
    assert (instance.gpu_types["A100"].speed, instance.gpu_types["A100"].memory) == (2, 80e9)
    assert [(job.gpus, job.deadline) for job in instance.jobs] == [(0, None), (1, 6 * 3600), (0.25, 19 * 86400)]
    assert list(instance.queues) == ["q"]


def test_only_a_file_may_name_tables(tmp_path, monkeypatch):
    (tmp_path / "owned.csv").write_text(NODES)
    (path := tmp_path / "epoch.yaml").write_text("nodes: [owned.csv, {name: extra}]\n")
    assert [node.name for node in load(path).nodes] == ["big-0", "big-1", "small", "extra"]
    assert read_cluster(path).nodes[:3] == read_cluster(tmp_path / "owned.csv").nodes
    monkeypatch.chdir(tmp_path)
    assert "only in a file that Berth itself opens" in flaws(parse, path.read_bytes())[0]
    path.write_text("nodes:\n- owned.csv\n- {name: extra, cpu: -1}\njobs: gone.csv\n")
    gone, own = flaws(load, "epoch.yaml")
    assert gone.startswith("epoch.yaml: gone.csv: cannot be read")
    assert own.startswith('epoch.yaml: line 3: nodes[1] "extra": cpu')


def test_a_table_in_the_wrong_place_is_told_where_it_goes(read):
    assert "is a table of jobs, not an instance" in flaws(load, SAMPLES / "jobs.csv")[0]
    assert "looks like a table of jobs" in flaws(read_tables, SAMPLES / "jobs.csv", SAMPLES / "nodes.csv")[0]
    assert "save the sheet as CSV" in flaws(read, nodes=b"PK\x03\x04\xff")[0]


@pytest.mark.parametrize(
    ("first", "second", "days"),
    [
        ("01/02/2030", "13/02/2030", 12),
        ("1/2/2030 1:00 PM", "1/13/2030 13:00", 11),
        ("01.02.2030", "01.03.2030", 28),
        ("1 Feb 2030", "3 March 2030", 30),
    ],
)
def test_a_trace_s_other_dates_show_whether_the_day_comes_first(first, second, days):
    assert trace(f"arrives,runtime,gpus\n{first},5,1\n{second},5,1\n").jobs[1]["arrives"] == days * 86400


def test_dates_that_nothing_settles_are_refused():
    assert "1 February or 2 January" in flaws(trace, "arrives,runtime,gpus\n01/02/2030,5,1\n")[0]
    assert len(flaws(trace, "arrives,runtime,gpus\n01/02/2030,5,1\n13/02/2030,5,1\n02/13/2030,5,1\n")) == 1


@pytest.mark.parametrize(
    ("unclear", "other", "value"),
    [("1,250", "0,5", 1.25), ("1,250", "0.5", 1250), ("1.250", "0,5", 1250), ("1.250", "1,000.5", 1.25)],
)
@pytest.mark.parametrize("delimiter", ";\t")
def test_a_column_s_other_numbers_show_its_decimal_mark(unclear, other, value, delimiter):
    text = f"arrives;runtime;gpus\n0;{unclear};1\n1;{other};1\n".replace(";", delimiter)
    assert trace(text).jobs[0]["runtime"] == value


def test_traces_and_price_lists_take_units_and_any_spacing(tmp_path):
    (job,) = trace("SubmitTime,Duration (min),GPUs,Memory (GB)\n0,90,1,64\n").jobs
    assert (job["true_runtime"], job["memory"]) == (5400, 64e9)
    assert trace("Job Id|Submit|Elapsed|State|Alloc Tres|User\n1|2030-01-01|00:01:00|OK|cpu=1|a\n").format == "slurm"
    header = "Instance Type;vCPUs;Memory GiB;Accelerator Name;Accelerator Count;Region;Price\n"
    (path := tmp_path / "prices.csv").write_text(header + "p;8;61 GiB;V100;1;r;2,48 USD\n")
    assert [(offer.price, offer.memory) for offer in read_prices(path)] == [(2.48, 61 * 2**30)]
    path.write_text(header + "p;8;61;V100;1;r;2,48 €\n")
    assert "in dollars" in flaws(read_prices, path)[0]


def test_a_plain_trace_s_gpu_type_reaches_learning():
    found = trace("arrives,duration,gpus,gpu_type,ran_on\n0,10,1,a100,\n0,20,1,A100|T4,\n0,30,1,,A100\n")
    learned = [(job.gpu_type, job.speed) for job in of_trace(found, {"A100": 2})]
    assert learned == [("A100", 2), (None, 1), ("A100", 2)]
    cluster = to_instance({"gpu_types": {"A100": {"speed": 2}}, "nodes": AS_WRITTEN})
    assert [job.true_runtime for job in trace_instance(found, cluster).jobs] == [10, 20, 60]


def test_the_manual_s_examples(read, monkeypatch, capsys):
    _, nodes, jobs, python, naming = (block.text for block in blocks_of("docs/tables.md"))
    instance = read(nodes=nodes, jobs=jobs)
    assert (list(instance.nodes_by_name), instance.warnings) == (["a100-0", "a100-1", "t4"], ())
    assert [job.runtime for job in instance.jobs] == [{"A100": 4 * 3600}, {"A100": 2 * 3600, "T4": 6 * 3600}]
    Path("nodes.csv").rename("owned.csv")
    Path("cloud.csv").write_text("name,cpu\nrented,4\n")
    Path("epoch.yaml").write_text(naming)
    assert list(load("epoch.yaml").nodes_by_name) == [*instance.nodes_by_name, "rented", "login"]
    monkeypatch.chdir(ROOT)
    exec(python, {})
    assert capsys.readouterr().out == "()\n"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a\t1.024\t2,48", 'line 2: column "Memory (GB)": "1.024" is ambiguous'),
        ("a\t1\t2\nGesamt\t1\t2", 'line 3: "Gesamt" looks like a row of totals'),
        ("a\t1\t2\nTotal (1 node):\t1\t2", "looks like a row of totals"),
        ("a\t1\t2\n\tTotal\t2", "looks like a row of totals"),
        ("node[01-04]\t1\t2", "looks like a range of names"),
        ('a\t1\t2\t"old\nb\t1\t2\t"new', "line 2: a quotation mark is never closed"),
    ],
)
def test_rows_that_would_be_misread_are_refused(read, rows, message):
    header = "Name\tMemory (GB)\tPrice" + "\tNotes" * ('"' in rows)
    assert message in flaws(read, nodes=f"{header}\n{rows}\n")[0]


def test_rows_that_only_resemble_those_are_read(read):
    text = 'name,price,notes\n:--,--:,:-:\ntotal-recall,1.024,"old, slow\nand loud"\nb,2,"1,2"\n'
    assert [(node.name, node.price) for node in read(nodes=text).nodes] == [("total-recall", 1.024), ("b", 2)]


@pytest.mark.parametrize(
    ("section", "text", "doubt"),
    [
        ("jobs", "name,cpu\na,1\nExported by Ann,\n", "line 3: has only a name, but counts among the jobs"),
        ("nodes", "name,gpus,cpu,price\na,8,2.5\nb,8,2.5\n", "line 2: has fewer cells than the header"),
        ("nodes", "name,GPU\na,A100\n", "line 2: has a GPU type but no number of gpus"),
        ("jobs", "name,due\na,18:00:00\n", "if it is a time of day, add its date"),
    ],
)
def test_doubtful_rows_get_a_warning(read, section, text, doubt):
    (warning,) = read(**{section: text}).warnings
    assert doubt in warning


def test_a_span_of_hours_is_not_taken_for_a_zone(read):
    assert "no time zone has" in flaws(read, now="2031-05-01T09:00Z", jobs="name,due\na,2031-05-01 09:00-17:00\n")[0]
