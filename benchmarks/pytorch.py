"""PyTorch's side of each contest, in every form that might be its fastest."""

import warnings

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

torch.set_flush_denormal(True)  # as netrunner does
warnings.simplefilter("ignore")


class UnrolledLstm(nn.Module):
    """What nn.LSTM can't do: one input product for the sequence, then a loop over steps."""

    def __init__(self, inputs: int, units: int, option: str):
        super().__init__()
        self.option = option
        self.input, self.recurrent = nn.Linear(inputs, 4 * units), nn.Linear(units, 4 * units)
        self.peepholes = nn.Parameter(torch.zeros(3, units))
        self.gate_norm, self.cell_norm = nn.GroupNorm(4, 4 * units), nn.LayerNorm(units)
        self.input_norm, self.recurrent_norm = nn.BatchNorm1d(4 * units), nn.BatchNorm1d(4 * units)

    def forward(self, x: Tensor, state: tuple[Tensor, Tensor]):
        hidden, cell = state
        outputs = []
        for given in self.input(x).unbind():
            hidden, cell = self.step(given, hidden, cell)
            outputs.append(hidden)
        return torch.stack(outputs), (hidden, cell)

    def step(self, given: Tensor, hidden: Tensor, cell: Tensor):
        if self.option == "batch_normalize":
            gates = self.input_norm(given) + self.recurrent_norm(self.recurrent(hidden))
        else:
            gates = given + self.recurrent(hidden)
        if self.option == "layer_norm":
            gates = self.gate_norm(gates)
        write, keep, draft, show = gates.chunk(4, 1)
        if self.option == "peepholes":
            write, keep = write + self.peepholes[0] * cell, keep + self.peepholes[1] * cell
        cell = keep.sigmoid() * cell + write.sigmoid() * draft.tanh()
        if self.option == "peepholes":
            show = show + self.peepholes[2] * cell
        shown = self.cell_norm(cell) if self.option == "layer_norm" else cell
        hidden = show.sigmoid() * shown.tanh()
        return hidden, cell


class Model(nn.Module):
    def __init__(self, shape, scripted=False):
        super().__init__()
        self.shape, units = shape, shape.units
        self.embedding = nn.Embedding(shape.symbols, shape.embedding) if shape.embedding else None
        widths = [shape.embedding or shape.inputs or shape.symbols] + [units] * (shape.layers - 1)
        both = shape.option == "bidirectional"
        if shape.cell == "connected":
            self.body = nn.Sequential(
                *(m for w in widths for m in (nn.Linear(w, units), nn.ReLU()))
            )
        elif shape.option and not both:
            cells = [UnrolledLstm(width, units, shape.option) for width in widths]
            self.body = nn.ModuleList(map(torch.jit.script, cells) if scripted else cells)
        else:
            kind = {"lstm": nn.LSTM, "gru": nn.GRU, "elman": nn.RNN}[shape.cell]
            self.body = kind(widths[0], units, shape.layers, bidirectional=both)
        self.head = nn.Linear(units * (1 + both), shape.symbols)

    def forward(self, x, state=None):
        if self.embedding:
            x = self.embedding(x)
        if isinstance(self.body, nn.Sequential):
            x = self.body(x)
        elif isinstance(self.body, nn.ModuleList):
            zero = torch.zeros(self.shape.batch, self.shape.units)
            states, state = state or [(zero, zero)] * len(self.body), []
            for cell, carried in zip(self.body, states, strict=True):
                x, carried = cell(x, carried)
                state.append(carried)
        else:
            x, state = self.body(x, state)
        return self.head(x.data if isinstance(x, PackedSequence) else x), state


def _detached(state):
    if isinstance(state, list | tuple):
        return type(state)(map(_detached, state))
    return None if state is None else state.detach()


def _training_step(shape, precision, scripted=False):
    model = Model(shape, scripted)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, 0.9, weight_decay=1e-4, fused=True)
    x = torch.randint(shape.symbols, (shape.steps, shape.batch))
    if shape.inputs:
        x = torch.randn(shape.steps, shape.batch, shape.inputs)
    elif not shape.embedding:
        x = functional.one_hot(x, shape.symbols).float()  # made once, outside the timing
    packed = shape.option == "bidirectional"
    if packed:
        x = pack_padded_sequence(x, shape.lengths())
    targets, state = torch.randint(shape.symbols, (sum(shape.lengths()),)), None

    def step():
        nonlocal state
        with torch.autocast("cpu", torch.bfloat16, enabled=precision == "bf16"):
            logits, final = model(x, state)
            loss = functional.cross_entropy(logits.reshape(-1, shape.symbols), targets)
        state = None if packed else _detached(final)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return step


def training_step(shape, precision):
    forms = [_training_step(shape, precision)]
    if shape.option not in ("", "bidirectional"):
        forms.append(_training_step(shape, precision, scripted=True))
        for _ in range(3):  # TorchScript optimises over its first calls
            forms[-1]()
    return forms


def whole_sequences(shape):
    lstm = nn.LSTM(shape.inputs, shape.units, shape.layers).eval()
    x = torch.randn(shape.steps, shape.batch, shape.inputs)
    return torch.inference_mode()(lambda: lstm(x))


def step_by_step(shape):
    widths = [shape.inputs] + [shape.units] * (shape.layers - 1)
    cells = [nn.LSTMCell(width, shape.units) for width in widths]
    steps = torch.randn(shape.steps, 1, shape.inputs).unbind()

    @torch.inference_mode()
    def run():
        states = [None] * len(cells)
        for x in steps:
            for at, cell in enumerate(cells):
                x, _ = states[at] = cell(x, states[at])

    return run
