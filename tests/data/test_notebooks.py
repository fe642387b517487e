"""DuckDB behaves differently once it finds itself in a Jupyter kernel."""

import subprocess
import sys

IN_A_KERNEL_WITHOUT_WIDGETS = """
import sys, types

shell = types.SimpleNamespace(config={"IPKernelApp": {}})
sys.modules["IPython"] = types.SimpleNamespace(get_ipython=lambda: shell)
sys.modules["ipywidgets"] = None

import netrunner

layers = [{"connected": {"output": "auto", "activation": "linear"}}]
data = {"type": "table", "train": sys.argv[1], "target": "y"}
print(netrunner.build({"net": {}, "data": data, "layers": layers}).network.inputs)
"""


def test_a_large_table_is_read_without_ipywidgets(tmp_path):
    path = tmp_path / "large.csv"
    path.write_text("x,y\n" + "".join(f"{row % 97 / 7},{row % 13}\n" for row in range(200_000)))
    command = [sys.executable, "-c", IN_A_KERNEL_WITHOUT_WIDGETS, path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "1\n", done.stderr
