import json
from pathlib import Path

JOBS = "name,arrives,true_runtime,gpus,queue\na,0,1h,16,vision\nb,2h,30m,1,speech\n"


def test_a_trace_is_imported_onto_a_cluster(berth):
    Path("jobs.csv").write_text(JOBS)
    Path("nodes.yaml").write_text("nodes: [{name: n, count: 2, gpus: 8, gpu_type: A100}]")
    code, out, err = berth(
        "import", "trace", "jobs.csv", "--cluster", "nodes.yaml", "--length", "1h", "--runtimes", "true"
    )
    job = {"name": "a", "replicas": 2, "gpus": 8, "runtime": 3600, "queue": "vision", "true_runtime": 3600}
    assert (code, json.loads(out)["jobs"]) == (0, [job])
    assert "Split 1 job" in err


def test_a_trace_with_no_cluster_says_how_to_give_one(berth):
    Path("jobs.csv").write_text(JOBS)
    code, _, err = berth("import", "trace", "jobs.csv")
    assert code == 2
    assert "jobs.csv: the trace doesn't describe its cluster: give one with --cluster" in err
