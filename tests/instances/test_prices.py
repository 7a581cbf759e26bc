import pytest

from instances.errors import InputError
from instances.importers.prices import read_prices
from instances.reading import to_instance

GCP = """machine_type,gpu,gpus,vcpus,ram_gb,region,usd_hour,usd_hour_spot,usd_month_1y,usd_month_3y,listed_in_region
big,a100,2,24,170,east,8,2,3650,,1
big,a100,2,24,170,west,7,,,,1
big,a100,2,24,170,north,1,1,1,1,0
slice,a100,0.5,6,20,east,1,1,1,1,1
"""
SKYPILOT = (
    "InstanceType,vCPUs,MemoryGiB,AcceleratorName,AcceleratorCount,GpuInfo,Region,AvailabilityZone,Price,SpotPrice\n"
)


@pytest.fixture
def read(tmp_path):
    def offers(text, region=None):
        (tmp_path / "prices.csv").write_text(text)
        return read_prices(tmp_path / "prices.csv", region)

    return offers


def test_each_of_a_listed_machines_terms_is_an_offer_that_makes_nodes(read):
    nodes = to_instance({"nodes": [offer.node(1, boot_time="4m") for offer in read(GCP, "east")]}).nodes
    assert [(node.name, node.price, node.fixed_price, node.spot, node.state) for node in nodes] == [
        ("big-0", 8, 0, False, "launchable"),
        ("big-spot-0", 2, 0, True, "launchable"),
        ("big-1y-0", 0, 5, False, "ready"),
    ]
    assert {(n.gpus, n.gpu_type, n.cpu, n.memory, n.boot_time) for n in nodes} == {(2, "A100", 24, 170 * 2**30, 240)}
    assert [offer.name for offer in read(GCP)] == ["big-east", "big-spot-east", "big-1y-east", "big-west"]


def test_an_unlisted_region_and_bad_rows_are_named(read):
    with pytest.raises(InputError, match='nothing in the region "north", only in east, west'):
        read(GCP, "north")
    with pytest.raises(InputError, match=r"(?s)line 2: usd_hour: .*line 3: usd_hour: .*ambiguous"):
        read(GCP.replace("east,8", "east,-8").replace("west,7", 'west,"7,125"'))
    with pytest.raises(InputError, match="not a price catalogue"):
        read("a,b\n1,2\n")


def test_skypilot_gives_the_cheapest_zone(read):
    rows = [
        "p,8.0,61.0,V100,1.0,\"{'a': 1, 'b': 2}\",r,r-a,3.0,1.5",
        "p,8.0,61.0,V100,1.0,,r,r-b,3.0,1.0",
        "c,2,4,,,,r,,0.1,",
    ]
    offers = read(SKYPILOT + "\n".join(rows))
    assert [(each.name, each.price, each.gpus) for each in offers] == [("p", 3, 1), ("p-spot", 1, 1), ("c", 0.1, 0)]


def test_skypilot_hosts_are_joined_to_accelerators_that_are_priced_apart(read):
    rows = ["a2-highgpu-2g,24,170,,,,r,r-a,1.5,0.5", "a2-highgpu-2g,24,170,,,,r,r-b,1,0.1", ",,,A100,2,,r,r-a,6,2"]
    offers = read(SKYPILOT + "\n".join([*rows, "a9-new-8g,8,8,,,,r,r-a,1,1"]))
    assert [(each.price, each.gpus, each.gpu_type) for each in offers] == [(7.5, 2, "A100"), (2.5, 2, "A100")]


def test_the_published_catalogue_orders_its_terms(shared):
    offers = read_prices(shared / "data/gcp-prices/gpu_machines.csv", "us-central1")
    prices = {offer.terms: offer.price for offer in offers if offer.machine == "a2-highgpu-8g"}
    assert sorted(prices, key=prices.get) == ["3y", "spot", "1y", "on-demand"]


def test_unlike_machines_of_one_name_are_refused(read):
    with pytest.raises(InputError, match="line 6: gpus: differs from line 2"):
        read(GCP + "big,a100,4,24,170,east,16,,,,1\n")


def test_memory_that_would_overflow_is_refused(read):
    with pytest.raises(InputError, match=r"line 2: ram_gb: .* too large"):
        read(GCP.replace("170,east", "1e308,east"))
