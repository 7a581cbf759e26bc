import json

import pytest

from instances.errors import InputError
from instances.importers import alibaba, gavel
from instances.reading import load
from tests.instances.helpers import read

NODES = "sn,cpu_milli,memory_mib,gpu,model\nplain,32000,1024,0,\nbox,64000,2048,2,T4\n"
PODS = (
    "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos\nshare,500,1,1,460,V100|T4|T4,LS\npair,0,0,2,1000,,BE\n"
)
EXPECTED = """
nodes: [{name: plain, cpu: 32, memory: 1Gi}, {name: box, cpu: 64, memory: 2Gi, gpus: 2, gpu_type: T4}]
jobs: [{name: share, cpu: 0.5, memory: 1Mi, gpus: 0.46, gpu_types: [T4, V100]}, {name: pair, gpus: 2}]
"""


@pytest.fixture
def imported(tmp_path):
    def run(nodes=NODES, pods=PODS):
        (tmp_path / "nodes.csv").write_bytes(nodes.encode())
        (tmp_path / "pods.csv").write_bytes(pods.encode())
        return alibaba.load(tmp_path / "nodes.csv", tmp_path / "pods.csv")

    return run


SAVED_OTHERWISE = {
    "as published": lambda text: text,
    "semicolons": lambda text: "sep=;\n" + text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "from Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "a title and blank rows": lambda text: "Cluster, 2023\n\n" + text.replace("\n", "\n,,\n"),
    "padded": lambda text: text.replace(",", " , "),
    "capitals": lambda text: text.replace("cpu_milli", "CPU milli"),
    "floats": lambda text: text.replace("32000", "3.2E+04").replace("64000", "64 000").replace("460", "460.0"),
}


@pytest.mark.parametrize("form", SAVED_OTHERWISE)
def test_alibaba_tables_however_they_are_saved(imported, form):
    assert imported(SAVED_OTHERWISE[form](NODES), SAVED_OTHERWISE[form](PODS)) == read(EXPECTED)


@pytest.mark.parametrize(
    ("nodes", "pods", "message"),
    [
        (PODS, NODES, "nodes.csv: line 1: the header lacks sn, gpu, model"),
        ("", PODS, "nodes.csv: has no header"),
        (NODES.replace("32000", "-1"), PODS, 'line 2: cpu_milli: must be a whole number, 0 or more, not "-1"'),
        (NODES.replace("32000", "32.000"), PODS, 'line 2: cpu_milli: "32.000" is ambiguous'),
        (NODES.replace("32000", "32,000"), PODS, "line 2: has 6 cells, but the header has 5"),
        (NODES, PODS.replace("share", ""), "pods.csv: line 2: name: is empty"),
        (NODES.replace(",2,", ",9999,"), PODS, "line 3: gpus: must be at most 4,096"),
        (NODES + "Total,96000,3072,2,\n", PODS, 'line 4: "Total" looks like a row of totals'),
        (NODES.replace("box", "plain"), PODS, 'line 3: duplicate name: line 2 also has "plain"'),
        (NODES, PODS.replace("460", "1460"), "pods.csv: line 2: gpu_milli: must be from 1 to 1000"),
        (NODES, PODS.replace("2,1000", "2,500"), "line 3: gpu_milli: a share of 500 needs num_gpu to be 1"),
        (NODES, PODS.replace("gpu_spec", "gpu_specs"), 'unknown column "gpu_specs"; did you mean "gpu_spec"?'),
        (NODES, PODS.replace("LS", '"LS'), "line 2: a quotation mark is never closed"),
    ],
)
def test_alibaba_faults_name_the_file_and_line(imported, nodes, pods, message):
    with pytest.raises(InputError) as caught:
        imported(nodes, pods)
    assert message in str(caught.value)


@pytest.mark.parametrize("pods", ["default", "gpuspec33", "multigpu50"])
def test_the_alibaba_trace_gives_the_benchmark_instance(shared, pods):
    folder = shared / "data" / "openb"
    instance = alibaba.load(folder / "openb_node_list_gpu_node.csv", folder / f"openb_pod_list_{pods}.csv")
    assert instance.digest == load(shared / "bench" / f"openb-{pods}.json.gz").digest


A, B, GANG = "('a (batch size 8)', 1)", "('b', 1)", "('b', 2)"
THROUGHPUTS = {
    A: {"null": 10, A: [0, 0], B: [4, 3.1]},
    B: {"null": 3, A: [3.1, 4], GANG: [1, 1]},
    GANG: {"null": 5, B: [1, 1]},
}


def test_gavel_throughputs_become_slowdowns(tmp_path):
    (path := tmp_path / "gavel.json").write_text(json.dumps({"v100": THROUGHPUTS, "v100_unconsolidated": THROUGHPUTS}))
    a = "a (batch size 8)"
    table = {a: {a: "never", "b": 2.5}, "b": {a: 1}}
    assert gavel.load(path).slowdowns == {"V100": table}
    cluster = read("nodes: [{name: n, gpus: 1, gpu_type: v100}]\nslowdowns: {T4: {x: {x: 2}}}")
    merged = gavel.load(path, into=cluster)
    assert (merged.nodes, merged.slowdowns) == (cluster.nodes, {"T4": {"x": {"x": 2}}, "v100": table})


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([], "must be a map"),
        ({}, "has no throughputs"),
        ({"k80": {"resnet": {}}}, "k80.resnet: is not a job in Gavel's form"),
        ({"k80": {B: {}}}, 'lacks "null"'),
        ({"k80": {B: {"null": 1, B: 1}}}, "must be a list of two throughputs"),
        ({"k80": {B: {"null": 1, B: [1, -1]}}}, "must be a throughput of 0 or more, not -1"),
    ],
)
def test_gavel_faults(tmp_path, document, message):
    (path := tmp_path / "gavel.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=message):
        gavel.load(path)


def test_gavels_own_table(shared):
    slowdowns = gavel.load(shared / "data" / "gavel" / "simulation_throughputs.json").slowdowns
    assert {gpu: len(table) for gpu, table in slowdowns.items()} == {"K80": 26, "P100": 26, "V100": 26}
    measured = slowdowns["K80"]["ResNet-18 (batch size 16)"]["ResNet-18 (batch size 32)"]
    assert measured == pytest.approx(4.7953 / 2.54, abs=1e-3)
