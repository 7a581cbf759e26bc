import os

import pytest

from solvers.cores import allowed_cores

VERSION_1 = {"cpu/job/cpu.cfs_quota_us": "300000\n", "cpu/job/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        pytest.param("", {}, 16, id="no cgroups"),
        pytest.param("0::/", {"cpu.max": "max 100000\n"}, 16, id="no quota"),
        pytest.param("0::/", {"cpu.max": "250000 100000\n"}, 2, id="rounded down"),
        pytest.param("0::/", {"cpu.max": "50000 100000\n"}, 1, id="at least one"),
        pytest.param("0::/pod/app", {"pod/cpu.max": "400000 100000", "pod/app/cpu.max": "max 100000"}, 4, id="parent"),
        pytest.param("5:memory:/other\n4:cpu,cpuacct:/job", VERSION_1, 3, id="version 1"),
        pytest.param("4:cpu:/job", {**VERSION_1, "cpu/job/cpu.cfs_quota_us": "-1\n"}, 16, id="version 1, no quota"),
    ],
)
def test_cgroup_quotas_count(tmp_path, monkeypatch, membership, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)), raising=False)
    tree = {"proc/self/cgroup": membership, **{f"sys/fs/cgroup/{name}": text for name, text in files.items()}}
    for name, text in tree.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert allowed_cores(tmp_path) == cores
