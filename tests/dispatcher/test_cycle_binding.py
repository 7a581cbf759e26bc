"""The server checks nothing on a bind, so each of these would otherwise succeed."""

from dispatcher.acting import recheck
from dispatcher.cluster.api import UNANSWERED, ApiError
from tests.dispatcher.rig import codes, gang, names, rigged, rule
from tests.kube.objects import node, pod


def on(name):
    return {"nodeSelector": {"kubernetes.io/hostname": name}}


def test_binds_what_fits_and_says_why_the_rest_waits(cluster):
    with rigged(cluster, queues={"small": {"max": 1}}) as rig:
        rig.create(node("a"), node("b"), *gang("train", 2), *gang("short", 3)[:2], pod("huge", 16))
        rig.create(pod("greedy", 2, labels={"kueue.x-k8s.io/queue-name": "small"}))
        rig.create(pod("gated", schedulingGates=[{"name": "later"}]), pod("theirs", scheduler="other"))
        epoch = rig.epoch()
        assert (
            {name: at for name, at in rig.nodes().items() if at}.keys() == names(epoch.bound) == {"train-0", "train-1"}
        )
        wanting = {wait.pod["metadata"]["name"]: wait.wants_node for wait in epoch.waits}
        assert wanting == {"huge": True, "greedy": False, "short-0": False, "short-1": False}
        assert not rig.cycle.run().bound  # whether or not the watch has caught up


def test_drops_only_what_changed_while_planning(cluster):
    places = ["gone", "cordoned", "relabelled", "filled", "fine"]
    with rigged(cluster) as rig:
        rig.create(*(node(name) for name in places), *(pod(name, 4, **on(name)) for name in places))
        rig.create(*(pod(name, **on("fine")) for name in ("deleted", "remade", "resized")))
        rig.create(pod("small", 2, **on("filled")), pod("plain", 0, **on("filled")))

        def meddle():
            cluster.delete("nodes", "gone")
            cluster.patch("nodes", "cordoned", {"spec": {"unschedulable": True}})
            cluster.patch("nodes", "relabelled", {"metadata": {"labels": {"kubernetes.io/hostname": "other"}}})
            rig.create(pod("theirs", 5, scheduler="other", node="filled"))
            cluster.delete("pods", "deleted")
            cluster.delete("pods", "remade")
            rig.create(pod("remade", 64))
            bigger = {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "100"}}}]}}
            path = cluster.path("pods", "resized") + "/resize"
            cluster.request("PATCH", path, bigger, "application/strategic-merge-patch+json")

        epoch = rig.epoch(meddle)
        assert len(epoch.plan.placements) == 10
        assert {name for name, at in rig.nodes().items() if at} == {"fine", "small", "plain", "theirs"}
        assert set(codes(epoch).values()) == {"plan_outdated"} and epoch.again_in <= 1


def test_a_gang_falls_whole_and_rules_are_checked_against_other_pods(cluster):
    with rigged(cluster) as rig:
        rig.create(node("a"), node("b"), *gang("train", 2), pod("anchor", 0, node="a", labels={"app": "anchor"}))
        rig.create(pod("friend", 0, affinity=rule("podAffinity", app="anchor")), pod("alone", 0, **on("a")))
        rig.create(pod("shy", 0, affinity=rule("podAntiAffinity", app="loud"), **on("a")))

        def meddle():
            cluster.patch("nodes", "b", {"spec": {"unschedulable": True}})
            cluster.delete("pods", "anchor", grace=30)
            rig.create(pod("loud", 0, node="a", scheduler="other", labels={"app": "loud"}))

        epoch = rig.epoch(meddle)
        assert len(epoch.plan.placements) == 4
        assert names(epoch.bound) == {"alone"}


def test_a_spread_that_relied_on_dropped_placements_is_thinned(cluster):
    spread = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule"}
    spread["labelSelector"] = {"matchLabels": {"app": "web"}}
    with rigged(cluster) as rig:
        rig.create(node("a"), node("b"))
        rig.create(*(pod(f"web{n}", labels={"app": "web"}, topologySpreadConstraints=[spread]) for n in range(6)))
        epoch = rig.epoch(lambda: rig.create(pod("theirs", 8, node="b", scheduler="other")))
        assert len(epoch.plan.placements) == 6 and [each.node for each in epoch.bound] == ["a"]


def test_a_pod_follows_its_friend_without_delay(cluster):
    with rigged(cluster) as rig:
        rig.create(node("a"), pod("db", labels={"app": "db"}), pod("friend", affinity=rule("podAffinity", app="db")))
        assert rig.epoch().again_in == 0
        assert names(rig.epoch().bound) == {"friend"}


def test_a_refused_bind_strands_no_gang_and_takes_no_room(cluster):
    def refuse(path, send):
        if "/train-0/" in path:
            raise ApiError(403, "Forbidden", "a webhook says no")
        return send()

    with rigged(cluster) as rig:
        rig.create(node("a"), *gang("train", 2, 4))
        rig.intercept(refuse)
        assert codes(rig.epoch()) == {"train-0": "bind_failed", "train-1": "bind_failed"}
        assert not any(rig.nodes().values())
        rig.create(pod("next"))
        epoch = rig.epoch()
        assert names(epoch.bound) == {"next"} and codes(epoch)["train-0"] == "bind_failed"


def test_keeps_checking_during_a_burst(cluster, monkeypatch):
    monkeypatch.setattr(recheck, "WAVE", 1)
    with rigged(cluster) as rig:
        rig.create(node("a"), *(pod(f"p{index}") for index in range(4)))

        def cordon(path, send):
            cluster.patch("nodes", "a", {"spec": {"unschedulable": True}})
            rig.catch_up()
            return send()

        rig.intercept(cordon)
        assert len(rig.epoch().bound) == 1


def test_a_change_on_one_node_holds_up_no_other(cluster, monkeypatch):
    monkeypatch.setattr(recheck, "WAVE", 1)
    with rigged(cluster) as rig:
        rig.create(*(node(name) for name in "abc"), *(pod(name, **on(name)) for name in "abc"))
        filled = []

        def fill_another(path, send):
            if not filled:
                filled.append(min(set("abc") - {path.split("/")[-2]}))
                rig.create(pod("theirs", 8, node=filled[0], scheduler="other"))
                rig.catch_up()
            return send()

        rig.intercept(fill_another)
        epoch = rig.epoch()
        assert codes(epoch) == {filled[0]: "plan_outdated"} and len(epoch.bound) == 2


def test_the_server_itself_catches_what_the_mirror_has_not_seen(cluster):
    def race(path, send):
        name = path.split("/")[-2]
        if name in ("deleted", "remade"):
            cluster.delete("pods", name)
        if name == "remade":
            cluster.create(pod("remade", 64))
        if name == "twice":
            send()
        return send()

    with rigged(cluster) as rig:
        rig.create(node("a"), pod("deleted"), pod("remade"), pod("twice"))
        rig.intercept(race)
        assert names(rig.epoch().bound) == {"twice"}
        assert rig.nodes() == {"remade": None, "twice": "a"}


def test_an_unanswered_bind_holds_its_room_until_it_can_no_longer_land(cluster):
    def lose(path, send):
        if "/landed/" in path:
            send()
        raise ApiError(0, UNANSWERED, "no answer")

    with rigged(cluster) as rig:
        rig.create(node("a"), pod("landed", 4), pod("lost", 4))
        rig.intercept(lose)
        assert not rig.epoch().bound
        rig.intercept(None)
        rig.create(pod("next", 2))
        assert codes(rig.epoch()) == {"lost": "bind_unconfirmed", "next": "no_room"}
        rig.ahead = 20
        assert names(rig.epoch().bound) == {"lost"}


def test_a_stop_finishes_the_gang_begun_and_begins_no_other(cluster, monkeypatch):
    monkeypatch.setattr(recheck, "WAVE", 1)
    with rigged(cluster) as rig:
        rig.create(node("a"), *gang("one", 3, 1), *gang("two", 3, 1))
        rig.intercept(lambda path, send: rig.stop.set() or send())
        epoch = rig.epoch()
        assert len(epoch.bound) == len(epoch.waits) == 3 and len({each.job for each in epoch.bound}) == 1


def test_a_gang_that_fails_midway_is_completed_after_a_restart(cluster):
    def overload(path, send):
        if "/train-2/" in path:
            raise ApiError(429, "", "too many requests")
        return send()

    with rigged(cluster) as rig:
        rig.create(node("a"), *gang("train", 3, 2))
        rig.intercept(overload)
        assert codes(rig.epoch()).keys() == {"train-2"}
        rig.intercept(None)
        rig.restart()
        rig.create(pod("rival", 4))
        assert names(rig.epoch().bound) == {"train-2"}
