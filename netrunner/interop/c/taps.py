"""A convolution's taps in C, at step `t`."""

from netrunner.graph.resampling import Resample
from netrunner.interop.c.statements import Element, for_each, on_every


def from_ring(op: Resample, element: Element, oldest: str) -> str:
    """The history is a ring of rows, and the variable `oldest` says where it starts."""
    taps, source, out = op.taps, op.sources[0].view, op.results[0].view
    width, earlier = source.width, len(taps.offsets) - 1
    copies = [
        for_each(
            "j", width, [f"{element(out, f'{earlier * width} + j')} = {element(source, 'j')};"]
        )
    ]
    if not earlier:
        return on_every(taps.downsampling, copies)
    ring, dilation = op.sources[1].view, taps.offsets[1] - taps.offsets[0]
    row = f"const size_t at = ({oldest} + k * {dilation}) % {taps.history} * {width};"
    copy = for_each(
        "j", width, [f"{element(out, f'k * {width} + j')} = {element(ring, 'at + j')};"]
    )
    copies.append(for_each("k", earlier, [row, copy]))
    push = [
        for_each(
            "j", width, [f"{element(ring, f'{oldest} * {width} + j')} = {element(source, 'j')};"]
        ),
        f"{oldest} = ({oldest} + 1) % {taps.history};",
    ]
    return on_every(taps.downsampling, copies) + "\n" + on_every(taps.source_downsampling, push)


def from_workspace(op: Resample, element: Element, start: int, row_size: str) -> str:
    """An earlier pass has left the source in each step's row of `work`, from column `start`."""
    taps, width, out = op.taps, op.sources[0].width, op.results[0].view
    apart, spacing = taps.source_downsampling, (*taps.offsets, 0)[1] - taps.offsets[0]
    # Before the start this wraps round, and so also counts as past the end.
    step = f"const size_t at = (t / {apart} + k * {spacing} - {-taps.offsets[0]}) * {apart};"
    value = f"at < steps ? work[at * {row_size} + {start} + j] : 0.0f"
    copy = for_each("j", width, [f"{element(out, f'k * {width} + j')} = {value};"])
    return on_every(taps.downsampling, [for_each("k", len(taps.offsets), [step, copy])])
