"""From what the user typed to a config, and to the run that `--resume` means."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from netrunner.config import Config
from netrunner.config.overrides import PATH_KEYS, Override, is_frame, parse_overrides
from netrunner.config.reading import ConfigSource
from netrunner.support.errors import NetrunnerError
from netrunner.support.files import relative_path
from netrunner.training.run.folder import RESOLVED_CONFIG, RUNS, RunFolder


def config_path(source: ConfigSource) -> Path:
    """Its stem names the run, and data paths are relative to its folder."""
    if isinstance(source, Config):
        return source.folder / Path(source.source).name
    return Path("config" if isinstance(source, Mapping) else source)


def folder_to_resume(config: Path, out: Path | None) -> RunFolder:
    if out is None and config.name == RESOLVED_CONFIG:
        out = config.parent
    runs = (each for each in RunFolder.newest(config.stem) if _started_from(config, each))
    folder = RunFolder(out) if out else next(runs, None)
    if folder is None or not folder.checkpoint.is_file():
        raise NetrunnerError(
            f"there is no checkpoint to resume in {out or f'{RUNS} for {config}'}",
            "name the run's folder with --out, or leave out --resume to start a run",
        )
    return folder


def provenance(config: Path, folder: RunFolder) -> str:
    """The resolved config's first line. Configs of one name share a series of folders."""
    return f"# Resolved from {relative_path(config, folder.path)!a}\n"


def _started_from(config: Path, folder: RunFolder) -> bool:
    if not folder.config.exists():  # killed as it started
        return True
    return folder.config.read_bytes().startswith(provenance(config, folder).encode())


def portable_overrides(overrides: Iterable[Override], folder: Path) -> list[str]:
    """The last for each key, with paths relative to the config's folder, to store."""
    moved = _moving_paths(overrides, lambda path: relative_path(Path(path).expanduser(), folder))
    return list(map(str, moved))


def restored_overrides(stored: Iterable[str], folder: Path) -> list[Override]:
    return _moving_paths(parse_overrides(stored), lambda path: str(folder / path))


def cfg_for_folder(config: Config, folder: Path) -> str:
    """The config as text, with paths that work from that folder."""
    options = config.data_options
    paths = {
        key: relative_path(config.folder / Path(path).expanduser(), folder)
        for key in PATH_KEYS
        if (path := getattr(options, key))
    }
    return replace(config, data=options.model_copy(update=paths)).to_cfg()


def same_file(one: Path, other: Path) -> bool:
    return one.exists() and other.exists() and one.samefile(other)


def _moving_paths(overrides: Iterable[Override], move: Callable[[str], str]) -> list[Override]:
    latest: dict[tuple[str, str], Override] = {}
    for override in overrides:
        latest.pop(
            override[:2], None
        )  # order decides between rivals such as epochs and max_batches
        if not is_frame(override.value):
            moved = override._replace(value=move(override.value)) if override.is_path else override
            latest[override[:2]] = moved
    return list(latest.values())
