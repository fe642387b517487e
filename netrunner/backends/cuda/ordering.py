"""Finds which tasks of a graph must wait for which. The rest may run side by side."""

from collections import defaultdict
from typing import NamedTuple

from netrunner.backends.cuda.lowering import is_loop
from netrunner.backends.cuda.schedule import Task
from netrunner.graph.tensor import Rows, Tensor, View

Waits = dict[Task, list[Task]]  # each task comes after those that it waits for


class _Access(NamedTuple):
    task: Task
    view: View
    elements: range  # of the tensor that owns the memory
    writes: bool

    def conflicts(self, other: "_Access") -> bool:
        if not ((self.writes or other.writes) and _overlap(self.elements, other.elements)):
            return False
        alike = self.view.tensor is other.view.tensor
        return not alike or _overlap(self.view.span, other.view.span)


def _overlap(a: range | slice, b: range | slice) -> bool:
    return a.start < b.stop and b.start < a.stop


def one_by_one(tasks: list[Task]) -> Waits:
    return {task: tasks[at - 1 : at] if at else [] for at, task in enumerate(tasks)}


def side_by_side(tasks: list[Task]) -> Waits:
    conflicts = _conflicts(tasks)
    ancestors: dict[Task, set[Task]] = {}
    waits: Waits = {}
    for task, needed in conflicts.items():
        implied = set().union(*(ancestors[each] for each in needed))
        waits[task] = [each for each in needed if each not in implied]
        ancestors[task] = implied.union(needed)
    return _loops_first(waits, ancestors)


def _conflicts(tasks: list[Task]) -> Waits:
    history: defaultdict[Tensor, list[_Access]] = defaultdict(list)
    conflicts = {}
    for task in tasks:
        touched = dict.fromkeys(task.job.reads, False) | dict.fromkeys(task.job.writes, True)
        needed = []
        for view, writes in touched.items():
            tensor = view.tensor
            owner, offset = tensor.within or (tensor, 0)
            stepped = tensor.rows is Rows.STEP
            first, count = (task.span.first, task.span.count) if stepped else (0, tensor.height)
            elements = range(offset + first * tensor.width, offset + (first + count) * tensor.width)
            access = _Access(task, view, elements, writes)
            needed += [old.task for old in history[owner] if access.conflicts(old)]
            history[owner].append(access)
        conflicts[task] = [each for each in dict.fromkeys(needed) if each is not task]
    return conflicts


def _loops_first(waits: Waits, ancestors: dict[Task, set[Task]]) -> Waits:
    """Holds back what a loop doesn't need until that loop is ready too, so that it gets in first.

    A cluster starts only when all of its multiprocessors are free.
    """
    ordered: Waits = {}
    pending: list[Task] = []
    opening: list[Task] | None = None  # what the first loop waits for
    for task in waits:
        if not is_loop(task.job):
            pending.append(task)
            continue
        ordered |= {
            each: waits[each] or opening or [] for each in pending if each in ancestors[task]
        }
        ordered[task] = waits[task]
        ordered |= {each: waits[each] + waits[task] for each in pending if each not in ordered}
        pending, opening = [], waits[task] if opening is None else opening
    return ordered | {each: waits[each] or opening or [] for each in pending}
