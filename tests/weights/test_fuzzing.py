import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="the caps need Linux")
@pytest.mark.parametrize("parser", ["configs", "weights"])
def test_mangled_files_give_results_or_clear_errors(parser):
    done = subprocess.run(
        [sys.executable, "-m", "tests.support.fuzzing", parser, "0", "1000"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # its threads would use up the memory cap
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    tally = json.loads(done.stdout)
    assert min(tally["read"], tally["refused"]) > 50
