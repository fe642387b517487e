"""A convolution's taps in C, at step `t`."""

from netrunner.graph.resampling import Resample
from netrunner.interop.c.memory import MemoryMap
from netrunner.interop.c.syntax import for_each, on_every


def from_ring(op: Resample, memory: MemoryMap, oldest: str) -> str:
    """The history is a ring of rows, and the variable `oldest` says where it starts."""
    taps, source, out = op.taps, op.sources[0].view, op.results[0].view
    width, earlier, address = source.width, len(taps.offsets) - 1, memory.address
    copies = [_copy(address(out.columns(earlier * width, width)), address(source), width)]
    if not earlier:
        return on_every(taps.downsampling, copies)
    ring, spacing = address(op.sources[1].view), taps.offsets[1] - taps.offsets[0]
    if taps.history == 1:
        copies.append(_copy(address(out), ring, width))
        push = [_copy(ring, address(source), width)]
    else:
        row = f"size_t at = {oldest} + {_times('k', spacing)};"
        wrap = f"if (at >= {taps.history}) at -= {taps.history};"
        copy = _copy(f"{address(out)} + k * {width}", f"{ring} + at * {width}", width)
        copies.append(for_each("k", earlier, [row, wrap, copy]))
        push = [
            _copy(f"{ring} + {oldest} * {width}", address(source), width),
            f"if (++{oldest} == {taps.history}) {oldest} = 0;",
        ]
    return on_every(taps.downsampling, copies) + "\n" + on_every(taps.source_downsampling, push)


def from_workspace(op: Resample, memory: MemoryMap) -> str:
    """An earlier pass has left the source in the workspace."""
    taps, source, out = op.taps, op.sources[0], memory.address(op.results[0].view)
    area, start, width = memory.areas[source], memory.place(source.view)[1], source.width
    apart, spacing = taps.source_downsampling, (*taps.offsets, 0)[1] - taps.offsets[0]
    row = f"(const float *){area.name} + at * {area.width} + {start}"
    body = [
        "/* Before the start this wraps round, and so also counts as past the end. */",
        f"const size_t at = t / {apart} + {_times('k', spacing)} - {-taps.offsets[0]};",
        f"if (at < (steps + {apart - 1}) / {apart}) {_copy(f'{out} + k * {width}', row, width)}",
        f"else model_clear({out} + k * {width}, {width});",
    ]
    return on_every(taps.downsampling, [for_each("k", len(taps.offsets), body)])


def _times(index: str, factor: int) -> str:
    return index if factor == 1 else f"{index} * {factor}"


def _copy(destination: str, source: str, count: int) -> str:
    return f"model_copy({destination}, {source}, {count});"
