"""Which files a folder stands for."""

import pytest

from netrunner.support.errors import DataError
from netrunner.tables.sources import listing
from netrunner.tables.sources.opening import files_of
from netrunner.tables.sources.sound_folder import sound_files


@pytest.mark.parametrize(("suffix", "find"), [("csv", files_of), ("wav", sound_files)])
def test_links_are_followed_but_no_folder_is_read_twice(tmp_path, suffix, find):
    for name in ("data/week1/a", "data/.old/b", "data/week1/.c", "elsewhere/d"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / f"{name}.{suffix}").touch()
    data = tmp_path / "data"
    for link, target in {"latest": "week1", "week1/up": "..", "week2": "../elsewhere"}.items():
        (data / link).symlink_to(target)
    assert find(data) == [data / f"week1/a.{suffix}", data / f"week2/d.{suffix}"]


def test_a_huge_folder_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "MAX_FOLDER_ENTRIES", 3)
    for number in range(4):
        (tmp_path / f"{number}.log").touch()
    with pytest.raises(DataError, match="holds over 3 files and folders"):
        files_of(tmp_path)
