import json
from pathlib import Path

NODES = "Node,GPUs,GPU type,Price $/h,Notes\nfast,1,A100,4,new\nslow,1,T4,1,\n"
JOBS = "Job;GPUs;Runtime A100 (h);Runtime T4 (h);Deadline (h)\ntrain;1;1,5;3;2\n"


def test_imported_tables_are_the_instance_that_names_them(berth):
    Path("nodes.csv").write_text(NODES)
    Path("jobs.csv").write_text(JOBS)
    Path("base.yaml").write_text("nodes: nodes.csv\n")
    Path("named.yaml").write_text("nodes: nodes.csv\njobs: jobs.csv\n")
    code, both, err = berth("import", "tables", "nodes.csv", "jobs.csv")
    assert (code, '"Notes"' in err) == (0, True)
    assert berth("import", "tables", "jobs.csv", "--into", "base.yaml").out == both
    code, out, err = berth("solve", "named.yaml", "--solver", "greedy", "--policy", "thrifty", "--json")
    assert (code, '"Notes"' in err) == (0, True)
    assert [placed["job"] for placed in json.loads(out)["placements"]] == ["train"]
