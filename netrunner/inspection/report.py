"""What `inspect` finds out, as the dictionary that `--json` prints."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from netrunner.config import Config, read_config
from netrunner.config.reading import YAML_SUFFIXES
from netrunner.data import codec_to_dict, open_data
from netrunner.data.codec import Codec
from netrunner.inspection.tensors import NamedTensor, gates_of, tensors_of
from netrunner.inspection.trouble import find_trouble
from netrunner.interop.darknet.body import FLOAT
from netrunner.interop.darknet.forks import obstacles
from netrunner.network.summary import summarize_layers
from netrunner.network.wiring import Network
from netrunner.support.errors import NetrunnerError, WeightsError
from netrunner.weights import FileContents, examine_weights

Report = dict[str, Any]
_CONFIG_SUFFIXES = (".cfg", *YAML_SUFFIXES)
_ONE = 0x3F800000  # as a float: a header holds small whole numbers or, in 2015, rates up to 1


def is_config(path: Path) -> bool:
    """By its name or, failing that, by being text."""
    suffix = path.suffix.lower()
    if suffix in (*_CONFIG_SUFFIXES, ".weights") or not path.is_file():
        return suffix in _CONFIG_SUFFIXES
    with path.open("rb") as file:
        return b"\0" not in file.read(4096)


@dataclass
class WeightFile:
    path: Path
    contents: FileContents
    tensors: dict[str, NamedTensor]


def open_weights(
    path: Path, config: Config | None = None, dialect: str | None = None
) -> WeightFile:
    """Raises only if nothing at all can be made of the file."""
    contents = examine_weights(path, config, dialect, order="F")
    readable = (
        contents.kind == "safetensors"
        or contents.layout
        or (contents.header and contents.header.marked)
    )
    if contents.problem and not readable:
        raise contents.problem
    if contents.kind == "darknet" and not contents.saved:
        _check_bare(contents, path)
    return WeightFile(path, contents, tensors_of(contents, path))


def _check_bare(contents: FileContents, path: Path) -> None:
    """With no cfg to fit, only the header and the size tell weights from anything else."""
    header = contents.header
    assert header
    if not all(0 <= field <= _ONE for field in (header.major, header.minor, header.revision)):
        fix = "name a weight file or a config; for darknet's weights, add --config"
        raise contents.problem or WeightsError("this doesn't start like a weight file", fix, path)
    if contents.size % FLOAT.itemsize and not contents.problem:
        cause = "this darknet file is cut short: it ends in the middle of a value"
        contents.problem = WeightsError(cause, "copy or download it again", path)


def report_weights(opened: WeightFile) -> Report:
    contents, saved, header = opened.contents, opened.contents.saved, opened.contents.header
    report: Report = {"file": str(opened.path), "format": contents.kind, "bytes": contents.size}
    report |= {"dialect": contents.layout, "checksum": None, "step": None}
    if header:
        version = f"{header.major}.{header.minor}.{0 if header.marked else header.revision}"
        report["header"] = {"version": version, "seen": header.seen}
        report["header"]["transposed"] = header.transposed
    if contents.kind == "netrunner":
        report["checksum"] = "unchecked" if not saved else "failed" if contents.problem else "ok"
    if saved:
        report |= {"step": saved.step, "scores": saved.scores}
        report["resumable"] = saved.checkpoint is not None
        report |= _report_network(saved.network, saved.codec)
    else:
        report["parameters"] = sum(each.values.size for each in opened.tensors.values())
        report["layers"] = []
    tensors = list(gates_of(opened.tensors))
    report["tensors"] = [tensor.summary() for tensor in tensors]
    named = [each for each in opened.tensors.values() if each.row_names]
    report["input_rows"] = {each.name: each.row_sizes() for each in named}
    report["trouble"] = find_trouble(tensors, saved)
    return report | {"damage": contents.problem and contents.problem.cause}


def report_config(path: Path) -> Report:
    """The data is read for the sizes that it supplies, but is not missed if the config has them."""
    from netrunner.engine.footprint import training_footprint

    config, data, unread = read_config(path), None, None
    if config.data and config.data.train:
        try:
            data = open_data(config)
        except NetrunnerError as error:
            unread = error
    try:
        network = Network(data.config, data.codec.shape) if data else Network(config)
    except NetrunnerError as error:
        raise unread or error from None
    report: Report = {"file": str(path), "format": "config", "step": 0}
    report |= _report_network(network, data.codec if data else None)
    if unread:
        report["notes"].append(f"the data was not read: {unread}")
    symbols = data.codec.shape.symbols if data else False
    need = training_footprint(network, data.capacity if data else None, symbols)
    memory = {"weights": need.weights, "activations": need.activations, "training": need.total}
    return report | {"memory": memory}


def _report_network(network: Network, codec: Codec | None) -> Report:
    layers = summarize_layers(network, codec.shape.symbols if codec else None)
    return {
        "model": codec.describe() if codec else _describe_bare(network),
        "parameters": network.parameter_count,
        "operations_per_step": sum(layer.operations_per_step for layer in layers),
        "layers": [asdict(layer) for layer in layers],
        "darknet_obstacles": obstacles(network),
        "config": network.config.to_dict(),
        "data": codec and codec_to_dict(codec),
        "notes": list(network.config.notes),
    }


def _describe_bare(network: Network) -> dict[str, str]:
    row = "step" if network.recurrent or not network.causal else "row"
    static = f", and {network.static_inputs:,} for each sequence" if network.static_inputs else ""
    kind = "numbers" if "numbers" in network.topology.target_kinds else "probabilities"
    each = "sequence" if network.per_sequence else row
    return {
        "expects": f"{network.inputs:,} numbers for each {row}{static}",
        "predicts": f"{network.outputs:,} {kind} for each {each}",
    }
