"""Chooses how a time loop is divided among blocks and warps. kernels/tiling.cuh has the picture."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from math import ceil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from netrunner.backends.cuda.device import Device

MOST_STEPS = 1024  # in one launch
LOOKAHEAD = 4  # steps whose inputs are on their way from memory
_WEIGHT_REGISTERS = 128  # of a thread's 255
_CROWDING = 0.3  # the price of filling the GPU, which leaves none of it for the next layer


@dataclass(frozen=True)
class Shape:
    """What matters about a loop."""

    width: int
    gates: int
    forward: bool  # the product comes before the pointwise operation, and has the gates as output
    half: bool
    streams: int
    streamed: int  # operands that are read afresh at every step
    sweeps: tuple[int, ...]  # row reductions in each


@dataclass(frozen=True)
class Tiling:
    shape: Shape
    tiles: int  # of 16 units, in a block
    quads: int  # of 4 streams, in a cluster
    warps: int

    @property
    def blocks(self) -> int:
        return -(-self.shape.width // (16 * self.tiles))

    @property
    def input_tiles(self) -> int:
        return (self.blocks if self.shape.forward else self.shape.gates) * self.tiles

    @property
    def output_tiles(self) -> int:
        return (self.shape.gates if self.shape.forward else self.blocks) * self.tiles

    @property
    def warp_tiles(self) -> int:
        return -(-self.output_tiles // self.warps)

    @property
    def slices(self) -> int:
        return -(-self.input_tiles // 2) if self.shape.half else self.input_tiles

    @property
    def weight_registers(self) -> int:
        return self.warp_tiles * self.slices * 8

    @property
    def shared_bytes(self) -> int:
        shape = self.shape
        left = self.quads * self.slices * 256
        products = self.output_tiles * self.quads * 256
        totals = max(shape.sweeps, default=1) * self.quads * self.blocks * self.tiles * 16
        prefetched = LOOKAHEAD * max(shape.streamed, 1) * self.tiles * self.quads * 256
        return 2 * (left + products + totals) + prefetched + 4 * MOST_STEPS + 512

    def clusters(self, streams: int) -> int:
        return -(-streams // (4 * self.quads))

    def nanoseconds(self) -> float:
        """A step's time, from a least-squares fit to 251 tilings timed on an H100."""
        shape, cell_warps = self.shape, self.tiles * self.quads
        loads = self.slices * (-(-self.quads // 2) if shape.half else self.quads)
        products = -(-self.warps // 4) * self.warp_tiles * loads  # four warps run at once
        time = 207 + 122 * -(-cell_warps // 4) + 11.5 * self.warps
        time += 7.5 * products if shape.half else 96 + 18 * products + 3.6 * self.warps * loads
        messages = self.blocks * cell_warps * (self.blocks > 1)
        time += 3.4 * messages * (1 if shape.half and shape.forward else 2)
        return time + len(shape.sweeps) * (380 + 1.3 * messages + 15 * (self.warps - cell_warps))


def tilings(shape: Shape, device: "Device") -> Iterator[Tiling]:
    """All that fit the device."""
    for tiles, quads, warps in product(range(1, 9), range(1, 5), range(1, 9)):
        tiling = Tiling(shape, tiles, quads, warps)
        spare_tiles = tiles > 1 and replace(tiling, tiles=tiles - 1).blocks == tiling.blocks
        block_barriers_in_cell = tiling.blocks == 1 and shape.sweeps
        if (
            not spare_tiles
            and tiles * quads <= warps
            and not (block_barriers_in_cell and tiles * quads < warps)
            and tiling.weight_registers <= _WEIGHT_REGISTERS
            and tiling.shared_bytes <= device.shared_limit
            and device.clusters_at_once(tiling.blocks)
        ):
            yield tiling


def shared_for(tiling: Tiling, device: "Device") -> int:
    """A block that asks for all shared memory has no neighbour to slow its whole cluster."""
    fits = tiling.clusters(tiling.shape.streams) <= device.clusters_at_once(tiling.blocks)
    return device.shared_limit if fits else tiling.shared_bytes


def best_tiling(shape: Shape, device: "Device") -> Tiling | None:
    def time(tiling: Tiling) -> float:
        share = tiling.clusters(shape.streams) / device.clusters_at_once(tiling.blocks)
        return ceil(share) * tiling.nanoseconds() * (1 + _CROWDING * min(share, 1))

    return min(tilings(shape, device), key=time, default=None)
