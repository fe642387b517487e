"""[route] and [shortcut] mean what each fork's source says, in bare files and in exports."""

import struct

import numpy as np
import pytest

from netrunner.api.model import Model
from netrunner.config import parse_config
from netrunner.interop.darknet.conversion import to_darknet
from netrunner.interop.darknet.forks import matching_forks
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError
from netrunner.weights import SavedModel, read_weights

VERSIONS = {"pjreddie": (0, 2, 0), "alexeyab": (0, 2, 5)}
DENSE = "[connected]\noutput=4\nactivation=linear\n"
TRUNK = "[net]\ninputs=4\n" + DENSE * 3
RANDOM = np.random.default_rng(0)
BLOCKS, X = RANDOM.standard_normal((3, 5, 4), np.float32), RANDOM.standard_normal((2, 4))


def read(folder, ending, fork):
    (folder / "bare").write_bytes(struct.pack("<3iQ", *VERSIONS[fork], 0) + BLOCKS.tobytes())
    return read_weights(folder / "bare", parse_config(TRUNK + ending.replace(" ", "\n")))


@pytest.mark.parametrize(
    ("fork", "ending", "meaning"),
    [
        ("pjreddie", "[route] layers=-1,0", lambda a, b, c: np.hstack([c, a])),
        ("pjreddie", "[route] layers=-2 [shortcut] from=-2", lambda a, b, c: b + c),
        ("pjreddie", "[shortcut] from=0 activation=relu", lambda a, b, c: np.maximum(c + a, 0)),
        ("pjreddie", "[shortcut] from=-3 alpha=2 beta=3", lambda a, b, c: 2 * c + 3 * a),
        ("alexeyab", "[shortcut] from=-3 alpha=2 beta=3", lambda a, b, c: c + a),
        ("alexeyab", "[shortcut] from=-3,1", lambda a, b, c: c + a + b),
        ("pjreddie", "[shortcut] from=-3,1", lambda a, b, c: c + a),
        (
            "alexeyab",
            "[route] layers=0,1 groups=2 group_id=1",
            lambda a, b, c: np.c_[a[:, 2:], b[:, 2:]],
        ),
        ("pjreddie", "[route] layers=0 groups=2 group_id=1", lambda a, b, c: a),
    ],
)
def test_a_bare_file_runs_as_in_its_fork_and_goes_back(fork, ending, meaning, tmp_path):
    outputs = [X]
    for block in BLOCKS:
        outputs.append(outputs[-1] @ block[1:].T + block[0])
    saved, expected = read(tmp_path, ending, fork), meaning(*outputs[1:])
    np.testing.assert_allclose(Model(saved, "reference").predict(X), expected, atol=1e-4)
    stock = to_darknet(saved)
    assert b"".join(stock.weights) == (tmp_path / "bare").read_bytes()
    again = read_weights(tmp_path / "bare", parse_config(stock.cfg))
    np.testing.assert_allclose(Model(again, "reference").predict(X), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("name=top [route] layers=top", "reads layers=0"),
        ("[softmax] [route] layers=0", "gives only the last layer's"),
    ],
)
def test_what_darknet_would_read_otherwise_is_refused(ending, cause, tmp_path):
    with pytest.raises(ConfigError, match=cause):
        read(tmp_path, ending, "pjreddie")


def network_of(layers):
    return Network(parse_config(f"[net] inputs=1 {layers}".replace(" ", "\n")))


def test_names_are_exported_as_numbers():
    network = network_of("[connected] name=first [connected] [shortcut] from=first")
    cfg = to_darknet(SavedModel(network, network.fresh_weights())).cfg
    assert "from=-2" in cfg
    assert "first" not in cfg


@pytest.mark.parametrize(
    ("layers", "forks"),
    [
        ("[lstm] [lstm] [shortcut] from=-2", ["alexeyab"]),
        ("[gru] [dropout] [connected] [shortcut] from=-2", []),
        ("[lstm] [lstm] [route] layers=-1,-2 [connected]", ["pjreddie", "alexeyab"]),
        ("[connected] [shortcut] from=input", []),
        ("[connected] [cost] type=logistic", []),
    ],
)
def test_only_forks_that_compute_the_wiring_are_offered(layers, forks):
    assert matching_forks(network_of(layers)) == forks
