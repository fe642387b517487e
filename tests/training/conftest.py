import pytest

from tests.support.runs import write_project


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A working folder that holds model.cfg and its text."""
    monkeypatch.chdir(tmp_path)
    write_project(tmp_path)
    return tmp_path
