"""Runs exported models the way their users would."""

import ctypes
import json
import re
import shutil
import subprocess

import numpy as np
import pytest

from netrunner.api.model import Model
from netrunner.weights import SavedModel
from tests.support.random_branches import branching_case
from tests.support.random_networks import fill_label_columns, random_case

SIZES = [(1, 1), (1, 17), (3, 1), (3, 17)]  # sequences and steps
STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wconversion", "-Werror"]
_PUBLIC = re.compile(r"static inline (.*?)model_(reset|step|finish|run|\w+_name)\((.*)\)")
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
HOSTILE = ["=1+1", '"; drop', "*/", "[red]", "$x$", "\x1b[31m", "??/", "a\\", "é東"]


def saved_of(case):
    return SavedModel(case.network, case.weights)


def random_saved(seed):
    """Odd seeds branch."""
    return saved_of((branching_case if seed % 2 else random_case)(seed // 2, widest=12))


def takes_ids(saved):
    topology = saved.network.topology
    ids = topology.takes_symbols and topology.window_layer is None
    return ids and not saved.network.shape.label_columns


def calls(saved, seed=0, ids=False):
    """Inputs of each size, what `predict` makes of them, and any static input."""
    network, random = saved.network, np.random.default_rng(seed)
    model = Model(saved, "reference", precision="float64")
    windowed = network.topology.window_layer is not None
    for count, steps in SIZES:
        shape = (count, network.window_steps if windowed else steps)
        inputs = random.standard_normal((*shape, network.inputs), np.float32)
        inputs = random.integers(0, network.inputs, shape) if ids else inputs
        static = random.standard_normal((count, network.static_inputs), np.float32)
        fill_label_columns(network, random, inputs, static)
        extras = {"static": static} if network.static_inputs else {}
        yield inputs, extras, model.predict(inputs, **extras)


def assert_close(actual, expected):
    """Within 1e-5, of the largest output if that is above 1."""
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max() <= 1e-5 * max(1, np.abs(expected).max())


class Onnx:
    def __init__(self, path):
        onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
        self.model = onnx.load(path)
        onnx.checker.check_model(self.model, full_check=True)
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self.session = runtime.InferenceSession(str(path), options)
        self.operators = [node.op_type for node in self.model.graph.node]
        self.metadata = self.session.get_modelmeta().custom_metadata_map

    def run(self, inputs, **others):
        """Every output, by name."""
        known = {each.name for each in self.model.graph.input}
        others = {name: v for name, v in others.items() if name in known or name != "static"}
        names = [each.name for each in self.session.get_outputs()]
        return dict(zip(names, self.session.run(None, {"input": inputs, **others}), strict=True))

    def __call__(self, inputs, **others):
        if inputs.ndim > len(self.session.get_inputs()[0].shape):  # a network of lone rows
            rows = self.run(inputs.reshape(-1, inputs.shape[-1]), **others)["output"]
            return rows.reshape(*inputs.shape[:-1], -1)
        return self.run(inputs, **others)["output"]


def compile_c(source, target, *flags):
    """With every warning an error."""
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    command = ["cc", *STRICT, "-O1", *flags, source, "-o", target]
    compiled = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (compiled.returncode, compiled.stderr) == (0, ""), compiled.stderr


def run_c(folder, program, *flags, given=b""):
    """What a program that includes the folder's model.h writes, under the sanitizers."""
    (folder / "main.c").write_text(f'#include <stdio.h>\n#include "model.h"\n{program}\n')
    texts = [(folder / name).read_text() for name in ("main.c", "model.h")]
    built = folder / f"main{hash((*texts, *flags))}"
    if not built.exists():
        compile_c(folder / "main.c", built, "-O0", "-DMODEL_NO_DISPATCH", *SANITIZERS, *flags)
    done = subprocess.run(
        [built], input=given, capture_output=True, env={"ASAN_OPTIONS": "detect_leaks=0"}
    )
    assert (done.returncode, done.stderr) == (0, b""), done.stderr.decode()
    return done.stdout


class Header:
    """model.h, compiled with every warning an error, and called through ctypes."""

    def __init__(self, path, *flags):
        self.text = text = path.read_text("ascii")
        self.sizes = {key: int(n) for key, n in re.findall(r"#define MODEL_(\w+) (\d+)", text)}
        self.per_sequence = "numbers for each sequence" in re.search("_OUTPUTS.*", text)[0]
        wrappers = ['#include "model.h"', "size_t size(void) { return sizeof(model_state); }"]
        for kind, name, parameters in _PUBLIC.findall(text):
            arguments = ", ".join(re.findall(r"(\w+)(?:,|$)", parameters))
            call = f"{'return' * ('*' in kind)} model_{name}({arguments});"
            wrappers.append(f"{kind}call_{name}({parameters}) {{ {call} }}")
        source, library = path.with_suffix(".c"), path.with_suffix(".so")
        source.write_text("\n".join(wrappers) + "\n")
        compile_c(source, library, "-shared", "-fPIC", "-DMODEL_NO_DISPATCH", *flags)
        self.library = ctypes.CDLL(str(library))
        self.state = np.full(self.library.size() // 4, np.nan, np.float32)

    def call(self, name, *arguments):
        given = [x.ctypes if isinstance(x, np.ndarray) else ctypes.c_size_t(x) for x in arguments]
        getattr(self.library, f"call_{name}")(self.state.ctypes, *given)

    def names(self, kind):
        function = getattr(self.library, f"call_{kind}_name")
        function.restype, function.argtypes = ctypes.c_char_p, [ctypes.c_size_t]
        names = []
        while (name := function(len(names))) is not None:
            names.append(name.decode())
        return names

    def __call__(self, inputs, static=None, target=None):
        inputs = np.ascontiguousarray(inputs, np.float32 if inputs.dtype.kind == "f" else np.intc)
        count, steps = inputs.shape[:2]
        shape = (count,) if self.per_sequence else (count, steps)
        outputs = np.full((*shape, self.sizes["OUTPUTS"]), np.nan, np.float32)
        work = np.full(steps * self.sizes.get("WORK", 0), np.nan, np.float32)
        for at in range(count):
            statics = [static[at].astype(np.float32)] if "STATIC" in self.sizes else []
            self.call("reset", *statics, *([] if target is None else [int(target[at])]))
            self.call("run", inputs[at], steps, outputs[at], *([work] if work.size else []))
        return outputs


def torch_modules(path):
    """The modules that a file describes, by their first layer's index, loaded strictly."""
    torch = pytest.importorskip("torch")
    from safetensors import safe_open

    with safe_open(path, "pt") as file:
        described = json.loads(file.metadata()["modules"])
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    modules = {}
    for name, about in described.items():
        module = getattr(torch.nn, about["class"])(*about["args"], **about["kwargs"])
        parts = ((*key.rpartition("."), tensor) for key, tensor in tensors.items())
        module.load_state_dict({leaf: tensor for owner, _, leaf, tensor in parts if owner == name})
        modules[about["layers"][0]] = module.eval()
    return modules
