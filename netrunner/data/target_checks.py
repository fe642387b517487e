"""Refuses a network whose losses don't suit the data's targets."""

from collections.abc import Sequence
from itertools import groupby

from netrunner.data.columns.column import Column
from netrunner.layers.cost import Cost
from netrunner.layers.loss import Loss
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError
from netrunner.support.wording import counted, listed, shortened

_TWO_BRANCHES = "after the first loss, start a second branch with [route] and end it in the other"


def check_losses(network: Network, targets: Sequence[Column], values: int) -> None:
    """Class targets need one loss and numbers another. A row predicts `values` of them in all."""
    for head in network.topology.heads:
        if isinstance(head.loss, Cost) and head.loss.pre_emphasis:
            where = network.config.where(head.layers.start, "pre_emphasis")
            raise ConfigError("pre_emphasis is for a target that is sound", "remove it", where)
    heads, repeats = network.topology.heads, values / len(targets)
    by_kind = [list(columns) for _, columns in groupby(targets, lambda column: column.kind)]
    wanted = [columns[0].kind == "label" for columns in by_kind]
    given = [head.loss.target_kind != "numbers" for head in heads]
    if given != wanted:
        raise ConfigError(
            *_mismatch(targets, wanted, given), network.config.where(len(network.layers) - 1)
        )
    for head, (loss, outputs, _), columns in zip(
        heads, network.objective.parts(), by_kind, strict=True
    ):
        with network.locating_errors(min(head.layers.start, len(network.layers) - 1)):
            _check_width(loss, outputs.stop - outputs.start, columns, round(repeats * len(columns)))


def refuse_window_layers(network: Network) -> None:
    """For sequences of unequal lengths."""
    if (layer := network.topology.window_layer) is not None:
        cause = "this layer needs windows of one length, as in type=series"
        raise ConfigError(cause, "remove it", network.config.where(layer))


def _mismatch(targets: Sequence[Column], wanted: list[bool], given: list[bool]) -> tuple[str, str]:
    """Each list says which of the kinds of target, or of the losses, are for classes."""
    classes = listed(column.name for column in targets if column.kind == "label")
    if len(wanted) > 1:
        cause = f"the targets mix numbers with classes ({classes})"
        if len(given) == 1:
            return f"{cause}, which need a [cost] and a [softmax]", _TWO_BRANCHES
        first = "[softmax], then [cost]" if wanted[0] else "[cost], then [softmax]"
        return cause, f"end the network in two losses: {first}"
    if len(given) > 1:
        cause = f"the targets are all {'classes' if classes else 'numbers'}, which need one loss"
        return cause, "remove the others; or list class targets in categorical, and set no task"
    if classes:
        fix = "add [softmax], or set task=regress if the targets are amounts"
        return "the targets are classes, but no [softmax] ends the network", fix
    fix = "remove that layer, or set task=classify if the targets are labels"
    return "the targets are numbers, but [softmax] or type=logistic gives probabilities", fix


def _check_width(loss: Loss, outputs: int, columns: Sequence[Column], count: int) -> None:
    widest = max(columns, key=lambda column: column.width)
    if loss.target_kind == "labels" and widest.width > 2:
        cause = f"type=logistic is for yes or no, but '{shortened(widest.name)}' has"
        raise ConfigError(f"{cause} {widest.width:,} labels", "use [softmax]", "type")
    if loss.target_kind == "classes" and loss.target_width(outputs) != count:
        cause = f"[softmax] needs a group for each of {counted(count, 'class target')}"
        raise ConfigError(cause, f"set groups={count}")
    if outputs != (needed := loss.output_width(count, widest.width)):
        cause = f"the network has {outputs:,} outputs, but the data needs {needed:,}"
        raise ConfigError(cause, "end with [connected] and output=auto")
