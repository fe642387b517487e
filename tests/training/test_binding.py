"""A rank that its launcher has confined to one core says so."""

import os

import pytest

from netrunner.support import resources


@pytest.mark.parametrize(
    ("allowed", "ranks", "notes"), [(1, 1, 1), (2, 2, 1), (16, 1, 0), (1, 16, 0)]
)
def test_only_idle_cores_are_pointed_out(allowed, ranks, notes, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    monkeypatch.setattr(resources, "_allowed_cores", lambda process: allowed)
    assert resources.binding_notes() == []
    for name in ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"):
        monkeypatch.setenv(name, str(ranks))
    assert len(resources.binding_notes()) == notes
