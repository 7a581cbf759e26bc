"""What each release wrote, kept in `releases/` and never edited, must open whole in every later one."""

import gzip
import json
from importlib.metadata import version
from pathlib import Path

import pytest

from formulations.checker import check, check_front
from instances.decoding import decode
from instances.jobs import Job
from instances.policy_files import load_policy, with_policy
from instances.reading import load, load_front, load_plan, parse, parse_front, parse_plan
from instances.store import Store, digest_of
from optimizer.learn.runtimes import load_model

RELEASES = sorted(folder for folder in Path(__file__).with_name("releases").iterdir() if folder.is_dir())


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def expected(release):
    return json.loads((release / "expected.json").read_text())


@pytest.fixture
def store(release, tmp_path):
    for packed in (release / "store").glob("*.gz"):
        (tmp_path / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
    with Store.open(tmp_path) as opened:
        yield opened


def cut_to(now, then):
    """Without the fields that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: cut_to(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(cut_to, now, then))
    return now


def test_no_release_lacks_its_files():
    """With no folder, the other tests would be skipped."""
    assert {"0.1.0", version("berth-optimizer")} <= {folder.name for folder in RELEASES}


def test_the_instance_and_the_policy_mean_what_they_did(release, expected):
    instance = load(release / "instance.yaml")
    assert instance.digest == expected["instance"]
    assert with_policy(instance, load_policy(release / "policy.yaml")).digest == expected["under_the_policy"]


@pytest.mark.parametrize(
    ("name", "read", "checker"), [("plan.json", load_plan, check), ("front.json", load_front, check_front)]
)
def test_the_plan_and_the_front_lose_nothing_and_are_still_valid(release, expected, name, read, checker):
    document, written = read(release / name), decode((release / name).read_bytes())
    assert cut_to(document.model_dump(mode="json"), written) == written
    assert document.instance == expected["instance"]
    assert checker(load(release / "instance.yaml"), document).valid


def test_the_model_predicts_what_it_did(release, expected):
    then = expected["predictions"]
    now = load_model(release / "model.json.gz").predict([Job(**job) for job in then["jobs"]])
    assert list(now.median) == pytest.approx(then["median"], abs=1)
    assert list(now.upper) == pytest.approx(then["upper"], abs=1)


def test_the_store_is_brought_up_to_date_with_every_record(store, expected):
    assert store.is_current()
    lists = {
        "epochs": store.epochs.list(),
        "fronts": store.fronts.list(),
        "runs": store.runs.list(),
        "versions": store.policies.versions("everyday"),
        "changes": store.policies.changes(),
    }
    found = {name: [record.model_dump(mode="json") for record in records] for name, records in lists.items()}
    assert cut_to(found, expected["store"]) == expected["store"]
    assert store.policies.active() == lists["versions"][0]
    assert store.policies.put("everyday", {}, by="a later release").version == len(lists["versions"]) + 1


def test_the_store_s_documents_keep_their_digests_and_are_still_valid(store, expected):
    for listed, kind, read, checker in (
        ("epochs", "plan", parse_plan, check),
        ("fronts", "front", parse_front, check_front),
    ):
        for record in expected["store"][listed]:
            instance = parse(gzip.decompress(store.documents.get("instance", record["instance"])))
            answer = gzip.decompress(store.documents.get(kind, record[kind]))
            assert (instance.digest, digest_of(answer)) == (record["instance"], record[kind])
            assert checker(instance, read(answer)).valid
