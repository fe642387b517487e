import shutil
import struct

import numpy as np
import pytest

from netrunner.config import parse_config
from netrunner.interop.darknet.conversion import to_darknet
from netrunner.interop.darknet.forks import matching_forks
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError, WeightsError
from netrunner.weights import SavedModel, read_weights, write_weights
from tests.support.darknet_cases import LOADABLE, folder_of, load_case

NET = "[net]\ninputs=7\n"
TWO_LAYERS = NET + "[lstm]\noutput=13\n[connected]\noutput=5\n"
VERSIONS = {"pjreddie": (0, 2, 0), "alexeyab": (0, 2, 5)}
LSTM = 4 * (13 + 13 * 13) + 4 * (13 + 13 * 7)
HEAD = 5 + 5 * 13


@pytest.fixture
def read(tmp_path):
    """Reads a bare file that counts from 0, under a cfg's text."""

    def read_counting(cfg, floats, fork="pjreddie", **options):
        header = struct.pack("<3iQ", *VERSIONS[fork], 0)
        (tmp_path / "bare").write_bytes(header + np.arange(floats, dtype="<f4").tobytes())
        return read_weights(tmp_path / "bare", parse_config(cfg, "model.cfg"), **options)

    return read_counting


def assert_same_arrays(one, other):
    assert list(one.arrays) == list(other.arrays)
    assert all(np.array_equal(one.arrays[name], other.arrays[name]) for name in one.arrays)


@pytest.mark.parametrize("case", LOADABLE)
def test_a_bare_file_goes_back_to_darknet_as_it_came(case, tmp_path):
    saved = load_case(case)
    stock = to_darknet(saved)
    raw = b"".join(stock.weights)
    assert (raw == (folder_of(case) / "model.weights").read_bytes()) != ("transposed" in case)
    (tmp_path / "again").write_bytes(raw)
    again = read_weights(tmp_path / "again", parse_config(stock.cfg))
    assert_same_arrays(again, saved)
    assert again.network.layers == saved.network.layers


@pytest.mark.parametrize("case", ["pj-lstm-bn", "pj-gru-tanh", "ab-batchnorm", "ab-lstm-bn"])
def test_darknet_finds_its_own_body_in_a_file_of_ours(case, tmp_path):
    write_weights(tmp_path / "ours", load_case(case))
    ours, bare = (tmp_path / "ours").read_bytes(), (folder_of(case) / "model.weights").read_bytes()
    assert ours[:8] + ours[12 : len(bare)] == bare[:8] + bare[12:]


def test_a_dialect_overrides_the_header(tmp_path):
    raw = (folder_of("ab-lstm") / "model.weights").read_bytes()
    (tmp_path / "misleading").write_bytes(struct.pack("<3i", 0, 2, 0) + raw[12:])
    config = parse_config((folder_of("ab-lstm") / "model.cfg").read_text())
    saved = read_weights(tmp_path / "misleading", config, "AlexeyAB")
    assert_same_arrays(saved, load_case("ab-lstm"))


def test_a_file_without_its_cfg_asks_for_it():
    with pytest.raises(WeightsError, match="--config"):
        read_weights(folder_of("pj-lstm") / "model.weights")


def test_swapped_arguments_and_other_formats_are_named(tmp_path):
    config = parse_config(TWO_LAYERS)
    with pytest.raises(WeightsError, match="text, not weights"):
        read_weights(folder_of("pj-lstm") / "model.cfg", config)
    archive = shutil.make_archive(tmp_path / "model", "zip", folder_of("pj-lstm"))
    with pytest.raises(WeightsError, match="zip archive"):
        read_weights(archive, config)


@pytest.mark.parametrize(
    ("floats", "suspect"),
    [
        (LSTM + 9 + 9 * 13, "it would fit if layer 1 ([connected] on line 5) had output=9"),
        (4 * 420 + 4 * 160 + 105, "it would fit if layer 0 ([lstm] on line 3) had output=20"),
        (LSTM + HEAD + 8 * 3 * 13, "layer 0 ([lstm] on line 3) had batch_normalize=1"),
        (LSTM, "it ends just before layer 1"),
        (LSTM - 100, "it ends inside layer 0"),
        (LSTM + HEAD + 1, "4 bytes are left over after layer 1"),
        (LSTM * 3 // 4 + HEAD, "it would fit if layer 0 ([lstm] on line 3) were a [gru]"),
    ],
)
def test_a_misfit_gives_both_sizes_and_the_likely_layer(read, floats, suspect):
    with pytest.raises(WeightsError) as refusal:
        read(TWO_LAYERS, floats)
    sizes = f"has {20 + 4 * floats:,} bytes, but model.cfg needs {20 + 4 * (LSTM + HEAD):,}"
    assert sizes in str(refusal.value)
    assert suspect in str(refusal.value)


def test_a_misfit_that_another_fork_explains_names_that_fork(read):
    with pytest.raises(WeightsError, match="--dialect alexeyab"):
        read(NET + "[rnn]\noutput=3\nhidden=2\n", 16 + 6 + 9)


def test_dontload_consumes_no_bytes_and_leaves_fresh_weights(read):
    saved = read(TWO_LAYERS.replace("output=13", "output=13\ndontload=1"), HEAD)
    assert saved.arrays["1.bias"].tolist() == [0, 1, 2, 3, 4]
    fresh = saved.network.fresh_weights()["0.input.weights"]
    assert np.array_equal(saved.arrays["0.input.weights"], fresh)


def test_dontloadscales_skips_the_three_vectors(read):
    layer = "[connected]\noutput=2\nbatch_normalize=1\n"
    saved = read(f"{NET}{layer}dontloadscales=1\n{layer}", 16 + 12)
    found = {name: array.tolist() for name, array in saved.arrays.items()}
    assert (found["0.scale"], found["0.mass"]) == ([1, 1], [0, 0])
    assert (found["1.bias"], found["1.variance"], found["1.mass"]) == ([16, 17], [26, 27], [1, 1])


def test_alexeyabs_files_from_before_batchnorm_had_a_bias_load(read):
    saved = read(NET + "[batchnorm]\n", 21, "alexeyab")
    assert not saved.arrays["0.bias"].any()
    assert saved.arrays["0.scale"].tolist() == list(range(7))


def test_each_fork_has_its_own_defaults(read):
    def defaults(fork):
        config = read(NET + "[dropout]\n", 0, fork).network.config
        return config.layers[0].probability, config.net.eps, config.net.batch_norm

    assert defaults("pjreddie") == (0.5, 1e-7, "pjreddie")
    assert defaults("alexeyab") == (0.2, 1e-6, "alexeyab")


def test_a_key_that_the_fork_ignores_is_noted():
    (note,) = load_case("ab-gru-tanh").network.config.notes
    assert "ignoring tanh, as AlexeyAB's darknet does" in note


@pytest.mark.parametrize(
    ("line", "ours", "theirs"),
    [
        ("activation=tanh # why", "activation=tanh", "reads activation=relu"),
        ("activation=TANH", "activation=tanh", "reads activation=relu"),
        ("activation=sigmoid", "activation=logistic", "reads activation=relu"),
        ("activation=gelu", "activation=gelu", "reads activation=relu"),
        ("Activation=tanh", "activation=tanh", "knows no 'Activation'"),
        ("batch_normalize=true", "batch_normalize=1", "reads batch_normalize=0"),
        ("dontload=yes", "dontload=1", "reads dontload=0"),
        ("output=1e1", "output=10", "reads output=1"),
        ("output=1_0", "output=10", "reads output=1"),
        ('output="1"', "output=1", "reads output=0"),
        ("output\xa0=2", "output=2", "knows no 'output\xa0'"),
    ],
)
def test_a_line_that_darknet_reads_otherwise_is_refused_with_both_readings(
    read, line, ours, theirs
):
    with pytest.raises(ConfigError) as refusal:
        read(f"{NET}[connected]\n{line}\n", 8)
    assert str(refusal.value).startswith(f"model.cfg:4: netrunner reads {ours}, but pjreddie's")
    assert refusal.value.cause.endswith(theirs)


@pytest.mark.parametrize(
    "cfg",
    [
        NET + "[connected]\noutput = 1 # units\nactivation=relu # read as relu anyway\n",
        NET + "[connected]\nOutput=1\n",
        NET + "B1=.8\nsteps=1, 2\nscales=.1,.5,.2\npolicy=steps\n[connected]\n[cost]\ntype=L1\n",
        NET + "optimizer=adamw\npolicy=cosine\n[connected]\nfreeze=1\n",
        NET.replace("\n", "\r\n") + "[Connected] ; darknet would crash here\r\n",
    ],
)
def test_lines_with_one_reading_pass(read, cfg):
    assert read(cfg, 8).arrays["0.weights"].ravel().tolist() == list(range(1, 8))


@pytest.mark.parametrize("line", ["reverse=1", "reset_after=1", "layer_norm=1"])
def test_darknets_weights_never_run_under_options_that_it_lacks(read, line):
    with pytest.raises(ConfigError, match=f"model.cfg:4: netrunner reads {line}, but .* ignores"):
        read(f"{NET}[gru]\n{line}\n", 30)


def test_a_layer_that_darknet_lacks_must_start_fresh(read):
    with pytest.raises(WeightsError, match="dontload=1"):
        read(NET + "[connected]\n[elman]\n", 8)
    assert "1.input.weights" in read(NET + "[connected]\n[elman]\ndontload=1\n", 8).arrays


@pytest.mark.parametrize(
    ("text", "forks"),
    [
        ("[gru]\n[softmax]", ["pjreddie", "alexeyab", "old"]),
        ("[lstm]\nrecurrent_dropout=.1\nforget_bias=1", ["pjreddie", "alexeyab"]),
        ("[gru]\ntanh=1", ["pjreddie"]),
        ("[connected]\nactivation=gelu", ["alexeyab"]),
        ("[rnn]\nhidden=3", ["alexeyab", "old"]),
        ("[rnn]\nhidden=3\nbatch_normalize=1", ["old"]),
        ("batch_norm=alexeyab\n[lstm]\nbatch_normalize=1", ["alexeyab"]),
        ("[gru]\ntanh=1\n[connected]\nactivation=gelu", []),
        ("[gru]\n[batchnorm]", []),
        ("[lstm]\npeepholes=1", []),
        ("[lstm]\ngate_activation=hardtan", []),
        ("static_inputs=2\n[lstm]", []),
        ("[elman]", []),
    ],
)
def test_only_forks_that_compute_what_we_do_are_exported_to(text, forks):
    network = Network(parse_config(NET + text))
    assert matching_forks(network) == forks
    saved = SavedModel(network, network.fresh_weights())
    if forks:
        assert to_darknet(saved).dialect == forks[0]
    else:
        with pytest.raises(WeightsError, match="no darknet computes this network"):
            to_darknet(saved)


def test_an_exported_cfg_has_only_darknets_keys_in_darknets_spelling():
    ours = "batch=9\noptimizer=adam\nb1=.8\npolicy=cosine\nseed=3\n[rnn]\noutput=4\ncarry_state=1\n"
    network = Network(parse_config(f"{NET}{ours}activation=gelu\n[dropout]\n[cost]\ntype=smooth"))
    lines = to_darknet(SavedModel(network, network.fresh_weights())).cfg.splitlines()
    assert " ".join(line for line in lines if line and line[0] != "#") == (
        "[net] inputs=7 B1=0.8 adam=1 [rnn] output=4 activation=gelu hidden=4"
        " [dropout] probability=0.5 [cost] type=smooth"
    )
