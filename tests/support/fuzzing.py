"""Seeded fuzzing of the config and weight-file parsers, under caps on memory and time.

python -m tests.support.fuzzing configs|weights FIRST_SEED COUNT
"""

import json
import random
import resource
import signal
import struct
import sys
import tempfile
import time
from collections import Counter
from functools import cache
from pathlib import Path
from zlib import crc32

import numpy as np
import yaml

from netrunner.config import config_from_dict, read_config
from netrunner.config.data_options import DataOptions
from netrunner.config.net_options import NetOptions
from netrunner.data import open_data
from netrunner.layers import LAYERS
from netrunner.layers.parts.data_shape import DataShape
from netrunner.network.wiring import Network
from netrunner.support.errors import NetrunnerError
from netrunner.weights import SavedModel, read_weights, write_weights
from tests.support.darknet_cases import LOADABLE, folder_of
from tests.support.weight_files import CFG, small_model

MEMORY_CAP = 2 << 30
SECONDS_CAP = 5  # of processor time, for each input
KEYS = sorted(
    {key for kind in [NetOptions, DataOptions, *LAYERS.values()] for key in kind.model_fields}
)
VALUES = [
    *[
        "0",
        "1",
        "1",
        "1",
        "2",
        "3",
        "-1",
        "4096",
        "16777216",
        "1e9",
        "1e99",
        "1e999",
        ".5",
        "nan",
        "inf",
        "auto",
        "true",
        "null",
        "~",
        "1,2",
        ",",
        "²",
        "٣",
    ],
    *[
        "tanh",
        "steps",
        "text",
        "series",
        "max,mean",
        "alexeyab",
        "[]",
        "{}",
        "[[1]]",
        "*a",
        "&a",
        "!!x",
        '"a,b"',
        "'",
        "\\",
        "\x00",
    ],
    "9" * 5000,
    "",
]
JSON_VALUES = [
    None,
    True,
    -1,
    0,
    3,
    1 << 39,
    1 << 70,
    1e308,
    float("nan"),
    "",
    "\ud800",
    [],
    [[]],
    {},
]
JSON_VALUES += [
    "auto",
    "text",
    "table",
    "series",
    "sequences",
    "arrays",
    "object",
    [0, 1 << 39] * 2,
]


def mutated_bytes(raw, chance):
    raw = bytearray(raw)
    for _ in range(chance.randint(1, 3)):
        # The ends hold the header and the footer.
        at = chance.choice(
            [chance.randrange(len(raw) + 1), chance.randrange(20), -chance.randrange(30)]
        )
        donor = chance.randrange(len(raw) + 1)
        piece = chance.choice([b"", chance.randbytes(1), b"\xff" * 4, raw[donor : donor + 9]])
        raw[at : at + chance.choice([0, len(piece), len(piece), 1, 4, len(raw)])] = piece
    return bytes(raw)


def mutated_lines(text, chance, separator):
    lines = text.split("\n")
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(lines))
        key = lines[at].partition(separator)[0]
        indent = key[: len(key) - len(key.lstrip())]
        value, section = chance.choice(VALUES), chance.choice(sorted(LAYERS))
        lines[at : at + 1] = chance.choice(
            [
                [],
                [f"{key}{separator}{value}"],
                [lines[at], f"{indent}{chance.choice(KEYS)}{separator}{value}"],
                [lines[at], f"[{section}]" if separator == "=" else f"- {section}"],
                [lines[at], chance.choice(lines)],
            ]
        )
    return "\n".join(lines)


def mutated_json(value, chance):
    if not value or not isinstance(value, dict | list) or chance.random() < 0.05:
        return chance.choice(JSON_VALUES)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.1:
        del value[key]
    elif isinstance(value, dict) and chance.random() < 0.1:
        value[chance.choice(KEYS)] = chance.choice(JSON_VALUES)
    else:
        value[key] = mutated_json(value[key], chance)
    return value


def sealed(front, description, version=1):
    """A file whose checksums are right, whatever is in it."""
    raw = front + description + struct.pack("<QII", len(description), crc32(description), version)
    return raw + struct.pack("<I", crc32(raw)) + b"NETRUNNR"


def unsealed(raw):
    start = len(raw) - 28 - int.from_bytes(raw[-28:-20], "little")
    return raw[:start], raw[start:-28]


@cache
def sample_configs():
    paths = [folder_of(case) / "model.cfg" for case in LOADABLE[::3]]
    texts = [CFG] * 10 + [path.read_text() for path in paths]
    parts = [read_config(path).to_dict() for path in paths] + [
        small_model().network.config.to_dict()
    ]
    return [("=", text) for text in texts] + [(": ", yaml.safe_dump(each)) for each in parts]


@cache
def sample_weights(folder):
    """Files with each type of codec."""
    write_weights(folder / "sample", small_model())
    samples = [(folder / "sample").read_bytes()] * 3
    rows = [f"{n // 20},2024-01-{n % 20 + 1:02},{n % 7 + 0.5},{'ab'[n % 2]}\n" for n in range(200)]
    (folder / "rows.csv").write_text("shop,day,sales,kind\n" + "".join(rows))
    np.savez(folder / "rows.npz", x=np.ones((20, 2)), y=np.arange(20.0)[:, None])
    head = {"connected": {"output": "auto", "activation": "linear"}}
    ordered = {"id": "shop", "time": "day", "target": "sales"}
    for data, body in [
        ({"type": "table", "target": "sales", "features": "shop,kind"}, []),
        ({"type": "series", **ordered}, [{"gru": {"last": 1}}]),
        ({"type": "sequences", **ordered}, ["gru"]),
        ({"type": "arrays", "train": folder / "rows.npz"}, []),
    ]:
        net = {"time_steps": 2, "max_batches": 1}
        parts = {
            "net": net,
            "data": {"train": folder / "rows.csv", **data},
            "layers": [*body, head],
        }
        config = config_from_dict(parts)
        codec = open_data(config).codec
        network = Network(config, codec.shape)
        write_weights(folder / "sample", SavedModel(network, network.fresh_weights(), codec))
        samples.append((folder / "sample").read_bytes())
    return samples


def try_config(chance, folder):
    separator, text = chance.choice(sample_configs())
    raw = mutated_lines(text, chance, separator).encode()
    path = folder / ("a.cfg" if separator == "=" else "a.yaml")
    path.write_bytes(mutated_bytes(raw, chance) if chance.random() < 0.3 else raw)
    config = read_config(path)
    assert config_from_dict(config.to_dict()) == config
    Network(config, DataShape(config.net.inputs or 3, 3))


def try_weights(chance, folder):
    path, kind = folder / "a.weights", chance.randrange(5)
    raw = original = chance.choice(sample_weights(folder))
    front, description = unsealed(raw)
    config = None
    if kind == 0:
        raw = mutated_bytes(raw, chance)
    elif kind == 1:
        raw = sealed(
            *(mutated_bytes(p, chance) if chance.random() < 0.6 else p for p in unsealed(raw))
        )
    elif kind in (2, 3):
        raw = sealed(front, json.dumps(mutated_json(json.loads(description), chance)).encode())
    else:
        case = folder_of(chance.choice(LOADABLE))
        raw, text = (case / "model.weights").read_bytes(), (case / "model.cfg").read_text()
        if chance.random() < 0.5:
            raw = mutated_bytes(raw, chance)
        else:
            text = mutated_lines(text, chance, "=")
        (folder / "a.cfg").write_text(text)
        config = read_config(folder / "a.cfg")
    path.write_bytes(raw)
    saved = read_weights(path, config)
    assert kind or raw == original, "a changed file was loaded"
    shapes = {name: parameter.shape for name, parameter in saved.network.parameters.items()}
    assert {name: array.shape for name, array in saved.arrays.items()} == shapes


def give_up(*_):
    raise RuntimeError(f"an input took over {SECONDS_CAP} s")


def main(parser, first, count):
    attempt, tally, slowest = {"configs": try_config, "weights": try_weights}[parser], Counter(), 0
    signal.signal(signal.SIGPROF, give_up)
    with tempfile.TemporaryDirectory() as folder:
        if parser == "weights":
            sample_weights(Path(folder))
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        for seed in range(first, first + count):
            signal.setitimer(signal.ITIMER_PROF, SECONDS_CAP)
            started = time.process_time()
            try:
                attempt(random.Random(seed), Path(folder))
                tally["read"] += 1
            except NetrunnerError as error:
                clear = error.where and error.fix and len(str(error)) < 1000
                tally["refused" if clear else "failed"] += 1
                if not clear:
                    print(f"seed {seed}: unclear: {str(error)[:300]!r}", file=sys.stderr)
            except Exception as error:
                tally["failed"] += 1
                print(f"seed {seed}: {repr(error)[:300]}", file=sys.stderr)
            slowest = max(slowest, time.process_time() - started)
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(json.dumps({**tally, "slowest_seconds": round(slowest, 3)}))
    return bool(tally["failed"])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
