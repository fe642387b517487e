"""Where a program's tensors lie on the device."""

from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from netrunner.backends.scratch import plan_scratch
from netrunner.graph.ops import Op, tensors
from netrunner.graph.tensor import Rows, Tensor, View

if TYPE_CHECKING:
    from netrunner.backends.cuda.device import Device

_PADDING = 8  # cuBLAS's fast kernels want rows that start at multiples of 16 bytes
_ROOMY_SHARE = 1 / 8


def stride(tensor: Tensor) -> int:
    if tensor.kept or tensor.width == 1:
        return tensor.width
    return -(-tensor.width // _PADDING) * _PADDING


def padded(view: View) -> View:
    """With its tensor's padding, if it is the whole tensor."""
    return View(view.tensor, 0, stride(view.tensor)) if view == view.tensor.view else view


def size_in_bytes(tensor: Tensor) -> int:
    return tensor.height * stride(tensor) * tensor.item_bytes


def is_aligned(view: View, pack: int) -> bool:
    """Whether its rows can be read in packs of this many columns."""
    offset = view.tensor.within[1] if view.tensor.within else 0
    return not any(each % pack for each in (view.start, view.width, stride(view.tensor), offset))


class Heap:
    """Gives a tensor memory of its own, for as long as the tensor lives."""

    def __init__(self, device: "Device") -> None:
        self.device = device
        self._buffers: WeakKeyDictionary[Tensor, Any] = WeakKeyDictionary()

    def address(self, tensor: Tensor) -> int:
        if tensor.within:
            whole, start = tensor.within
            return self.address(whole) + start * whole.item_bytes
        if tensor not in self._buffers:
            zeroed = tensor.kept or tensor.half  # products read the padding
            self._buffers[tensor] = self.device.allocate(size_in_bytes(tensor), zeroed)
        return self._buffers[tensor].ptr


class TensorAddresses:
    """Scratch tensors share room only when it is scarce, since operations then can't overlap."""

    def __init__(self, heap: Heap, program: list[Op]) -> None:
        self._heap = heap
        self._overlaid: dict[Tensor, int] = {}
        scratch = sum(size_in_bytes(each) for each in tensors(program) if not each.kept)
        self.roomy = scratch <= heap.device.memory * _ROOMY_SHARE
        if not self.roomy:
            offsets, size = plan_scratch(program, size_in_bytes)
            self._block = heap.device.allocate(size, zeroed=False)
            self._overlaid = {tensor: self._block.ptr + at for tensor, at in offsets.items()}

    def address(self, view: View) -> int:
        tensor = view.tensor
        start = self._overlaid.get(tensor) or self._heap.address(tensor)
        return start + view.start * tensor.item_bytes

    def rows(self, view: View) -> tuple[int, int]:
        """The view's address, and how far that moves for each row that earlier steps hold."""
        tensor = view.tensor
        moves = tensor.rows is Rows.STEP
        return self.address(view), stride(tensor) * tensor.item_bytes * moves
