"""The fragmentation experiment: its peers on cases worked by hand, its check, and how its figures are read off."""

import numpy as np
import pytest

from benchmarks.fragmentation import peers, section
from benchmarks.fragmentation.outcome import InvalidPlacementError, Outcome, check, decisive, outcome
from benchmarks.fragmentation.workload import Placements, Workload
from instances.reading import to_instance


def workload(nodes, pods):
    node, pod = {"cpu": 16, "memory": "16Gi", "gpus": 1, "gpu_type": "T4"}, {"cpu": 1, "memory": "1Gi"}
    return Workload(
        to_instance(
            {
                "nodes": [node | {"name": f"n{index}"} | each for index, each in enumerate(nodes)],
                "jobs": [pod | {"name": f"p{index}"} | each for index, each in enumerate(pods)],
            }
        )
    )


def test_fgd_leaves_the_room_that_the_common_shape_needs():
    # 0.5 and 0.2 are free. A 0.2 that joins the first leaves 0.3 and 0.2, both useless to a 0.5, so fragments grow
    # from 0.2 to 0.5. On the second they fall to 0. Best fit is drawn to the first by its CPUs, and then has no room.
    nodes = [{"cpu": 4}, {"cpu": 64, "gpu_type": "A10"}]
    rare = [{"gpus": 0.5, "gpu_types": ["T4"]}, {"gpus": 0.8, "gpu_types": ["A10"]}, {"gpus": 0.2}]
    case = workload(nodes, rare + [{"gpus": 0.5}] * 97)
    assert [(shape.gpus, shape.count) for shape in case.expected] == [(0.5, 97)]
    assert peers.fgd(case, np.arange(4)).node.tolist() == [0, 1, 1, 0]
    assert peers.best_fit(case, np.arange(4)).node.tolist() == [0, 1, 0, -1]


def test_fgd_opens_a_device_where_best_fit_would_leave_a_sliver():
    # After a 0.5, a 0.4 beside it strands 0.1. On the other device it leaves 0.5 and 0.6, and each takes a 0.5.
    case = workload([{"gpus": 2}], [{"gpus": 0.5}, {"gpus": 0.4}] + [{"gpus": 0.5}] * 30)
    assert peers.fgd(case, np.arange(2)).devices.tolist() == [0b01, 0b10]
    assert peers.best_fit(case, np.arange(2)).devices.tolist() == [0b01, 0b01]


@pytest.mark.parametrize("contender", [peers.at_random, peers.best_fit, peers.fgd])
def test_a_peer_fills_a_cluster_within_the_rules_and_repeats_itself(contender):
    nodes = [{"gpus": 8}, {"gpus": 2, "memory": "4Gi"}, {"gpus": 4, "gpu_type": "A10", "cpu": 6}] * 5
    pods = [{"gpus": gpus} for gpus in (0, 0.3, 0.46, 1, 2, 4)] + [{"gpus": 1, "gpu_types": ["A10"], "cpu": 3}]
    case = workload(nodes, pods)
    offers = case.offers(seed=1)
    placements = contender(case, offers)
    check(case, offers, placements)
    assert 60 < outcome(case, offers, placements.placed).allocated <= 100
    assert np.array_equal(placements, contender(case, offers))


@pytest.mark.parametrize(
    ("pod", "nodes", "devices", "fault"),
    [
        ({"gpus": 0.6}, [0, 0], [1, 1], "node 0 has a device overfilled"),
        ({"cpu": 9}, [0, 0], [0, 0], "node 0 has CPU overfilled"),
        ({"memory": "9Gi"}, [0, 0], [0, 0], "node 0 has memory overfilled"),
        ({"gpus": 1, "gpu_types": ["A10"]}, [1, 0], [1, 1], "offer 1 is on a GPU type"),
        ({"gpus": 2}, [-1, 0], [0, 1], "offer 1 has the wrong number"),
        ({"gpus": 1}, [0, 1], [2, 2], "offer 1 has a device that its node lacks"),
        ({}, [0, 2], [0, 0], "offer 1 is on no known node"),
        ({}, [0], [0], "not as many placements"),
    ],
)
def test_the_check_catches(pod, nodes, devices, fault):
    case = workload([{"gpus": 2}, {"gpu_type": "A10"}], [pod])
    with pytest.raises(InvalidPlacementError, match=fault):
        check(case, np.array([0, 0]), Placements(np.array(nodes), np.array(devices)))


@pytest.mark.parametrize("pods", [4, 40])
def test_offers_are_added_to_or_thinned_to_130_percent(pods):
    offers = workload([{"gpus": 5}] * 2, [{"gpus": 1}] * pods).offers(seed=0)
    assert len(offers) == 13
    assert len(set(offers[:pods])) == min(pods, 13)


def test_the_figures_are_read_when_demand_reaches_100_percent():
    case = workload([{"gpus": 8}], [{"gpus": gpus} for gpus in (0, 0.5, 1, 2, 4, 8)])
    offers = np.array([4, 0, 3, 1, 1, 2, 5, 5])
    placed = np.array([True, False, False, True, False, True, False, False])
    found = outcome(case, offers, placed)
    assert found == Outcome(100 * 5.5 / 8, refused=(1, 1, 0, 1, 0, 0), offered=(1, 2, 1, 1, 1, 0))
    assert outcome(case, decisive(case, offers), placed[:7]) == found


def test_the_table_fails_a_peer_far_from_the_published_and_a_contender_below_fgd():
    means = {"best fit": 93.2, "FGD": 95.4, "another": 95.3}
    lines = section.allocation_lines("default", {name: [Outcome(mean, (), ())] for name, mean in means.items()})
    assert [cells[-1] for cells in lines] == ["**not met**", "met", "**not met**"]


@pytest.mark.parametrize(("contender", "published"), [("best fit", 92.86), ("FGD", 95.23)])
def test_one_seed_is_near_the_published_mean(shared, contender, published):
    files = (shared / "data" / "openb" / f"openb_{name}.csv" for name in ("node_list_gpu_node", "pod_list_default"))
    assert section.tried(section.Trial(*files, contender, 0)).allocated == pytest.approx(published, abs=0.5)
