"""Traces in files, and how they are fitted to a cluster."""

import gzip

import pytest

from instances.errors import InputError
from instances.importers.traces import is_trace, read_cluster, read_trace, trace_instance
from instances.reading import to_instance

GIB = 2**30
CLUSTER = {"nodes": [{"name": "n", "count": 4, "gpus": 8, "gpu_type": "A100", "cpu": 64, "memory": "512Gi"}]}
PHILLY = """timestamp,duration,num_gpus,gpu_time,cluster
2020-01-01 00:10:00,60.0,12,720.0,b
2020-01-01 00:00:00,30.0,1,30.0,a
"""
SACCT = [
    line.split("|")
    for line in """JobID|User|Account|Submit|Start|End|Elapsed|Timelimit|ReqTRES|AllocTRES
7|ann|vision|2030-01-01T00:00:00|2030-01-01T00:05:00|2030-01-02T02:05:00|1-02:00:00|2-00:00:00|gres/gpu=8|cpu=16,gres/gpu:a100=8,gres/gpu=8,gres/gpumem=80G,mem=64G,node=2
7.batch||vision|2030-01-01T00:05:00|2030-01-01T00:05:00|2030-01-02T02:05:00|1-02:00:00|||cpu=8,node=1
8_1|bo|speech|2030-01-01T00:01:00|2030-01-01T00:01:00|Unknown|10:30|UNLIMITED|gres/gpu:a100=1|gres/gpu:a100=1,mem=500M
8_[2-9%2]|bo|speech|2030-01-01T00:01:00|Unknown|Unknown|00:00:00|Partition_Limit|gres/gpu=1|
9+0|cy|speech|2030-01-01T00:02:00|None|2030-01-01T00:03:00|00:00:00|00:30:00|cpu=1|""".splitlines()
]


def read(text, **options):
    return read_trace("trace", data=text.encode(), **options)


def flaws(text):
    with pytest.raises(InputError) as raised:
        read(text)
    return [str(flaw) for flaw in raised.value.flaws]


def fitted(text, cluster=CLUSTER, **options):
    notes = []
    return trace_instance(read(text), to_instance(cluster), on_note=notes.append, **options), " ".join(notes)


def with_bars(rows, end=""):
    return "".join("|".join(row) + end + "\n" for row in rows)


def in_columns(rows, most=200):
    widths = [min(most, max(len(cell) for cell in column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    cut = [[c.rjust(w) if len(c) <= w else c[: w - 1] + "+" for c, w in zip(r, widths, strict=True)] for r in rows]
    return "".join(" ".join(row) + " \n" for row in cut)


@pytest.mark.parametrize(
    "text", [with_bars(SACCT), with_bars(SACCT, "|"), in_columns(SACCT).replace("\n", "\r")], ids=["2", "1", "fixed"]
)
def test_sacct_reads_alike_in_each_of_its_layouts(text):
    trace = read(text)
    gang = {"replicas": 2, "gpus": 4, "cpu": 8, "memory": 32 * GIB, "user": "ann", "queue": "vision"}
    task = {"gpus": 1, "memory": 500 * 2**20, "gpu_types": ["a100"], "user": "bo", "queue": "speech"}
    assert trace.jobs == [
        {"name": "7", "arrives": 0, "true_runtime": 26 * 3600, "runtime": 48 * 3600, **gang},
        {"name": "8_1", "arrives": 60, "true_runtime": 630, **task},
    ]
    assert [note.split(" (")[0] for note in trace.notes] == [
        "Skipped 1 row: a job step, which its job's own row covers",
        "Took the time run so far for 1 job that had not ended",
        "Found no time limit for 1 job",
        "Skipped 2 rows: the job never ran, or its run time is unknown",
    ]


def test_sacct_names_may_hold_bars_and_quotes_and_raw_limits_are_minutes():
    text = "JobID|JobName|Submit|ElapsedRaw|TimelimitRaw|AllocTRES\n"
    text += '5|"a|b|1900000000|90|2|cpu=1\n5|c|1900000007|9|2|cpu=1\n'
    jobs = [(job["name"], job["arrives"], job["true_runtime"], job["runtime"]) for job in read(text).jobs]
    assert jobs == [("5", 0, 90, 120), ("5#2", 7, 9, 120)]


def test_sacct_that_is_cut_short_or_lacks_columns_is_refused_with_the_remedy():
    assert "line 3: alloctres" in flaws(in_columns(SACCT, most=19))[0]
    assert "--parsable2" in flaws(in_columns(SACCT, most=19))[0]
    default = in_columns([["JobID", "JobName", "Partition", "Account", "AllocCPUS", "State", "ExitCode"], ["1"] * 7])
    assert flaws(default)[0].startswith("has no column for Submit, Elapsed, AllocTRES; make it with: sacct")
    broken = with_bars([SACCT[0], [*SACCT[1][:6], "soon", *SACCT[1][7:]], SACCT[1][:4]])
    assert [flaw.split(":")[0] for flaw in flaws(broken)] == ["line 2", "line 3"]


def test_a_time_measured_on_a_fast_type_is_that_time_there_again():
    instance, _ = fitted(with_bars(SACCT), CLUSTER | {"gpu_types": {"A100": {"speed": 2}}})
    assert (instance.jobs[1].true_runtime, instance.jobs[1].gpu_types) == (2 * 630, ("A100",))


def test_philly_is_sorted_and_finds_its_machine_list(tmp_path):
    (path := tmp_path / "jobs.gz").write_bytes(gzip.compress(PHILLY.encode()))
    with pytest.raises(InputError, match=r"--cluster FILE .* or put cluster_machine_list beside"):
        trace_instance(read_trace(path))
    machines = tmp_path / "cluster_machine_list"
    machines.write_text("machineId, number of GPUs, single GPU mem\na,8, 24GB\nb,8, 24GB\nc,2, 12GB\n")
    instance = trace_instance(read_trace(path))
    jobs = [(job.arrives, job.true_runtime, job.replicas, job.gpus, job.queue, job.runtime) for job in instance.jobs]
    assert jobs == [(0, 30, 1, 1, "a", None), (600, 60, 2, 6, "b", None)]
    assert instance.nodes == read_cluster(machines).nodes


def test_helios_never_tells_its_limit():
    trace = read(
        "# per-VC pool sizes (nodes, 8 GPU/node): x=2, y=1\n"
        "job_id,user,tenant,class,submit_time,num_chips,chip_type,num_nodes,duration_s,walltime_limit_s\n"
        "1,u,x,f,5000000,16,,2,24.0,24.0\n2,v,y,f,7500000,1,,1,3.0,3.0\n"
    )
    instance = trace_instance(trace)
    jobs = [(job.arrives, job.replicas, job.gpus, job.user, job.runtime, job.true_runtime) for job in instance.jobs]
    assert (jobs, len(instance.nodes)) == ([(0, 2, 8, "u", None, 24), (2.5, 1, 1, "v", None, 3)], 3)


def test_alibaba_runs_from_scheduling_to_deletion():
    header = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,"
    header += "creation_time,deletion_time,scheduled_time\n"
    trace = read(header + "a,500,1024,1,250,T4,LS,Failed,10,100,40\nb,500,1024,0,0,,BE,Pending,20,30,\n")
    assert [(job["true_runtime"], job["gpus"], job["queue"]) for job in trace.jobs] == [(60, 0.25, "LS")]
    assert trace.notes == ("Skipped 1 row: the pod was never scheduled, so its run time is unknown (line 3).",)
    assert flaws(header + "a,500,1024,0,0,,LS,Failed,10,20,40\n") == ["line 2: deletion_time is before scheduled_time"]


def test_a_plain_csv_takes_other_names_dates_and_units():
    trace = read(
        "Job ID;Submit time;Duration;Time limit;GPUs;Memory;Deadline;Allow spot;Colour\n"
        "b;2030-01-01T02:00:00+01:00;1h30m;;0,5;2Gi;2030-01-01 03:00;no;red\n"
        "a;2030-01-01 00:00:00;;01:00:00;2;;;;\n"
    )
    assert trace.jobs == [
        {"name": "a", "arrives": 0, "true_runtime": 3600, "runtime": 3600, "gpus": 2},
        {"name": "b", "arrives": 3600, "true_runtime": 5400, "gpus": 0.5, "memory": 2 * GIB}
        | {"deadline": 10800, "allow_spot": False},
    ]
    assert trace.notes == ("Ignored these columns: colour.",)


def test_what_a_spreadsheet_makes_of_numbers_and_dates_is_not_misread_in_silence():
    assert flaws("arrives;runtime;gpus\n0;1.250;0.125\n") == [
        'line 2: runtime: "1.250" is ambiguous; write 1250 or 1.2500'
    ]
    for date in ("47496.47", "47496", "20300113"):
        assert flaws(f"arrives,runtime,gpus\n{date},5,1\n")[0].startswith("line 2: arrives: holds what look like")
    for text in ("arrives (s),runtime,gpus\n43200,5,1\n", "arrives,runtime,gpus\n12h,5,1\n"):
        assert read(text).jobs[0]["arrives"] == 43200
    assert read("JobID,User,Submit,Duration,GPUs\n1,ann,0,5,1\n").format == "csv"


@pytest.mark.parametrize("header", ["Arrives (s);Runtime (h);GPUs", "Submit time (UTC);Duration [h];GPUs"])
def test_a_plain_csv_is_known_by_headings_with_units(header):
    assert read(f"{header}\n1900000000;2;1\n").jobs[0]["true_runtime"] == 7200


def test_what_is_invisible_in_a_heading_is_dropped():
    assert flaws("arrives\ufeff\x1b,runtime,gpus\nsoon,5,1\n")[0].startswith("line 2: arrives: ")


def test_every_bad_row_is_named_at_once():
    rows = [
        "0,-5,1,",
        "01/02/2030,5,1,",
        "0,5,1.5,",
        "0,5,1,16",
        "0,,1,",
        "0,1:30,1,",
        "0,5,1,",
        "2030-01-01,5,1,",
        "0,nan,1,",
    ]
    found = flaws("arrives,runtime,gpus,memory\n" + "\n".join(rows))
    assert [int(flaw.split(":")[0].removeprefix("line ")) for flaw in found] == [2, 3, 4, 5, 6, 7, 9, 10]
    with pytest.raises(InputError, match="line 3: weight"):
        fitted("arrives,runtime,gpus,weight\n0,5,1,1\n0,5,1,0\n")


@pytest.mark.parametrize(
    "text",
    [
        "jobs: [{name: a, gpus: 1, cpu: 2, user: b}]",
        '{"jobs": [{"name": "a", "arrives": 1, "gpus": 2}]}',
        "topology: [user, name, queue]\nnodes: []",
        "# name, arrives, runtime and gpus\njobs: []",
        "",
    ],
)
def test_an_instance_is_no_trace(text):
    assert not is_trace("file", text.encode())
    assert is_trace("file", PHILLY.encode())


@pytest.mark.parametrize(("gpus", "gang"), [(8, (1, 8)), (12, (2, 6)), (13, (13, 1)), (32, (4, 8)), (40, (1, 40))])
def test_a_large_job_becomes_the_fewest_like_replicas_that_fit(gpus, gang):
    instance, notes = fitted(f"arrives,runtime,gpus,cpu\n0,60,{gpus},{gpus * 2}\n")
    (job,) = instance.jobs
    assert (job.replicas, job.gpus, job.cpu) == (*gang, 2 * gang[1])
    assert ("too small" in notes) == (gpus == 40)


def test_what_the_cluster_lacks_is_dropped_and_said():
    bare = {"nodes": [{"name": "n", "gpus": 8, "gpu_type": "L4"}], "queues": {"q": {"max": 4}}}
    instance, notes = fitted("arrives,runtime,gpus,cpu,gpu_type,queue\n0,60,1,4,K80,q\n0,60,1,4,l4,r\n", bare)
    assert [(job.cpu, job.gpu_types) for job in instance.jobs] == [(0, ()), (0, ("L4",))]
    assert {name: queue.max for name, queue in instance.queues.items()} == {"q": 4, "r": None}
    assert "Ignored the cpu of 2 jobs" in notes
    assert '"K80"' in notes


def test_a_window_restarts_the_clock_and_leaves_the_trace_as_it_was():
    text = "arrives,runtime,gpus,deadline\n10,5,16,\n100,5,1,400\n110,5,1,\n160,5,1,\n"
    for start, first in ((100, 0), ("busiest", 0), ("99s", 1)):
        jobs = fitted(text, start=start, length="1m")[0].jobs
        assert [(job.arrives, job.deadline) for job in jobs] == [(first, 300 + first), (first + 10, None)]
    with pytest.raises(InputError, match="the last arrives 160 s in"):
        fitted(text, start="1d")
    trace_instance(trace := read(text), to_instance(CLUSTER))
    assert trace == read(text)


@pytest.mark.parametrize(("runtimes", "told"), [("stated", 90), ("true", 60), ("none", None)])
def test_the_scheduler_is_told_what_the_user_chooses(runtimes, told):
    (job,) = fitted("arrives,runtime,true_runtime,gpus\n0,90,60,1\n", runtimes=runtimes)[0].jobs
    assert (job.runtime, job.true_runtime) == (told, 60)


def test_the_published_traces_keep_their_gpu_hours(shared):
    helios = trace_instance(read_trace(path := shared / "data/helios/helios_venus_2vc_sept.csv"))
    rows = [line.split(",") for line in path.read_text().splitlines() if line[0].isdigit()]
    assert (len(helios.jobs), len({job.user for job in helios.jobs}), len(helios.nodes)) == (1867, 12, 22)
    assert sum(j.replicas * j.gpus * j.true_runtime for j in helios.jobs) == sum(int(r[5]) * float(r[8]) for r in rows)
    alibaba = read_trace(shared / "data/openb/openb_pod_list_default.csv")
    assert (len(alibaba.jobs), len(alibaba.nodes)) == (8152 - 897, 1523)
    philly = read_trace(shared / "data/philly/philly.csv")
    assert (len(philly.jobs), len(philly.nodes)) == (82_247, 552)
