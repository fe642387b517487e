from types import SimpleNamespace

import numpy as np
import pytest

import netrunner
from tests.support.amplifiers import QUICK, overdrive, plucks, recorded, write


@pytest.fixture(scope="session")
def captured(tmp_path_factory):
    """A model of a pedal whose recording was 700 samples late, and other playing to test it on."""
    folder, dry, new = tmp_path_factory.mktemp("captured"), plucks(8), plucks(3, seed=5)
    files = SimpleNamespace(
        dry=write(folder / "dry.wav", dry),
        wet=write(folder / "wet.wav", recorded(overdrive(dry), 700)),
        new=write(folder / "new.wav", new),
        new_wet=write(folder / "new-wet.wav", overdrive(new)),
        config=folder / "pedal.cfg",
    )
    netrunner.init(files.dry, files.config, target=files.wet, quiet=True)
    files.run = netrunner.train(files.config, out=folder / "run", overrides=QUICK, quiet=True)
    files.weights, files.samples = files.run.best, new.astype(np.float32)
    return files


@pytest.fixture(scope="session")
def with_knobs(tmp_path_factory):
    """The level knob scales the output. The sessions differ in latency and polarity."""
    folder, dry = tmp_path_factory.mktemp("knobs"), plucks(4)
    write(folder / "dry.wav", dry)
    rows = ["input,amp,level,room,take"]
    for level, latency, sign in [(2, 300, 1), (6, 300, 1), (10, 900, -1)]:
        write(folder / f"{level}.wav", recorded(overdrive(dry) * level / 10, latency, sign))
        rows.append(f"dry.wav,{level}.wav,{level},1,take {level}")
    table, config = folder / "takes.csv", folder / "takes.cfg"
    table.write_text("\n".join(rows))
    netrunner.init(table, config, target="amp", quiet=True)
    run = netrunner.train(config, out=folder / "run", overrides=QUICK, quiet=True)
    return SimpleNamespace(folder=folder, table=table, config=config, weights=run.best)
