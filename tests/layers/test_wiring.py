"""What a config's wiring means, how it is drawn, and how its mistakes are told."""

from contextlib import nullcontext

import numpy as np
import pytest

import netrunner
from netrunner.config import read_config
from netrunner.data.series.strides import check_strides
from netrunner.network.summary import format_layer_table
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError, ShapeError

LINEAR = "[connected] activation=linear output"
TEXT = "time_steps=8 [data] type=text train=a.txt"


@pytest.fixture
def config(tmp_path):
    """Each word of the text is a line of the file."""

    def written(text, net="inputs=4"):
        (tmp_path / "a.txt").write_text("abcd" * 200)
        (tmp_path / "a.cfg").write_text("\n".join(f"[net] {net} {text}".split()) + "\n")
        return tmp_path / "a.cfg"

    return written


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("[lstm] [route] layers=2 [lstm]", "layers=2", "not before this one"),
        ("[lstm] [route] layers=1", "layers=1", "not before this one"),
        ("[route] layers=late [lstm] name=late", "layers=late", "not before this one"),
        ("[lstm] [shortcut] from=-3", "from=-3", "before the network's start"),
        ("[lstm] name=trunk [route] layers=trunc", "layers=trunc", "no layer has name=trunc"),
        ("[lstm] name=A [gru] name=a", "name=a", "already has name=a"),
        ("[lstm] name=input", "name=input", "already has a meaning"),
        ("[lstm] name=2nd", "name=2nd", "can't name a layer"),
        ("[lstm] [route]", "[route]", "needs 'layers'"),
        ("[lstm] [shortcut]", "[shortcut]", "needs 'from'"),
        ("[lstm] output=3 [shortcut] from=input", "from=input", "can't add 4 values to 3"),
        ("[lstm] output=1 [shortcut] from=input", "from=input", "can't add 4 values to 1"),
        ("[pool] [route] layers=-1,input", "layers=-1,input", "a row for each sequence, but input"),
        ("[conv1d] stride=2 [route] layers=0,input", "layers=0,input", "every 2 steps"),
        ("[route] layers=input groups=3", "groups=3", "can't cut 4 values into 3"),
        ("[route] layers=input group_id=1", "group_id=1", "no group 1"),
        ("[pool] [route] layers=-1,static", "layers=-1,static", "gives no `static`"),
        ("[route] layers=static", "[route]", "no output depends on the network's input"),
        ("[lstm] output=9e6 [route] layers=0,0", "layers=0,0", "more than 16,777,216"),
        ("[lstm] output=9e6 [conv1d]", "[conv1d]", "more than 16,777,216"),
        ("[pool] [conv1d]", "[conv1d]", "needs a sequence"),
        ("[conv1d] dilation=99999", "dilation=99999", "the taps span"),
        ("[softmax] [route] layers=input [pool]", "[softmax]", "losses have unequal lengths"),
        ("[cost] [lstm]", "[cost]", "is not the last layer"),
        ("[softmax] [cost] type=logistic", "type=logistic", "can't follow [softmax]"),
        ("[cost] type=quantile", "[cost]", "4 outputs can't hold 3 quantiles"),
        ("[cost] quantiles=0.5", "quantiles=0.5", "only type=quantile"),
        ("[cost] type=quantile quantiles=.9,.1", "quantiles=.9,.1", "don't rise"),
        ("[softmax] class_weights=1,2", "class_weights=1,2", "2 class weights for 4 outputs"),
        ("[softmax] class_weights=balanced", "class_weights=balanced", "needs class targets"),
        ("[mingru] recurrent_dropout=.1", "recurrent_dropout=.1", "no recurrent product"),
        ("[lstm] [connected] tied=0", "tied=0", "is not an [embedding]"),
        ("[embedding] output=3 [lstm] [connected] tied=0", "tied=0", "this layer gets 1"),
        ("[embedding] [connected] tied=0 output=9", "output=9", "has 4 symbols"),
        ("[lstm] onlyforward=1 [route] layers=0,input", "onlyforward=1", "that branches"),
    ],
)
def test_a_mistake_gets_file_line_cause_and_fix(config, text, line, cause):
    path = config(text)
    with pytest.raises(ConfigError) as caught:
        Network(read_config(path))
    assert str(caught.value.where) == f"{path}:{path.read_text().split().index(line) + 1}"
    assert cause in caught.value.cause
    assert caught.value.fix


@pytest.mark.parametrize(
    "layers",
    [
        "[conv1d] output=4",
        "[lstm] output=4 reverse=1 [route] layers=input [gru] output=4 [shortcut] from=0",
        "[lstm] output=4 [conv1d] size=2 [route] layers=0,1",
    ],
)
def test_a_text_model_that_could_see_its_target_is_refused(config, run, tmp_path, layers):
    path = config(f"{layers} {LINEAR}=auto [softmax]", f"max_batches=1 {TEXT}")
    done = run("train", path, "--out", tmp_path / "run")
    assert done.status == 2
    assert "would see the symbol that it must predict" in done.stderr


def test_a_short_text_is_still_read_in_whole_strides(config, run, tmp_path):
    layers = f"[conv1d] causal=1 stride=7 {LINEAR}=auto [softmax]"
    path = config(layers, f"max_batches=1 batch=2 {TEXT.replace('=8', '=700')}")
    done = run("train", path, "--out", tmp_path / "run", "--device", "reference")
    assert done.status == 0, done.stderr
    assert "time_steps=357" in done.stderr


@pytest.mark.parametrize(("stride", "status"), [(1, 0), (4, 0), (8, 2)])
def test_a_convolution_normalises_one_sequence_over_its_rows(config, run, tmp_path, stride, status):
    layers = f"[conv1d] causal=1 stride={stride} batch_normalize=1 {LINEAR}=auto [softmax]"
    path = config(layers, f"max_batches=1 batch=1 {TEXT}")
    done = run("train", path, "--out", tmp_path / "run", "--device", "reference")
    assert done.status == status, done.stderr


@pytest.mark.parametrize("seed", range(40))
def test_a_forecast_is_refused_just_when_it_would_ignore_the_newest_row(seed):
    random = np.random.default_rng(seed)

    def convolution(stride):
        size, dilation, causal = random.integers([1, 1, 0], [4, 3, 2]).tolist()
        return {"conv1d": {"size": size, "dilation": dilation, "causal": causal, "stride": stride}}

    whole = [{"gru": {"last": 1}}, {"route": {"layers": [-1, "window"]}}]
    endings = [[], ["pool"], [{"gru": {"last": 1}}], ["pool", "linear_path"], whole]
    layers = [convolution(1), convolution(2), convolution(1 + seed % 3), *endings[seed % 5]]
    steps = int(random.integers(2, 14))
    description = {"net": {"inputs": 1, "time_steps": steps}, "layers": layers}
    model = netrunner.build(description, device="reference")
    model.set_weights({k: random.uniform(0.1, 0.3, v.shape) for k, v in model.weights().items()})
    outputs = [model.predict(x[:, None], last=True) for x in (np.zeros(steps), np.eye(steps)[-1])]
    refusal = pytest.raises(ConfigError, match="newest row would be ignored")
    with refusal if np.array_equal(*outputs) else nullcontext():
        check_strides(model.network, 1)


def test_text_needs_whole_strides(config):
    with pytest.raises(ConfigError, match="multiple of 3"):
        read_config(config("[conv1d] causal=1 stride=3 [softmax]", TEXT))


def test_a_layer_that_nothing_reads_is_pointed_out(config):
    (note,) = read_config(config("[lstm] [route] layers=input [gru]")).notes
    assert note.endswith("a.cfg:3: no output depends on layer 0")


def test_set_takes_a_layers_name(config):
    path = config("[lstm] name=Trunk [gru]")
    assert read_config(path, ["trunk.output=7"]).layers[0].output == 7
    with pytest.raises(ConfigError, match="or its name: 'trunk'"):
        read_config(path, ["head.output=7"])


def test_the_table_draws_the_wiring(config):
    text = "[lstm] output=4 [shortcut] from=input [route] layers=0 [gru] [route] layers=-1,1,input"
    lines = format_layer_table(Network(read_config(config(text)))).splitlines()
    assert [line[:10].rstrip() for line in lines[1:-1]] == [
        ",-----*",
        "|   ,-o 0",
        "+>,-|-o 1",
        "| | `>* 2",
        "| |   o 3",
        "`>`>--o 4",
    ]


def test_mingru_and_a_tied_layer_hold_no_unused_weights(config):
    model = netrunner.build(config("[embedding] output=3 [mingru] output=3 [connected] tied=0"))
    assert list(model.weights()) == ["0.weights", "1.input.weights", "1.input.bias", "2.bias"]


@pytest.mark.parametrize("skip", ["", "[shortcut] from=0 [layernorm]"])
def test_an_untrained_tied_network_does_not_expect_repeats(config, skip):
    text = f"[embedding] output=64 [mingru] output=64 {skip} [connected] tied=0 activation=linear"
    model = netrunner.build(config(f"{text} [softmax]", "inputs=50"), device="reference")
    assert np.diag(model.predict(np.arange(50))).mean() < 0.2
    assert (model.weights()["0.weights"].max() > 0.9) == (not skip)


def test_a_strided_output_stands_until_the_next(config):
    model = netrunner.build(config("[conv1d] size=2 stride=3 causal=1", "inputs=1"), device="cpu")
    model.set_weights({"0.weights": [[10], [1]]})
    steps = np.arange(1.0, 9)[:, None]
    assert model.predict(steps)[:, 0].tolist() == [1, 1, 1, 34, 34, 34, 67, 67]
    with pytest.raises(ShapeError, match="can't restart"):
        model.predict(steps, continues=np.ones(8))
    stream = model.stream()
    stream.step(np.ones((2, 1)))
    stream.reset(0)
    with pytest.raises(ShapeError, match="different places in the cycle"):
        stream.step(np.ones((2, 1)))


@pytest.mark.parametrize("causal", [0, 1])
def test_no_tap_reaches_across_a_restart(config, causal):
    model = netrunner.build(config(f"[conv1d] size=4 output=2 causal={causal}"), device="cpu")
    x = np.random.default_rng(0).standard_normal((9, 4))
    apart = np.concatenate([model.predict(x[:4]), model.predict(x[4:])])
    np.testing.assert_allclose(model.predict(x, continues=np.arange(9) != 4), apart, atol=1e-6)


def test_slstm_holds_at_gates_whose_exponential_overflows(config):
    model = netrunner.build(config("[slstm] output=5"), device="cpu")
    x = 1e4 * np.random.default_rng(0).standard_normal((30, 4))
    passed = model.forward(x)
    assert np.abs(passed.output).max() <= 1 + 1e-6
    assert all(np.isfinite(v).all() for v in passed.backward(np.ones((30, 5))).weights.values())
