"""Reads each CUDA kernel's registers, occupancy and instructions from a build. It needs no GPU.

It runs cuobjdump and nvdisasm, from the CUDA toolkit or pip's nvidia-cuda-cuobjdump and nvidia-cuda-nvdisasm.
The occupancy is what the registers allow. Shared memory, which each launch sizes, may allow less.
"""

import argparse
import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

# The maximum resident warps per SM, by compute capability, from the CUDA programming guide.
MOST_WARPS = {75: 32, 80: 64, 86: 48, 89: 48, 90: 64, 100: 64, 120: 48}
PARTITIONS, PARTITION_REGISTERS = 4, 16384
WARP, REGISTER_GRAIN = 32, 8
INSTRUCTION = re.compile(r"/\*([0-9a-f]{4,})\*/\s+(?:@!?U?P\d+ )?([A-Z][\w.]*)([^;]*);")
# The SASS instructions for tensor-core multiplication, ldmatrix and cp.async.
WANTED_IN_LOOP = ("HMMA", "LDSM", "LDGSTS")


@dataclass
class Instruction:
    address: int
    opcode: str
    operands: str

    def family(self) -> str:
        return self.opcode.split(".")[0]


@dataclass
class Kernel:
    name: str
    registers: int  # per thread
    stack_bytes: int
    code: list[Instruction]

    def occupancy(self, architecture: int) -> float:
        warp_registers = WARP * -(-self.registers // REGISTER_GRAIN) * REGISTER_GRAIN
        warps = PARTITIONS * (PARTITION_REGISTERS // warp_registers)
        return min(1, warps / MOST_WARPS[architecture])

    def spills(self) -> bool:
        return self.stack_bytes > 0 or any(each.family() in ("LDL", "STL") for each in self.code)

    def tensor_core_loop(self) -> Counter[str]:
        """Counts, by family, the instructions of the longest loop that has a tensor-core HMMA."""
        loops: list[Counter[str]] = []
        for branch in self.code:
            target = re.search(r"0x([0-9a-f]+)\s*$", branch.operands)
            if branch.family() == "BRA" and target:
                body = (each for each in self.code if int(target[1], 16) <= each.address <= branch.address)
                loops.append(Counter(each.family() for each in body))
        return max((loop for loop in loops if loop["HMMA"] > 0), key=Counter.total, default=Counter())


def output_of(*command: object) -> str:
    try:
        done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise SystemExit(f"{command[0]} is not on PATH; --help says where to get it") from None
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return done.stdout + done.stderr


def short_name(symbol: str) -> str:
    name = re.sub(r"^void |\(anonymous namespace\)::|\w+::", "", output_of("c++filt", symbol))
    return name[: name.rindex("(")]


def kernels_of(archive: Path, architecture: int) -> list[Kernel]:
    def dump(option: str) -> str:
        return output_of("cuobjdump", option, "-arch", f"sm_{architecture}", archive)

    usage = {
        symbol: (int(registers), int(stack))
        for symbol, registers, stack in re.findall(
            r"Function (\S+):\s+REG:(\d+) STACK:(\d+)", dump("-res-usage")
        )
    }
    kernels = []
    for listing in dump("-sass").split("Function : ")[1:]:
        symbol = listing.split()[0]
        code = [Instruction(int(at, 16), opcode, rest) for at, opcode, rest in INSTRUCTION.findall(listing)]
        kernels.append(Kernel(short_name(symbol), *usage[symbol], code))
    return sorted(kernels, key=lambda kernel: kernel.name)


def print_table(kernels: list[Kernel], architecture: int) -> None:
    print("| Kernel | Registers | Occupancy | Instructions | Global loads of 16 bytes, of all |")
    print("|---|---|---|---|---|")
    for kernel in kernels:
        loads = [each.opcode for each in kernel.code if each.family() in ("LDG", "LDGSTS")]
        print(
            f"| `{kernel.name}` | {kernel.registers} | {kernel.occupancy(architecture):.0%} "
            f"| {len(kernel.code)} | {sum('.128' in opcode for opcode in loads)} of {len(loads)} |"
        )


def check_attention(kernels: list[Kernel]) -> bool:
    attention = [kernel for kernel in kernels if "_mma<" in kernel.name]
    sound = len(attention) > 0
    for kernel in attention:
        loop = kernel.tensor_core_loop()
        counts = ", ".join(f"{loop[family]} {family}" for family in WANTED_IN_LOOP)
        spills = "spills" if kernel.spills() else "no spills"
        print(f"{kernel.name}: {kernel.registers} registers, {spills}; its loop has {counts}")
        sound = sound and not kernel.spills() and all(loop[family] > 0 for family in WANTED_IN_LOOP)
    return sound


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parent.parent / "build")
    parser.add_argument("--architecture", type=int, choices=MOST_WARPS, default=90)
    parser.add_argument(
        "--check-attention",
        action="store_true",
        help="fail unless tensor-core attention has HMMA, LDSM and LDGSTS in its loop, and no spills",
    )
    args = parser.parse_args()
    kernels = kernels_of(args.build / "kernels" / "libasr_kernels.a", args.architecture)
    if not kernels:
        parser.error(
            f"{args.build} has no such code: run scripts/build -DCMAKE_CUDA_ARCHITECTURES={args.architecture}"
        )
    if not args.check_attention:
        print_table(kernels, args.architecture)
    elif not check_attention(kernels):
        raise SystemExit("attention does not use the tensor cores as it should")


if __name__ == "__main__":
    main()
