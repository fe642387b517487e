"""The feed that `interop.new_levels` describes."""

from netrunner.interop.new_levels import NewLevels
from netrunner.interop.onnx.graph import FLOAT, Builder
from netrunner.interop.onnx.sizes import CallSizes


def ranked_values(graph: Builder, levels: NewLevels, inputs: str, sizes: CallSizes) -> str:
    """From [steps, batch, inputs]. A sequence of another length than the window's has no flag."""
    picked = graph.op("Gather", inputs, levels.places.ravel().tolist(), axis=2)
    padded = graph.op("Pad", picked, [0, 0, 0, levels.steps, 0, 0])
    window = graph.op("Transpose", graph.slice(padded, 0, levels.steps, 0), perm=[1, 0, 2])
    rows = graph.op("Reshape", window, [0, levels.rows, levels.targets])
    ascending, _ = graph.ops("TopK", 2, rows, [levels.rows], axis=1, largest=0)
    last = graph.op("Gather", rows, [levels.rows - 1], axis=1)
    middles = graph.op("Gather", ascending, levels.middle_ranks, axis=1)
    values = graph.op("Reshape", graph.joined([last, middles], 1), [0, 3 * levels.targets])
    is_whole = graph.op("Cast", graph.op("Equal", sizes.counts, [levels.steps]), to=FLOAT)
    return graph.joined([values, sizes.for_each_sequence(is_whole, levels.targets)])
