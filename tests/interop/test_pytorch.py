"""PyTorch loads what we export, and we load what PyTorch saves."""

import numpy as np
import pytest

import netrunner
from netrunner.interop.exporting import export
from netrunner.support.errors import NetrunnerError
from tests.support.exports import assert_close, calls, saved_of, torch_modules
from tests.support.random_networks import make_case

torch = pytest.importorskip("torch")
safetensors = pytest.importorskip("safetensors.torch")
nn = torch.nn

GRU = {"tanh": 1, "reset_after": 1}
HEAD = {"connected": {"output": 4, "activation": "linear"}}


def network_of(*layers, seed=0, **net):
    return saved_of(make_case({"net": {"inputs": 5} | net, "layers": list(layers)}, [1], seed))


def random_expressible(seed):
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    layers = pick([], [{"embedding": {"output": 7}}])
    for _ in range(pick(1, 2)):
        kind, options = pick(
            ("lstm", {}), ("gru", GRU), ("elman", {"activation": pick("tanh", "relu")})
        )
        options = options | {"output": pick(3, 8), "bidirectional": pick(0, 1)}
        layers += [{kind: options | {"batch_normalize": pick(0, 1)}} for _ in range(pick(1, 2, 3))]
        layers += pick([], ["dropout"], ["batchnorm"])
    head = {"connected": HEAD["connected"] | {"batch_normalize": pick(0, 1)}}
    return network_of(*layers, head, head, seed=seed, batch_norm=pick("pjreddie", "alexeyab"))


def run_in_order(modules, inputs):
    x = torch.as_tensor(inputs)
    for module in modules:
        if isinstance(module, nn.BatchNorm1d):
            x = module(x.transpose(1, 2)).transpose(1, 2)
        else:
            x = module(x)[0] if isinstance(module, nn.RNNBase) else module(x)
    return x.detach().numpy()


def saved_from_torch(folder, dtype=torch.float32, **modules):
    path = folder / "torch.safetensors"
    safetensors.save_file(nn.ModuleDict(modules).to(dtype).state_dict(), path)
    return path


@pytest.mark.parametrize("seed", range(30))
def test_pytorch_matches_predict_and_the_file_comes_back(seed, tmp_path):
    saved = random_expressible(seed)
    (path,) = export(saved, tmp_path / "model.safetensors")
    modules = torch_modules(path)
    with safetensors.safe_open(path, "pt") as file:
        (tmp_path / "model.cfg").write_text(file.metadata()["config"])
    again = netrunner.load(path, tmp_path / "model.cfg", device="reference")
    for inputs, _, expected in calls(saved, ids=saved.network.layers[0].section == "embedding"):
        assert_close(run_in_order(modules.values(), inputs), expected)
        assert_close(again.predict(inputs), expected)


@pytest.mark.parametrize(("kind", "options"), [("lstm", {}), ("gru", GRU)])
def test_a_stack_loads_straight_into_its_module(kind, options, tmp_path):
    saved = network_of(*[{kind: options | {"output": 6}}] * 2)
    module = getattr(nn, kind.upper())(5, 6, num_layers=2, batch_first=True)
    module.load_state_dict(safetensors.load_file(export(saved, tmp_path / "m.safetensors")[0]))
    for inputs, _, expected in calls(saved):
        assert_close(run_in_order([module], inputs), expected)


@pytest.mark.parametrize(
    ("layer", "named"),
    [
        ({"lstm": {"peepholes": 1}}, "peepholes=1"),
        ({"lstm": {"layer_norm": 1, "batch_normalize": 1}}, "layer_norm=1"),
        ({"lstm": {"reverse": 1}}, "reverse=1"),
        ({"lstm": {"cell_activation": "relu"}}, "cell_activation=relu"),
        ({"gru": {"tanh": 1}}, "reset_after=0"),
        ({"gru": {"reset_after": 1}}, "tanh=0"),
        ({"elman": {"activation": "elu"}}, "activation=elu"),
        ({"rnn": {}}, r"\[rnn\]"),
    ],
)
def test_what_pytorch_lacks_is_refused_by_name(layer, named, tmp_path):
    with pytest.raises(NetrunnerError, match=named):
        export(network_of(layer), tmp_path / "m.safetensors")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
def test_a_pytorch_model_runs_here_whatever_its_names(dtype, tmp_path):
    modules = {
        "words": nn.Embedding(9, 6),
        "encoder": nn.LSTM(6, 6, 2, batch_first=True, bidirectional=True),
        "decoder": nn.GRU(12, 6, bias=False, batch_first=True),
        "fc2": nn.Linear(6, 6),
        "fc10": nn.Linear(6, 6),
        "out": nn.Linear(6, 3),
    }
    path = saved_from_torch(tmp_path, dtype, **modules)
    linear = [{"connected": {"output": n, "activation": "linear"}} for n in (6, 6, "auto")]
    lstm = {"lstm": {"output": 6, "bidirectional": 1}}
    layers = [{"embedding": {"output": 6}}, lstm, lstm, {"gru": GRU | {"output": 6}}, *linear]
    model = netrunner.load(path, {"net": {}, "layers": layers}, device="reference")
    ids = np.random.default_rng(0).integers(0, 9, (3, 17))
    assert_close(model.predict(ids), run_in_order([m.float() for m in modules.values()], ids))


@pytest.mark.parametrize(
    ("modules", "layers", "cause"),
    [
        ({"a": nn.LSTM(5, 6)}, [{"lstm": {"output": 7}}], r"nothing fits layer 0.*\[24, 5\]"),
        ({"a": nn.LSTM(5, 6, 2)}, [{"lstm": {"output": 6}}], "no layer for 'a' l1"),
        ({"a": nn.GRU(5, 6)}, [{"gru": {"output": 6}}], "tanh=1"),
        ({"a": nn.LSTM(5, 6, bidirectional=True)}, [{"lstm": {"output": 6}}], "reverse"),
        (
            {"a": nn.Linear(5, 5), "b": nn.Linear(5, 5)},
            [{"connected": {"output": 5}}] * 2,
            "both fit",
        ),
    ],
)
def test_a_file_that_may_be_misread_is_refused(modules, layers, cause, tmp_path):
    with pytest.raises(NetrunnerError, match=cause):
        netrunner.load(
            saved_from_torch(tmp_path, **modules), {"net": {"inputs": 5}, "layers": layers}
        )


def test_a_cut_file_is_refused(tmp_path):
    path = saved_from_torch(tmp_path, a=nn.LSTM(5, 6))
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(NetrunnerError, match="damaged"):
        netrunner.load(path, {"net": {"inputs": 5}, "layers": [{"lstm": {"output": 6}}]})


def test_a_pytorch_model_fine_tunes_here(run, tmp_path):
    (tmp_path / "a.txt").write_text("abcde" * 200)
    (tmp_path / "a.cfg").write_text(
        "[net]\nbatch=4\ntime_steps=5\nmax_batches=3\nlearning_rate=0.01\n"
        "[data]\ntype=text\ntrain=a.txt\n[lstm]\noutput=6\n"
        "[connected]\noutput=auto\nactivation=linear\n[softmax]\n"
    )
    head = nn.Linear(6, 5)
    path = saved_from_torch(tmp_path, rnn=nn.LSTM(5, 6), head=head)
    done = run(
        "train", tmp_path / "a.cfg", path, "--out", tmp_path / "run", "--device", "reference"
    )
    assert done.status == 0, done.stderr
    tuned = netrunner.load(tmp_path / "run/final.weights").weights()["1.weights"]
    assert 0 < np.abs(tuned - head.weight.detach().numpy().T).max() < 0.02


def test_a_layer_with_dontload_need_not_fit(tmp_path):
    lstm = nn.LSTM(5, 6)
    path = saved_from_torch(tmp_path, rnn=lstm, head=nn.Linear(6, 9))
    layers = [{"lstm": {"output": 6}}, {"connected": {"output": 2, "dontload": 1}}]
    weights = netrunner.load(path, {"net": {"inputs": 5}, "layers": layers}).weights()
    assert np.array_equal(weights["0.input.bias"][:6], lstm.bias_ih_l0[:6].detach())
    assert weights["1.weights"].shape == (6, 2)


def test_convolutions_norms_projections_and_ties_go_there_and_back(tmp_path):
    layers = [
        {"embedding": {"output": 3, "name": "table"}},
        {"conv1d": {"output": 6, "size": 3, "dilation": 2, "causal": 1}},
        {"conv1d": {"output": 4, "size": 4}},
        "layernorm",
        {"lstm": {"output": 7, "projection": 3}},
        {"lstm": {"output": 7, "projection": 3}},
        {"shortcut": {"from": -2}},
        {"connected": {"tied": "table", "activation": "linear"}},
    ]
    saved = network_of(*layers)
    (path,) = export(saved, tmp_path / "model.safetensors")
    table, causal, centred, norm, lower, upper, head = torch_modules(path).values()
    *_, (ids, _, expected) = calls(saved, ids=True)
    x = centred(causal(table(torch.tensor(ids)).transpose(1, 2))[..., : ids.shape[1]])
    x = lower(norm(x.transpose(1, 2)))[0]
    assert_close(head(x + upper(x)[0]).detach().numpy(), expected)
    again = netrunner.load(path, config={"net": {"inputs": 5}, "layers": layers}).weights()
    assert all(np.array_equal(again[name], values) for name, values in saved.arrays.items())
