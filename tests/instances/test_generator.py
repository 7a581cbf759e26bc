from collections import Counter

import pytest

from instances.errors import InputError
from instances.generator import ADDITIONS, generate


def test_the_seed_decides_the_instance():
    assert generate(20, seed=1).digest == generate(20, seed=1).digest != generate(20, seed=2).digest


@pytest.mark.parametrize(("load", "busy"), [(0.7, 0.5), (2.5, 0.8), (0, 0)])
def test_load_and_busy_are_as_asked(load, busy):
    instance = generate(300, load, busy=busy)
    running = [job for job in instance.jobs if job.running]
    held = Counter((each.node, device) for job in running for each in job.running.replicas for device in each.gpus)
    up = sum(node.gpus for node in instance.nodes if node.state == "ready")
    free = sum(node.gpus for node in instance.nodes) - sum(job.gpus for job in running)
    assert len(instance.nodes) == 300
    assert set(held.values()) <= {1}
    assert len(held) / up == pytest.approx(busy, abs=0.07)
    assert sum(job.gpus * job.replicas for job in instance.jobs if not job.running) / free == pytest.approx(
        load, abs=0.05
    )


def test_the_load_changes_only_the_queue():
    light, heavy = generate(30, 0.5), generate(30, 3)
    assert light.nodes == heavy.nodes
    assert [job for job in light.jobs if job.running] == [job for job in heavy.jobs if job.running]


@pytest.mark.parametrize("addition", ADDITIONS)
def test_each_addition_adds_something_sound(addition):
    instance = generate(60, 2, additions=[addition])
    assert instance.digest != generate(60, 2).digest
    assert not instance.warnings


@pytest.mark.parametrize("nodes", range(1, 14))
def test_small_clusters_with_everything(nodes):
    instance = generate(nodes, 2, seed=nodes, additions=["all"])
    assert (len(instance.nodes), instance.warnings) == (nodes, ())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"nodes": 0}, "nodes: must be from 1 to 50,000, not 0"),
        ({"load": float("nan")}, "load: must be from 0 to 10, not NaN"),
        ({"busy": 2}, "busy: must be from 0 to 1"),
        ({"additions": ["queue"]}, 'did you mean "queues"'),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        generate(**arguments)
