"""Reads each CUDA kernel's registers, occupancy and load widths from the compiler's output. It needs no GPU.

The occupancy is what the registers allow. Shared memory, which each launch sizes, may allow less.
"""

import argparse
import json
import re
import shlex
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

# For a multiprocessor, from the CUDA programming guide's table of compute capabilities.
MOST_WARPS = {75: 32, 80: 64, 86: 48, 90: 64, 100: 64, 120: 48}
PARTITIONS, PARTITION_REGISTERS = 4, 16384
WARP, REGISTER_GRAIN = 32, 8

GLOBAL_LOAD = re.compile(r"\bld\.global\S*?(?:\.v(\d))?\.[bfsu](\d+)\s")


@dataclass
class Kernel:
    name: str
    threads: int  # the most in a block
    registers: int  # of a thread
    loads: Counter[int]  # instructions, by their bytes

    def occupancy(self, architecture: int) -> float:
        warp_registers = WARP * -(-self.registers // REGISTER_GRAIN) * REGISTER_GRAIN
        warps = min(MOST_WARPS[architecture], PARTITIONS * (PARTITION_REGISTERS // warp_registers))
        return (warps - warps % (self.threads // WARP)) / MOST_WARPS[architecture]


def output_of(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return done.stdout + done.stderr


def short_name(symbol: str) -> str:
    name = re.sub(r"^void |\(anonymous namespace\)::|\w+::", "", output_of("c++filt", symbol))
    return name[: name.rindex("(")]


def kernels_of(command: str, source: str, architecture: int) -> list[Kernel]:
    nvcc, *words = shlex.split(command)
    kept = [word for word in words if word.startswith(("-D", "-I", "-O", "-std", "--expt"))]
    with tempfile.TemporaryDirectory() as folder:
        ptx, target = Path(folder, "kernels.ptx"), f"-arch=sm_{architecture}"
        output_of(nvcc, *kept, target, "-ptx", source, "-o", ptx)
        report = output_of(nvcc, target, "-cubin", "--resource-usage", ptx, "-o", ptx.with_suffix(".cubin"))
        bodies = ptx.read_text().split(".entry ")[1:]
    registers = dict(re.findall(r"entry function '(\S+)'.*?Used (\d+) registers", report, re.DOTALL))
    kernels = []
    for body in bodies:
        symbol = body[: body.index("(")]
        threads = int(re.findall(r"\.maxntid (\d+)", body)[0])
        loads = Counter(int(count or 1) * int(bits) // 8 for count, bits in GLOBAL_LOAD.findall(body))
        kernels.append(Kernel(short_name(symbol), threads, int(registers[symbol]), loads))
    return sorted(kernels, key=lambda kernel: kernel.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parent.parent / "build")
    parser.add_argument("--architecture", type=int, choices=MOST_WARPS, default=90)
    args = parser.parse_args()
    listing = args.build / "compile_commands.json"
    entries = json.loads(listing.read_text()) if listing.exists() else []
    entries = [entry for entry in entries if entry["file"].endswith(".cu") and "nvcc" in entry["command"]]
    if not entries:
        parser.error(f"{args.build} has no CUDA sources: run scripts/build with nvcc on PATH")

    print("| File | Kernel | Registers | Occupancy | Global loads: instructions x bytes |")
    print("|---|---|---|---|---|")
    for entry in entries:
        for kernel in kernels_of(entry["command"], entry["file"], args.architecture):
            loads = ", ".join(f"{kernel.loads[size]} x {size}" for size in sorted(kernel.loads, reverse=True))
            print(
                f"| {Path(entry['file']).name} | `{kernel.name}` | {kernel.registers} "
                f"| {kernel.occupancy(args.architecture):.0%} | {loads} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
