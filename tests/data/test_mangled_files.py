"""Files of words, sound, text and arrays with random damage give results or clear errors."""

from pathlib import Path
from random import Random

import numpy as np
import pytest

from tests.support.sounds import save, word

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")

MODELS = Path(__file__).parents[1] / "fixtures" / "format-3"
PIECES = [b"", b"\n", b"\n\n", b"\t", b" ", b"\r", b"#", b",", b'"', b"\0", b"\xff\xff\xff\x7f"]


def sample(name):
    """Writes the file, and gives the command that reads it."""
    if name == "a.npz":
        np.savez(name, x=np.arange(24.0).reshape(4, 3, 2) ** 2, y=[0, 1, 0, 1])
        return ["init", name, "-o", "model.cfg"]
    if name == "a.csv":
        Path(name).write_text(f"file,note\n{save('a.wav', word('up', 1))},{'x' * 50}\n")
    elif name in ("tags.conll", "text.txt"):
        Path(name).write_bytes((MODELS / name).read_bytes()[:200].rpartition(b"\n")[0])
        return ["eval", MODELS / Path(name).with_suffix(".weights"), name, "--threads", 1]
    else:
        save(name, word("up", 1))
    return ["predict", MODELS / "audio.weights", name, "--threads", 1]


@pytest.mark.parametrize(
    "name", ["tags.conll", "text.txt", "a.wav", "a.flac", "a.ogg", "a.csv", "a.npz"]
)
def test_mangled_files_give_results_or_errors_that_name_them(run, name):
    command, random, statuses = sample(name), Random(0), set()
    whole = Path(name).read_bytes()
    for attempt in range(25):
        at = random.randrange(random.choice([60, len(whole)]))
        end = at + random.choice([0, 1, 4, len(whole)])
        Path(name).write_bytes(
            whole[:at] + random.choice(PIECES) + whole[end:] if attempt else whole
        )
        Path("model.cfg").unlink(missing_ok=True)
        outcome = run(*command)
        assert outcome.status == 0 or name in outcome.stderr
        statuses.add(outcome.status)
    assert statuses == {0, 2}
