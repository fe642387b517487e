"""The CPU back end computes what the float64 reference does, however the work is shared."""

import pytest

from netrunner.backends.cpu import sharing
from netrunner.backends.cpu.backend import CpuBackend
from netrunner.backends.cpu.target import available_builds, choose_target
from tests.support.random_networks import assert_conforms, random_case

needs_bf16 = pytest.mark.skipif(not choose_target().bf16, reason="no bf16 on this processor")


@pytest.fixture(autouse=True)
def every_thread_works(monkeypatch):
    """Small cases would otherwise be left to one thread."""
    monkeypatch.setattr(sharing, "THREAD_COST", 1)
    monkeypatch.setattr(sharing, "_MEETING_COST", 100)


@pytest.mark.parametrize("seed", range(30))
def test_float32_matches_the_reference(seed):
    assert_conforms(random_case(seed, 70, smooth=True), CpuBackend(threads=1 + seed % 4), 1e-5)


@needs_bf16
@pytest.mark.parametrize("seed", range(30, 45))
def test_bf16_matches_the_reference(seed):
    assert_conforms(random_case(seed, 70, smooth=True), CpuBackend("bf16", 1 + seed % 3), 2e-2)


@pytest.mark.parametrize("build", available_builds()[1:])
@pytest.mark.parametrize("seed", range(45, 49))
def test_narrower_builds_match_the_reference(build, seed):
    assert_conforms(random_case(seed, 40, smooth=True), CpuBackend(threads=2, build=build), 1e-5)
