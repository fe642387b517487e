"""The share of a run that goes on validation, checkpoints, plots and logging.

python -m benchmarks.run_overhead configs/towns.cfg [SECTION.KEY=VALUE ...]

It is all the time from the first checkpoint to `train`'s return that is not spent on updates.
"""

import sys
import tempfile
from collections import Counter
from time import perf_counter

from netrunner.api import training
from netrunner.training.fit import Fitting
from netrunner.training.run.concluding import Conclusion
from netrunner.training.run.saving import Saver

PARTS = {
    "updates": (Fitting, "_update_until"),
    "validation": (Fitting, "_validate"),
    "final report": (Conclusion, "run"),
    "checkpoints": (Saver, "_save"),
    "waiting for the plot": (Saver, "finish_drawing"),
}


def main(config, *overrides):
    spent, starts = Counter(), []

    def timed(part, function):
        def measured(*arguments, **keywords):
            starts.append(start := perf_counter())
            result = function(*arguments, **keywords)
            spent[part] += perf_counter() - start
            return result

        return measured

    for part, (owner, name) in PARTS.items():
        setattr(owner, name, timed(part, getattr(owner, name)))
    with tempfile.TemporaryDirectory() as folder:
        training.train(config, out=folder, overrides=overrides, device="cpu")
        total = perf_counter() - starts[0]
    spent["logging and the rest"] = total - spent.total()
    for part, seconds in spent.most_common():
        print(f"{part:22} {seconds:8.3f} s {seconds / total:7.2%}")
    print(f"{'all but updates':22} {1 - spent['updates'] / total:18.2%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
