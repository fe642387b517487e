"""PyTorch's side of benchmarks/networks.py, in every form that might be its fastest."""

from functools import partial

import torch
from torch import nn
from torch.nn import functional

_STRETCH = 5  # steps that are compiled as one graph; a whole sequence takes many minutes
_last_form = [""]


class ConvLstm(nn.Module):
    def __init__(self, job):
        super().__init__()
        self.front = nn.Sequential(
            *(nn.Conv1d(job.inputs, 32, 9, 2, 4, bias=False), nn.BatchNorm1d(32), nn.ReLU()),
            *(nn.Conv1d(32, 64, 7, 2, 3, bias=False), nn.BatchNorm1d(64), nn.ReLU()),
        )
        self.lstm = nn.LSTM(64, job.units, bidirectional=True)
        self.head = nn.Linear(2 * (2 * job.units + 64), job.classes)

    def forward(self, x):
        x = self.front(x).permute(2, 0, 1)
        x = torch.cat([self.lstm(x)[0], x], 2)
        return self.head(torch.cat([x.mean(0), x.max(0).values], 1))


class MultipliedTable(nn.Module):
    """An embedding and the product after it, in the cheaper order, as netrunner has them."""

    def __init__(self, embedding, linear):
        super().__init__()
        self.embedding, self.linear = embedding, linear

    def forward(self, ids):
        return functional.embedding(ids, self.linear(self.embedding.weight))


class LanguageModel(nn.Module):
    def __init__(self, job, make_layer, table_first=False):
        super().__init__()
        self.embedding = nn.Embedding(job.inputs, job.units)
        self.layers = nn.Sequential(*(make_layer(job.units) for _ in range(job.layers)))
        self.head = nn.Linear(job.units, job.classes)
        if table_first:
            self.layers[0].input = MultipliedTable(self.embedding, self.layers[0].input)
            self.embedding = nn.Identity()

    def forward(self, x):
        return self.head(self.layers(self.embedding(x))).flatten(0, 1)


class NativeLstm(nn.Module):
    def __init__(self, units, projected=False):
        super().__init__()
        self.lstm = nn.LSTM(units, units * (1 + projected), proj_size=units * projected)

    def forward(self, x):
        return self.lstm(x)[0] if self.lstm.proj_size else x + self.lstm(x)[0]


def projected_steps(given, states: list[torch.Tensor], weights: list[torch.Tensor]):
    hidden, cell = states
    outputs = []
    for row in given.unbind():
        write, keep, show, draft = torch.addmm(row, hidden, weights[0]).chunk(4, 1)
        cell = keep.sigmoid() * cell + write.sigmoid() * draft.tanh()
        hidden = (show.sigmoid() * cell.tanh()) @ weights[1]
        outputs.append(hidden)
    return torch.stack(outputs), [hidden, cell]


def slstm_steps(given, states: list[torch.Tensor], weights: list[torch.Tensor]):
    hidden, cell, normalizer, stabilizer = states
    outputs = []
    for row in given.unbind():
        log_write, forget, show, draft = torch.addmm(row, hidden, weights[0]).chunk(4, 1)
        log_keep = functional.logsigmoid(forget) + stabilizer
        stabilizer = torch.maximum(log_keep, log_write)
        keep, write = (log_keep - stabilizer).exp(), (log_write - stabilizer).exp()
        cell, normalizer = keep * cell + write * draft.tanh(), keep * normalizer + write
        hidden = show.sigmoid() * cell / normalizer
        outputs.append(hidden)
    return torch.stack(outputs), [hidden, cell, normalizer, stabilizer]


def mingru_steps(given, states: list[torch.Tensor], weights: list[torch.Tensor]):
    hidden, outputs = states[0], []
    update, candidate = given.chunk(2, 2)
    for share, row in zip(update.sigmoid().unbind(), candidate.unbind()):  # noqa: B905
        hidden = hidden + share * (row - hidden)
        outputs.append(hidden)
    return torch.stack(outputs), [hidden]


class Unrolled(nn.Module):
    """One input product for the whole sequence, then `steps` on stretches of it."""

    def __init__(self, units, kind, steps, stretch):
        super().__init__()
        gates, self.widths, shapes = {
            "projected": (8, [1, 2], [(units, 8 * units), (2 * units, units)]),
            "slstm": (4, [1] * 4, [(units, 4 * units)]),
            "mingru": (2, [1], []),
        }[kind]
        self.input, self.steps, self.stretch = nn.Linear(units, gates * units), steps, stretch
        self.input_width = units
        self.weights = nn.ParameterList(torch.randn(shape) / 16 for shape in shapes)

    def forward(self, x):
        # States that ask for a gradient from the start let one compiled graph serve every stretch.
        shapes = [(x.shape[1], width * self.input_width) for width in self.widths]
        states, outputs = [torch.zeros(shape, requires_grad=True) for shape in shapes], []
        for part in self.input(x).split(self.stretch):
            output, states = self.steps(part, states, list(self.weights))
            outputs.append(output)
        return torch.cat(outputs) if outputs[1:] else outputs[0]


class ScannedMinGru(nn.Module):
    """The paper's parallel form: a scan over time, here by doubling."""

    def __init__(self, units):
        super().__init__()
        self.input = nn.Linear(units, 2 * units)

    def forward(self, x):
        update, candidate = self.input(x).chunk(2, 2)
        keep, hidden, reach = (-update).sigmoid(), update.sigmoid() * candidate, 1
        while reach < len(x):
            hidden = torch.cat([hidden[:reach], hidden[reach:] + keep[reach:] * hidden[:-reach]])
            keep, reach = torch.cat([keep[:reach], keep[reach:] * keep[:-reach]]), 2 * reach
        return hidden


def _models(job):
    """By the name of the form."""
    if job.kind == "conv":
        return {"eager": ConvLstm(job), "compiled": torch.compile(ConvLstm(job))}
    if job.kind == "residual":
        compiled = torch.compile(LanguageModel(job, NativeLstm))
        return {"nn.LSTM": LanguageModel(job, NativeLstm), "compiled": compiled}
    steps = {"projected": projected_steps, "slstm": slstm_steps, "mingru": mingru_steps}[job.kind]
    forms = {
        "eager loop": (steps, job.steps),
        "TorchScript loop": (torch.jit.script(steps), job.steps),
        "compiled loop": (torch.compile(steps, dynamic=False), _STRETCH),
    }
    models = {}
    for order, table_first in [("", False), (", table first", True)]:
        for name, (each, stretch) in forms.items():
            layer = partial(Unrolled, kind=job.kind, steps=each, stretch=stretch)
            models[name + order] = LanguageModel(job, layer, table_first)
        if job.kind == "mingru":
            scan = LanguageModel(job, ScannedMinGru, table_first)
            models["compiled scan" + order] = torch.compile(scan)
    if job.kind == "projected":
        models["nn.LSTM"] = LanguageModel(job, partial(NativeLstm, projected=True))
    return models


def _step(job, precision, name, model):
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3, fused=True)
    x, rows = torch.randint(job.inputs, (job.steps, job.batch)), job.steps * job.batch
    if job.kind == "conv":
        x, rows = torch.randn(job.batch, job.inputs, job.steps), job.batch
    targets, smoothing = torch.randint(job.classes, (rows,)), 0.1 * (job.kind == "conv")

    def step():
        with torch.autocast("cpu", torch.bfloat16, enabled=precision == "bf16"):
            loss = functional.cross_entropy(model(x), targets, label_smoothing=smoothing)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        _last_form[0] = name

    for _ in range(3):  # TorchScript optimises over its first calls
        step()
    return step


def training_step(job, precision):
    return [_step(job, precision, name, model) for name, model in _models(job).items()]


def last_form():
    return _last_form[0]
