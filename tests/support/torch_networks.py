"""Any of the branching networks in PyTorch, in its own modules wherever it has them.

Cells that it lacks are written out from their papers. Sequences are run one at a time.
"""

import torch
from torch.func import functional_call
from torch.nn import functional

ACTIVATIONS = {
    "linear": lambda x: x,
    "relu": functional.relu,
    "tanh": torch.tanh,
    "leaky": lambda x: functional.leaky_relu(x, 0.1),
}


def logits(network, weights, x, static):
    """What each head gets from one sequence, [steps or 1, width], with dropout off."""
    numbers = x if x.ndim == 2 else functional.one_hot(x, network.inputs).double()
    window = numbers.clone()
    signals = {"input": numbers, "static": static[None]}
    for column in sorted(network.shape.label_columns, reverse=True):
        given, at = signals[column.feed], column.position
        rows = weights[f"0.labels.{column.feed}{at}.weights"][given[:, at].long()]
        signals[column.feed] = torch.cat([given[:, :at], rows, given[:, at + 1 :]], 1)
        if column.feed == "input":
            window[:, at] = 0
    signals["window"] = window.reshape(1, -1)
    for index, layer in enumerate(network.layers):
        prefix = f"{index}."
        named = {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}
        if index in network.topology.tied:
            named["weights"] = weights[f"{network.topology.tied[index]}.weights"].T
        given = [signals[source] for source in network.topology.sources[index]]
        signals[index] = _layer(layer, named, given, signals["static"])
    results = []
    for head in network.topology.heads:
        repeats = network.topology.downsampling[head.source] or 1
        results.append(signals[head.source].repeat_interleave(repeats, 0)[: len(x)])
    return results


def _layer(layer, w, given, static):
    x, section = given[0], layer.section
    if section == "route":
        return torch.cat([each.chunk(layer.groups, 1)[layer.group_id] for each in given], 1)
    if section == "shortcut":
        return ACTIVATIONS[layer.activation](layer.alpha * x + layer.beta * sum(given[1:]))
    if section == "layernorm":
        return functional.layer_norm(x, x.shape[1:], w["gain"], w["bias"])
    if section == "pool":
        return torch.cat([_pooled(kind, x, w) for kind in layer.type])[None]
    if section == "embedding":
        return x @ w["weights"] if "weights" in w else x
    if section in ("connected", "conv1d"):
        y = x @ w["weights"] if section == "connected" else _convolved(layer, x, w["weights"])
        if layer.batch_normalize:
            y = functional.batch_norm(y, w["mean"].detach(), w["variance"].detach(), w["scale"])
        return ACTIVATIONS[layer.activation](y + w["bias"])
    if layer.keeps_state:
        bias = w["input.bias"] + (static[0] @ w["static.weights"] if static.numel() else 0)
        cell = {"slstm": _slstm, "mingru": _mingru}.get(section, _native)
        y = cell(layer, w | {"input.bias": bias}, x.flip(0) if layer.reverse else x)
        return y[-1:] if layer.last else y.flip(0) if layer.reverse else y
    return x


def _pooled(kind, x, w):
    if kind == "attention":
        return functional.scaled_dot_product_attention(w["query"][None], x, x, scale=1)[0]
    return {"mean": x.mean(0), "max": x.max(0).values, "last": x[-1]}[kind]


def _convolved(layer, x, weights):
    kernel = weights.reshape(layer.size, -1, layer.output).permute(2, 1, 0)
    reach = (layer.size - 1) * layer.dilation
    padding = (reach, 0) if layer.causal else (reach // 2, reach - reach // 2)
    padded = functional.pad(x.T, padding)
    return functional.conv1d(padded, kernel, stride=layer.stride, dilation=layer.dilation).T


def _native(layer, w, x):
    if layer.section == "lstm":
        module = torch.nn.LSTM(x.shape[1], layer.output, proj_size=layer.projection or 0)
        order = [0, 1, 3, 2]
    else:
        module, order = torch.nn.GRU(x.shape[1], layer.output), [1, 0, 2]

    def gated(name):
        return torch.cat([w[name].chunk(len(order), -1)[at] for at in order], -1).t()

    named = {"weight_ih_l0": gated("input.weights"), "weight_hh_l0": gated("recurrent.weights")}
    named |= {"bias_ih_l0": gated("input.bias"), "bias_hh_l0": gated("recurrent.bias")}
    if "projection.weights" in w:
        named["weight_hr_l0"] = w["projection.weights"].T
    return functional_call(module, named, x)[0]


def _slstm(layer, w, x):
    """Equations 8 to 14 of the xLSTM paper, without the stabiliser, which changes no output."""
    hidden = cell = normalizer = torch.zeros(layer.output, dtype=x.dtype)
    outputs = []
    for row in x @ w["input.weights"] + w["input.bias"] + w["recurrent.bias"]:
        write, forget, show, draft = (row + hidden @ w["recurrent.weights"]).chunk(4)
        cell = forget.sigmoid() * cell + write.exp() * draft.tanh()
        normalizer = forget.sigmoid() * normalizer + write.exp()
        hidden = show.sigmoid() * cell / normalizer
        outputs.append(hidden)
    return torch.stack(outputs)


def _mingru(layer, w, x):
    update, candidate = (x @ w["input.weights"] + w["input.bias"]).chunk(2, 1)
    outputs = [torch.zeros(layer.output, dtype=x.dtype)]
    for share, row in zip(update.sigmoid(), candidate, strict=True):
        outputs.append((1 - share) * outputs[-1] + share * row)
    return torch.stack(outputs[1:])


def output_and_losses(loss, x, targets, training):
    """A head's output, and each row's loss."""
    known = ~targets.isnan()
    if loss.section == "softmax":
        groups, total = x.chunk(loss.groups, 1), 0
        weights = torch.tensor(loss.class_weights or [1.0] * x.shape[1], dtype=x.dtype)
        for part, weight, ids in zip(groups, weights.chunk(loss.groups), targets.T, strict=True):
            options = {"ignore_index": -1, "label_smoothing": loss.smoothing * training}
            total += functional.cross_entropy(part, ids.long(), weight, reduction="none", **options)
        return torch.cat([part.softmax(1) for part in groups], 1), total
    targets = targets.nan_to_num()
    if loss.type == "logistic":
        losses = functional.binary_cross_entropy_with_logits(x, targets, reduction="none")
        return x.sigmoid(), (losses * known).sum(1)
    ordered = x.reshape(len(x), len(loss.quantiles), -1)
    ordered = ordered if training else ordered.sort(1).values
    levels, errors = (
        torch.tensor(loss.quantiles, dtype=x.dtype)[:, None],
        targets[:, None] - ordered,
    )
    losses = torch.maximum(levels * errors, (levels - 1) * errors)
    return ordered.flatten(1), (losses * known[:, None]).sum((1, 2))
