import os

import pytest

from netrunner.support import resources


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Control groups of our own making, on a host with 16 cores."""
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


def test_without_limits_every_allowed_core_is_used(container):
    container({"membership": "0::/", "cpu.max": "max 100000", "memory.max": "max"})
    assert resources.usable_cores() == 16
    assert resources.available_memory() > 1 << 26


def test_the_tightest_limit_of_any_ancestor_counts(container):
    container(
        {
            "membership": "0::/pod/job",
            "pod/cpu.max": "250000 100000",
            "pod/job/cpu.max": "800000 100000",
            "pod/memory.max": "5000000",
            "pod/memory.stat": "anon 1000000\nfile 3000000\n",
        }
    )
    assert (resources.usable_cores(), resources.available_memory()) == (3, 4_000_000)


def test_first_version_control_groups_count_too(container):
    container(
        {
            "membership": "4:memory:/docker/a\n2:cpu,cpuacct:/docker/a\n",
            "cpu,cpuacct/cpu.cfs_quota_us": "50000",
            "cpu,cpuacct/cpu.cfs_period_us": "100000",
            "memory/memory.limit_in_bytes": "5000000",
            "memory/memory.stat": "total_rss 2000000\n",
        }
    )
    assert (resources.usable_cores(), resources.available_memory()) == (1, 3_000_000)


@pytest.mark.parametrize(
    ("variable", "value"), [("MPI_LOCALNRANKS", "4"), ("SLURM_STEP_TASKS_PER_NODE", "4(x2),3")]
)
def test_ranks_on_one_host_divide_its_cores_once(container, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    assert resources.usable_cores() == 4
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(16 if process else 4))
    assert resources.usable_cores() == 4
