from tests.kube.objects import job, namespace, node, pod


def test_emptying_removes_even_what_a_finalizer_holds(cluster):
    for item in (namespace("team"), node("a"), pod("p", node="a", namespace="team"), job("train", 2)):
        cluster.create(item)
    cluster.until(lambda: len(cluster.list("pods")) == 3)
    assert cluster.run("team/p")["status"]["phase"] == "Running"
    cluster.plane.empty()
    assert not cluster.list("pods") + cluster.list("nodes") + cluster.list("jobs")
    assert cluster.get("namespaces", "team") is None
    assert cluster.get("serviceaccounts", "berth/berth")
