import pytest

from deploy.local.chart import render
from tests.api.conftest import EPOCH, serving
from tests.kube.objects import namespace

pytestmark = pytest.mark.usefixtures("kubernetes_programs")
ALONE = ["service.enabled=true", "service.tokensSecret=keys"]
SHARED = [*ALONE, "service.replicas=3", "service.databaseSecret=db"]
SECRET = "0123456789abcdefghijklmnop"


def pods(items):
    return {item["metadata"]["name"]: item["spec"]["template"] for item in items if item["kind"] == "Deployment"}


@pytest.mark.parametrize(
    ("values", "cause"), [(ALONE[:1], "tokensSecret must name"), (SHARED[:3], "needs service.databaseSecret")]
)
def test_an_open_service_and_replicas_that_share_nothing_are_refused(values, cause):
    with pytest.raises(ValueError, match=cause):
        render("berth", "berth", *values)


def test_the_dispatcher_asks_it_and_sees_only_its_own_token():
    found = pods(render("b", "ns", *ALONE, "service.tlsSecret=tls", "serverCaSecret=tls"))
    spec = found["b"]["spec"]
    assert {
        "--server=https://b-service.ns.svc:8080",
        "--server-token-file=/etc/berth-token/token",
        "--server-ca=/etc/berth-ca/ca.crt",
    } <= set(spec["containers"][0]["args"])
    secrets = [volume["secret"] for volume in spec["volumes"] if "secret" in volume]
    assert [item["key"] for secret in secrets for item in secret["items"]] == ["token", "ca.crt"]
    assert found["b"]["metadata"]["labels"] != found["b-service"]["metadata"]["labels"]


@pytest.mark.parametrize("values", [ALONE, [*SHARED, "service.tlsSecret=tls", "serverCaSecret=tls"]])
def test_the_server_accepts_it_at_the_restricted_level(cluster, values):
    cluster.create(namespace("strict", {"pod-security.kubernetes.io/enforce": "restricted"}))
    items = render("trial", "strict", *values)
    for item in items:
        cluster.request("POST", cluster.path(item).rpartition("/")[0] + "?fieldValidation=Strict&dryRun=All", item)
    spec = pods(items)["trial-service"]["spec"]
    cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "namespace": "strict"}, "spec": spec})


@pytest.mark.parametrize("backend", ["sqlite", "postgresql"])
def test_the_command_runs_with_the_charts_arguments(tmp_path, request, backend):
    shared = backend == "postgresql"
    (container,) = pods(render("b", "ns", *(SHARED if shared else ALONE)))["b-service"]["spec"]["containers"]
    command, *flags = container["args"]
    for mount in container["volumeMounts"][:2]:
        flags = [flag.replace(mount["mountPath"], str(tmp_path)) for flag in flags]
    (tmp_path / "tokens").write_text(f"dispatcher write {SECRET}\n")
    if shared:
        (tmp_path / "url").write_text(request.getfixturevalue("postgres_url"))
    assert (command, flags[:2]) == ("serve", ["--host=0.0.0.0", "--port=8080"])
    with serving(*flags[2:]) as served:
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            assert served.client.get(container[probe]["httpGet"]["path"]).is_success
        assert served.client.post("/v1/solve", json=EPOCH).status_code == 401
        served.client.headers["Authorization"] = f"Bearer {SECRET}"
        assert served.client.post("/v1/solve", json=EPOCH).headers["Berth-Epoch"]
        assert served.client.get("/v1/status").json()["store"]["backend"] == backend
