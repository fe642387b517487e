"""What tells a resumed run or search that its data has changed."""

import os
from hashlib import sha256
from pathlib import Path

from netrunner.config import Config
from netrunner.config.data_options import DataOptions
from netrunner.data.sources import DataSource, SoundPair, data_sources, digest_of


def data_digests(config: Config) -> list[str]:
    """Of the training data, then of any validation data."""
    sources, options = data_sources(config), config.data_options
    if options.kind == "effect":
        return [_pairs_digest(source, options) for source in sources]
    if options.type == "audio":
        return [_sound_digest(source, options) for source in sources]
    return list(map(digest_of, sources))


def _pairs_digest(source: DataSource, options: DataOptions) -> str:
    from netrunner.data.effect.pairs import decide_columns, listed_pairs  # slow to import

    columns = None if isinstance(source, SoundPair) else decide_columns(source, options)[0]
    pairs = listed_pairs(source, options, columns)
    parts = [(digest_of(x.input), digest_of(x.target), x.knobs) for x in pairs]
    return sha256(repr(parts).encode()).hexdigest()


def _sound_digest(source: DataSource, options: DataOptions) -> str:
    """It covers the files that a table lists, and the folders that give files their classes."""
    from netrunner.data.audio.clips import paths_in  # slow to import
    from netrunner.data.audio.listing import audio_column
    from netrunner.tables.sources.sound_folder import holds_sound, sound_files
    from netrunner.tables.table import Table

    if isinstance(source, Path) and holds_sound(source):
        files = sound_files(source)
        labels = "/".join(each.absolute().parent.name for each in files)
    else:
        table, labels = Table(source, options), digest_of(source)
        column = options.audio or audio_column(table)
        files = paths_in(table.read({column: "text"}), column) if column else []
    return sha256(os.fsencode(labels + "".join(map(digest_of, files)))).hexdigest()
