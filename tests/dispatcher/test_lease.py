from types import SimpleNamespace

import pytest

from dispatcher.cluster.api import FORBORNE, Api, ApiError
from dispatcher.cluster.lease import LEASE, PAUSED, Lease

KEY = "berth/berth"


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr("dispatcher.cluster.lease.time", clock)
    return clock


@pytest.fixture
def rivals(cluster, clock):
    leases = [Lease(Api(cluster.kubeconfig), "berth", "berth", 20) for _ in range(2)]
    for lease in leases:
        lease.attempt()
    return leases


def leading(rivals):
    return [lease.is_held() for lease in rivals]


def test_a_renewed_lease_stays_with_its_holder(rivals, clock):
    for clock.now in range(0, 60, 5):
        for lease in rivals:
            lease.attempt()
        assert leading(rivals) == [True, False]
    assert rivals[0].term == 1


def test_a_silent_leader_is_fenced_before_another_takes_over(cluster, rivals, clock):
    first, second = rivals
    cluster.patch(LEASE, KEY, {"spec": {"renewTime": "2001-01-01T00:00:00.000000Z"}})  # its clock may be anywhere
    second.attempt()
    for clock.now, expected in [(9, [True, False]), (11, [False, False]), (19, [False, False]), (21, [False, True])]:
        second.attempt()
        assert leading(rivals) == expected
    first.attempt()
    assert (first.is_held(), first.holder) == (False, second.identity)
    assert cluster.get(LEASE, KEY)["spec"]["leaseTransitions"] == 1


def test_a_released_lease_is_taken_at_once_and_stays_paused(cluster, rivals):
    cluster.patch(LEASE, KEY, {"metadata": {"annotations": {PAUSED: "true"}}})
    rivals[0].close()
    rivals[1].attempt()
    assert leading(rivals) == [False, True]
    assert rivals[1].is_paused


def test_deleting_the_lease_does_not_make_two_leaders(cluster, rivals):
    cluster.delete(LEASE, KEY)
    for lease in reversed(rivals):
        lease.attempt()
    assert leading(rivals) == [True, False]


def test_nothing_else_is_written_without_it(cluster):
    api = Api(cluster.kubeconfig)
    lease = Lease(api, "default", "berth")
    lease.attempt()
    assert "needs the right to get, create and update the lease default/berth" in lease.fault.message
    with pytest.raises(ApiError) as caught:
        api.send("POST", "/api/v1/namespaces/default/pods/p/binding", {})
    assert caught.value.reason == FORBORNE
