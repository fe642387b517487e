"""PyTorch's side on a GPU, in every form that might be its fastest.

It gets every advantage: in 16 bits the whole model is float16, with no master weights and no loss
scaling, and its inputs are on the device and one-hot before the clock starts.
"""

import torch
from torch import nn
from torch.nn import functional

from benchmarks.pytorch import UnrolledLstm

torch.backends.cudnn.allow_tf32 = False  # float32 means float32


def _rounded_up(size, multiple):
    return -(-size // multiple) * multiple


def _body(shape, form, inputs):
    widths = [inputs] + [shape.units] * (shape.layers - 1)
    if shape.option:
        cells = [UnrolledLstm(width, shape.units, shape.option) for width in widths]
        for cell in cells if form == "compiled" else []:
            cell.step = torch.compile(cell.step, dynamic=False)
        return cells
    kind = {"lstm": nn.LSTM, "gru": nn.GRU}[shape.cell]
    if form == "one module":
        return [kind(inputs, shape.units, shape.layers)]
    return [kind(width, shape.units) for width in widths]


def _eager_step(shape, dtype, form):
    # cuDNN's persistent kernel needs single layers, and sizes that are multiples of these.
    inputs = _rounded_up(shape.symbols, 128 if form == "stacked, padded" else 8)
    batch = _rounded_up(shape.batch, 8 if form == "stacked, padded" else 1)
    head = nn.Linear(shape.units, shape.symbols)
    *body, head = model = nn.ModuleList([*_body(shape, form, inputs), head]).to("cuda", dtype)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, 0.9, weight_decay=1e-4, fused=True)
    ids, targets = torch.randint(shape.symbols, (2, shape.steps, batch), device="cuda")
    x = functional.one_hot(ids, inputs).to(dtype)

    def zero_state(layer):
        size = (batch, shape.units) if shape.option else (layer.num_layers, batch, shape.units)
        return tuple(x.new_zeros(size) for _ in range(2 if shape.cell == "lstm" else 1))

    states = list(map(zero_state, body))

    def step():
        signal, finals = x, []
        for layer, state in zip(body, states, strict=True):
            signal, final = layer(signal, state if shape.cell == "lstm" else state[0])
            finals += final if shape.cell == "lstm" else [final]
        optimizer.zero_grad()
        functional.cross_entropy(head(signal).flatten(0, 1), targets.flatten()).backward()
        optimizer.step()
        with torch.no_grad():
            torch._foreach_copy_([part for state in states for part in state], finals)

    return step


def _captured(step):
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=stream):
        step()
    graph.step = step  # which owns the tensors that the graph uses
    return graph.replay


def training_steps(shape, precision):
    """Each form's name, and its step."""
    dtype = torch.float32 if precision == "float32" else torch.float16
    forms = ["unrolled", "compiled"] if shape.option else ["one module", "stacked"]
    if not shape.option and dtype is torch.float16:
        forms.append("stacked, padded")
    torch.compiler.reset()
    steps = {}
    for form in forms:
        steps[f"{form}, graph"] = _captured(_eager_step(shape, dtype, form))
        steps[f"{form}, eager"] = _eager_step(shape, dtype, form)
    return steps
