import codecs
from pathlib import Path

import pytest

from netrunner.config import config_from_dict, parse_config, read_config
from netrunner.config.reading import MAX_CONFIG_BYTES
from netrunner.config.validation import MAX_LAYERS
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError

CFG = """\
[net]
batch=50
learning_rate=0.5
decay=0.0001
policy=steps
steps=1000,1500
scales=.1,.1

[data]
type=text
train=café.txt

[lstm]
output=128

[connected]
output=auto
activation=linear

[softmax]
"""
YAML = """\
net:
  batch: 50
  learning_rate: 0.5
  decay: 1e-4
  policy: steps
  steps: [1e3, 1500]
  scales: .1, .1
data:
  type: text
  train: café.txt
  valid: null
layers:
  - lstm: {output: 128}
  - connected:
      output: auto
      activation: linear
  - softmax
"""
SPELLINGS = {"model.cfg": CFG, "model.yaml": YAML}
SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "byte-order mark": lambda text: codecs.BOM_UTF8 + text.encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "capitals": lambda text: text.upper().replace("CAFÉ.TXT", "café.txt").encode(),
    "inline comments": lambda text: text.replace("\n", "  # why\n").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
}


def refusal(text, name="model.cfg", overrides=()):
    with pytest.raises(ConfigError) as caught:
        parse_config(text, name, overrides)
    return str(caught.value)


def test_both_spellings_give_the_same_typed_description():
    config = parse_config(CFG)
    assert config == parse_config(YAML, "model.yml")
    assert (config.net.decay, config.net.steps) == (1e-4, (1000, 1500))
    assert [layer.section for layer in config.layers] == ["lstm", "connected", "softmax"]


@pytest.mark.parametrize("name", SPELLINGS)
@pytest.mark.parametrize("habit", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(name, habit, tmp_path):
    (tmp_path / name).write_bytes(SAVED_AS[habit](SPELLINGS[name]))
    assert read_config(tmp_path / name) == parse_config(CFG)


@pytest.mark.parametrize("comment", ["#why", "# why", ";why", " ; why", "\t#1"])
def test_a_comment_may_touch_a_name_or_a_number(comment):
    text = CFG.replace("linear", f"linear{comment}").replace("128", f"128{comment}")
    assert parse_config(text) == parse_config(CFG)


@pytest.mark.parametrize(
    "name", ["take#2.txt", "1#2.txt", "a #1; b.txt", 'say "hi".txt', r"C:\data\a.txt", "1e3", " x "]
)
def test_a_file_name_survives_being_written_out(name):
    parts = {"net": {}, "data": {"type": "text", "train": name}, "layers": ["lstm"]}
    config = config_from_dict(parts)
    assert parse_config(config.to_cfg()).data.train == name


@pytest.mark.parametrize(
    ("written", "names"),
    [
        ('"Sales, net"', ("Sales, net",)),
        ('"a #1", b c ,"d,e" # and "f", g', ("a #1", "b c", "d,e")),
        ("item#, it's, 5\" disk ; why", ("item#", "it's", '5" disk')),
    ],
)
def test_quotes_keep_a_column_name_whole(written, names):
    config = parse_config(f"[net]\n[data]\ntype=table\ntarget={written}\n[softmax]")
    assert config.data.target == parse_config(config.to_cfg()).data.target == names


def test_a_list_of_numbers_may_be_quoted_whole():
    assert parse_config(CFG.replace("1000,1500", '"1000,1500"')) == parse_config(CFG)


def test_a_config_survives_as_text_and_as_a_dictionary():
    config = parse_config(CFG)
    assert parse_config(config.to_cfg()) == config_from_dict(config.to_dict()) == config


@pytest.mark.parametrize(
    ("old", "new", "line", "cause", "fix"),
    [
        ("output=128", "ouput=128", 14, "[lstm] has no option 'ouput'", "did you mean 'output'?"),
        ("output=128", "units=128", 14, "no option 'units'", "did you mean 'output'?"),
        ("output=128", "epochs=3", 14, "no option 'epochs'", "it belongs in [net]"),
        ("output=128", "output=0", 14, "can't take output=0", "at least 1, or auto"),
        ("output=128", "output=", 14, "'output' has no value", "remove the line"),
        ("output=128", "output: 128", 14, "neither a [section] nor a setting", ".yaml"),
        ("decay=0.0001", "Batch=2", 4, "twice: 2 here, and 50 on line 2", "remove one"),
        ("batch=50", "batch=3.9", 2, "batch=3.9", "whole number; darknet would read batch=3"),
        ("=0.5", "=0,5", 3, "learning_rate=0,5", "no comma"),
        ("=0.5", "=nan", 3, "learning_rate=nan", "finite"),
        ("policy=steps", "policy=cosin", 5, "policy=cosin", "did you mean 'cosine'?"),
        ("1000,1500", "1000;1500", 6, "steps=1000;1500", "commas between"),
        (".1,.1", ".1", 5, "a scale for each", "scales=.1,.1"),
        ("=linear", "=rleu", 18, "no such activation", "did you mean 'relu'?"),
        ("activation=linear", "", 16, "names no activation", "activation=linear"),
        ("[lstm]", "[convolutional]", 13, "netrunner has no [convolutional] layer", "lstm"),
        ("[lstm]", "[lsmt]", 13, "no section [lsmt]", "did you mean 'lstm'?"),
        ("[lstm]", "[lstm", 13, "can't read this section name", "[lstm]"),
        ("[data]", "[net]", 9, "[net] appears twice", "join"),
        ("[net]", "", 2, "in no section", "[net]"),
        ("[softmax]", "[soft]\ngroups=4096\n[soft]", 22, "4,096 groups in all", "lower groups"),
        ("[lstm]", "[cost]\n[lstm]", 13, "not the last layer", "move it"),
    ],
)
def test_a_cfg_error_gives_file_line_cause_and_fix(old, new, line, cause, fix):
    first, second = refusal(CFG.replace(old, new)).split("\n  fix: ")
    assert first.startswith(f"model.cfg:{line}: ")
    assert cause in first
    assert fix in second


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("output: 128", "ouput: 128", 13, "did you mean 'output'?"),
        ("decay: 1e-4", "batch: 2", 4, "twice"),
        ("  batch", "\tbatch", 2, "indent with spaces"),
        ("batch: 50", "batch:\xa050", 3, "no-break space on line 2"),
        ("layers:", "layer:", 12, "did you mean 'layers'?"),
        ("      output: auto", "    output: auto", 16, "YAML"),
        ("{output: 128}", "128", 13, "`key: value`"),
        ("café.txt", r'"C:\data"', 10, "single quotes"),
        ("- softmax", "- maxpool", 17, "netrunner has no [maxpool] layer"),
    ],
)
def test_a_yaml_error_gives_file_line_cause_and_fix(old, new, line, words):
    message = refusal(YAML.replace(old, new), "model.yaml")
    assert message.startswith(f"model.yaml:{line}: ")
    assert words in message


def test_a_layer_that_does_not_fit_its_input_is_blamed_by_line():
    with pytest.raises(ConfigError, match=r"^a\.cfg:3: .* 7 inputs into 2"):
        Network(parse_config("[net]\ninputs=7\n[softmax]\ngroups=2", "a.cfg"))


def test_yaml_layers_can_share_options():
    text = "net:\nlayers:\n- lstm: &a {output: 9, reverse: yes}\n- gru: {<<: *a, output: 4}"
    second = parse_config(text, "a.yaml").layers[1]
    assert (second.output, second.reverse) == (4, True)


def test_darknets_aliases_image_sizes_and_idle_keys_are_accepted():
    net = "[network]\nheight=2\nwidth=3\nchannels=4\nhue=.1\nangle=7\n"
    config = parse_config(f"{net}[conn]\nonlyforward=1\n[soft]\n[cost]\nratio=0")
    assert (config.net.inputs, config.layers[0].stopbackward) == (24, True)
    assert config.notes == (
        "config: ignoring darknet keys that don't apply here: hue, angle, ratio",
    )


def test_overrides_reach_net_data_and_layers():
    overrides = ["net.max_batches=9", "net.epochs=2", "0.output=7", "data.train=other.txt"]
    config = parse_config(CFG, overrides=overrides, folder=Path("elsewhere"))
    assert (config.net.epochs, config.net.max_batches, config.layers[0].output) == (2, 0, 7)
    assert config.folder / config.data.train == Path.cwd() / "other.txt"


@pytest.mark.parametrize(
    ("override", "words"),
    [("batch=3", "SECTION.KEY=VALUE"), ("3.output=1", "from 0 to 2"), ("net.bach=1", "'batch'")],
)
def test_a_wrong_override_is_blamed_rather_than_the_file(override, words):
    message = refusal(CFG, overrides=[override])
    assert message.startswith(f"--set {override}: ")
    assert words in message


def test_an_override_may_quote_a_name_with_a_comma():
    text = "[net]\n[data]\ntype=table\n[lstm]"
    overrides = ['data.target="Sales, net",b', "data.id=men's,women's #1"]
    data = parse_config(text, overrides=overrides).data
    assert (data.target, data.id) == (("Sales, net", "b"), ("men's", "women's #1"))


def test_a_power_of_ten_is_whole_in_lists_and_in_data_but_not_in_a_name():
    net = "[net]\npolicy=steps\nsteps=1e3, 2.5e3\nscales=1e-1,1e1\n"
    config = parse_config(f"{net}[data]\ntype=table\nmax_validation=1e4\ntarget=1e4\n[lstm]")
    assert (config.net.steps, config.net.scales) == ((1000, 2500), (0.1, 10))
    assert (config.data.max_validation, config.data.target) == (10_000, ("1e4",))


@pytest.mark.parametrize(
    ("layers", "words"),
    [
        ("[lstm]\n" * 41, "4,096 layers in all"),
        ("[softmax]\ngroups=50\n[connected]", "4,096 groups in all"),
        ("[pool]\n[linear_path]\ngroups=50\n[cost]", "4,096 groups in all"),
    ],
)
def test_an_ensemble_too_large_to_trace_is_refused(layers, words):
    assert words in refusal(f"[net]\nensemble=100\n{layers}")


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    (tmp_path / "big.cfg").write_text(CFG + "#" * MAX_CONFIG_BYTES)
    with pytest.raises(ConfigError, match="1 MiB"):
        read_config(tmp_path / "big.cfg")


@pytest.mark.parametrize("layer", ["lstm", "connected", "batchnorm", "softmax"])
def test_the_deepest_network_allowed_can_be_built_and_a_deeper_one_is_refused(layer):
    text = "[net]\ninputs=1\n" + f"[{layer}]\n" * MAX_LAYERS
    assert len(Network(parse_config(text)).widths) == MAX_LAYERS
    assert f"at most {MAX_LAYERS} layers" in refusal(f"{text}[{layer}]")


@pytest.mark.parametrize(
    "text",
    [
        "net: " + "[" * 100_000,
        "a: &a 1\nnet: [" + "*a," * 2000 + "]",
        "net: &a {<<: *a}",
        "layers:\n- lstm: &a0 {output: 1}\n"
        + "".join(f"- lstm: &a{n + 1} {{<<: [{f'*a{n},' * 9}]}}\n" for n in range(12)),
    ],
    ids=["nesting", "aliases", "a cycle", "aliases of aliases"],
)
def test_yaml_that_would_explode_is_refused(text):
    assert any(word in refusal(text, "a.yaml") for word in ("nest", "aliases"))
