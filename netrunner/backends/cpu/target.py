"""Which instructions to compile for."""

import os
from dataclasses import dataclass
from functools import cache

import llvmlite.binding as llvm

from netrunner.support.errors import DeviceError

BUILD_VARIABLE = "NETRUNNER_CPU"
_X86_PRECISIONS = ("float32", "int16")


@dataclass(frozen=True)
class Target:
    name: str
    cpu: str
    features: str
    lanes: int  # floats in a vector
    # A product's accumulators fill the registers that its operands leave free.
    tile_rows: int
    tile_vectors: int
    precisions: tuple[str, ...] = ("float32",)  # that it has fast products for
    vnni: bool = False  # whether one instruction multiplies and adds int16

    @property
    def panel(self) -> int:
        """Columns in a tile, and so in a panel of packed weights."""
        return self.lanes * self.tile_vectors


@cache
def _builds() -> dict[str, Target]:
    """Those that this machine can run, best first."""
    cpu, has = llvm.get_host_cpu_name(), llvm.get_host_cpu_features()
    features, builds = has.flatten(), []
    if has.get("avx512f") and has.get("avx512bw") and has.get("avx512vl"):
        wide = f"{features},-prefer-256-bit"
        precisions = _X86_PRECISIONS + ("bf16",) * bool(has.get("avx512bf16"))
        builds.append(Target("AVX-512", cpu, wide, 16, 6, 4, precisions, has["avx512vnni"]))
    if has.get("avx2") and has.get("fma"):
        model, extras = ("x86-64-v3", "+prfchw") if builds else (cpu, features)
        if has.get("avxvnni"):
            builds.append(
                Target("AVX-VNNI", model, f"{extras},+avxvnni", 8, 6, 2, _X86_PRECISIONS, True)
            )
        builds.append(
            Target("AVX2", model, extras.replace("+avxvnni", "-avxvnni"), 8, 6, 2, _X86_PRECISIONS)
        )
    if llvm.get_process_triple().startswith(("aarch64", "arm64")):
        builds.append(Target("NEON", cpu, features, 4, 6, 4))
    builds.append(Target("generic", "", "", 4, 4, 2))
    return {build.name.lower().replace("-", ""): build for build in builds}


def available_builds() -> list[str]:
    return list(_builds())


def choose_target(build: str | None = None) -> Target:
    builds = _builds()
    name = (build or os.environ.get(BUILD_VARIABLE) or next(iter(builds))).lower()
    if name not in builds:
        cause = f"this processor can't run the build '{name}'"
        raise DeviceError(cause, f"use one of: {', '.join(builds)}", BUILD_VARIABLE)
    return builds[name]
