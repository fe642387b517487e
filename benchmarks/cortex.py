"""Builds a C program for a Cortex-M with no C library, and runs it on QEMU.

The program defines `void run(void)`. It finds the caller's bytes at INPUT, gives numbers back with
`report`, and puts `start_counting()` and `stop_counting()` around the work to be counted.
"""

import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np

# QEMU's only Cortex-M0 has 16 KB of RAM, so that code runs on its M3, which has every instruction.
CHIPS = {
    "M4": ("mps2-an386", ["-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]),
    "M0+": ("mps2-an385", ["-mcpu=cortex-m0plus"]),
}
AVAILABLE = all(map(shutil.which, ["arm-none-eabi-gcc", "qemu-system-arm"]))
BOARD = Path(__file__).with_name("cortex_board.h")
_INPUT_ADDRESS = 0x21000000
_INSTRUCTIONS_A_TICK = 40  # with -icount shift=0 each takes 1 ns, and the timer runs at 25 MHz
_LINKER_SCRIPT = """
ENTRY(reset)
SECTIONS {
    .text 0 : { KEEP(*(.vectors)) *(.text*) *(.rodata*) }
    .data 0x20000000 : { *(.data*) }
    .bss : { *(.bss*) }
}
"""


class Outcome(NamedTuple):
    numbers: np.ndarray
    instructions: int
    flash: int
    ram: int  # static, and the deepest that the stack went


def run_on(chip, folder, program, given=b"", flags=(), libraries=()):
    """`program` may include headers that are in the folder."""
    machine, target = CHIPS[chip]
    (folder / "main.c").write_text(f'#include "{BOARD}"\n{program}\n')
    (folder / "board.ld").write_text(_LINKER_SCRIPT)
    (folder / "input.bin").write_bytes(given or b"\0")
    build = ["arm-none-eabi-gcc", "-mthumb", *target, "-O2", "-ffreestanding", "-nostdlib", *flags]
    build += [f"-DINPUT=((const void *){_INPUT_ADDRESS})", "-Wl,--gc-sections", "-T", "board.ld"]
    _output_of([*build, "main.c", "-o", "main.elf", *libraries, "-lgcc"], folder)
    text, data, bss = map(int, _output_of(["arm-none-eabi-size", "main.elf"], folder).split()[6:9])
    emulate = ["qemu-system-arm", "-M", machine, "-icount", "shift=0", "-semihosting"]
    emulate += ["-display", "none", "-monitor", "none", "-serial", "none", "-kernel", "main.elf"]
    emulate += ["-device", f"loader,file=input.bin,addr={_INPUT_ADDRESS},force-raw=on"]
    lines = _output_of(emulate, folder).splitlines()
    *words, ticks, stack = (int(line[1:], 16) for line in lines if line.startswith("="))
    numbers = np.array(words, np.uint32).view(np.float32)
    return Outcome(numbers, ticks * _INSTRUCTIONS_A_TICK, text + data, data + bss + stack)


def _output_of(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=180)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stderr[-3000:]}")
    return done.stdout + done.stderr
