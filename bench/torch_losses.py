"""Times each loss workload in asr-bench, through asr.torch and in PyTorch, and prints a Markdown table.

Each figure is a forward and backward pass in f32, in the best of several alternating rounds. Needs the
packages in bench/requirements.txt, the asr package and scripts/build.
"""

import argparse
import json
import math
import subprocess
from collections.abc import Callable
from pathlib import Path

import asr.torch
import numpy as np
import pytorch_peer
import torch
from allocator import keep_freed_memory
from numpy.typing import NDArray
from torch import Tensor

Step = Callable[[], object]


def mix(x: NDArray[np.uint64]) -> NDArray[np.uint64]:
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB
    return x ^ (x >> 31)


def random_bits(seed: int, name: str, count: int) -> NDArray[np.uint64]:
    """asr::Random's numbers. The backward pass skips unlikely nodes, so both sides need the same data."""
    golden = 0x9E3779B97F4A7C15
    key = mix(np.array([seed], np.uint64) + golden)
    for letter in name.encode():
        key = mix((key ^ mix(np.array([letter], np.uint64))) + golden)
    return mix(key + golden * np.arange(1, count + 1, dtype=np.uint64))


def leaf(name: str, *shape: int, spread: float = 1) -> Tensor:
    uniform = (random_bits(0, name, math.prod(shape)) >> 40).astype(np.float32) / 2**24
    return torch.tensor(spread * (2 * uniform - 1)).reshape(shape).requires_grad_()


def batch_of(size: int, frames: int, labels: int, classes: int) -> tuple[Tensor, Tensor, Tensor]:
    targets = torch.tensor((random_bits(labels, "", size * labels) % (classes - 1)).astype(np.int64))
    return targets.reshape(size, labels), torch.full((size,), frames), torch.full((size,), labels)


def ctc(size: int, frames: int, labels: int, classes: int) -> Step:
    """The logits are time-major, as PyTorch's are."""
    logits = leaf("logits", frames, size, classes, spread=2)
    batch = batch_of(size, frames, labels, classes)
    return lambda: torch.autograd.grad(asr.torch.ctc_loss(logits, *batch, classes - 1, "sum"), logits)


def plain(loss: Callable[..., Tensor], outputs: int) -> Step:
    logits = leaf("logits", 16, 150, 41, outputs, spread=2)
    batch = batch_of(16, 150, 40, 28)
    return lambda: torch.autograd.grad(loss(logits, *batch, reduction="sum"), logits)


def joint_inputs(outputs: int) -> list[Tensor]:
    weight = leaf("weight", outputs, 512, spread=2 / 512**0.5)
    return [leaf("encoded", 8, 300, 512), leaf("predicted", 8, 81, 512), weight, leaf("bias", outputs)]


def fused(loss: Callable[..., Tensor], outputs: int) -> Step:
    joint, batch = joint_inputs(outputs), batch_of(8, 300, 80, 500)
    return lambda: torch.autograd.grad(loss(*joint, *batch, reduction="sum"), joint)


def pruned() -> Step:
    encoded, predicted, weight, bias = joint = joint_inputs(500)
    heads = [leaf(name, 500, 512, spread=512**-0.5) for name in ("acoustic", "linguistic")]
    batch = batch_of(8, 300, 80, 500)

    def step() -> object:
        am, lm = encoded @ heads[0].T, predicted @ heads[1].T
        simple, bounds = asr.torch.simple_rnnt_loss(am, lm, *batch, reduction="sum")
        loss = asr.torch.pruned_rnnt_loss(encoded, predicted, weight, bias, bounds, *batch, reduction="sum")
        return torch.autograd.grad(simple + loss, heads + joint)

    return step


WORKLOADS: dict[str, Callable[[], Step]] = {
    "ctc-chars": lambda: ctc(64, 150, 40, 28),
    "ctc-long": lambda: ctc(16, 800, 200, 29),
    "ctc-wide": lambda: ctc(64, 150, 20, 5000),
    "rnnt-chars": lambda: plain(asr.torch.rnnt_loss, 28),
    "rnnt-joint": lambda: fused(asr.torch.fused_rnnt_loss, 500),
    "rnnt-pruned": pruned,
    "tdt-chars": lambda: plain(asr.torch.tdt_loss, 33),
    "tdt-joint": lambda: fused(asr.torch.fused_tdt_loss, 505),
}


def native_seconds(program: Path, name: str) -> float:
    options = ["--device=cpu", "--precision=f32", f"--threads={torch.get_num_threads()}"]
    command = [str(program), name, *options, "--benchmark_format=json", "--benchmark_min_time=0.5"]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return float(report["benchmarks"][0]["real_time"]) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--bench", type=Path, default=Path("build/bin/asr-bench"))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-peer", dest="peer", action="store_false", help="leave out PyTorch's own losses")
    args = parser.parse_args()
    keep_freed_memory()
    device = pytorch_peer.Device("cpu", "f32")
    print("| Workload | `asr-bench`, ms | `asr.torch`, ms | Lead kept | PyTorch, ms | Lead from Python |")
    print("|---|---|---|---|---|---|")
    for name in args.workloads:
        step = WORKLOADS[name]()
        peer = pytorch_peer.KERNELS[name](device) if name in pytorch_peer.KERNELS and args.peer else None
        rounds = [
            (native_seconds(args.bench, name), device.mean_seconds(step, 0.5)) for _ in range(args.rounds)
        ]
        native, bound = (1000 * min(column) for column in zip(*rounds, strict=True))
        theirs = 1000 * min(device.mean_seconds(peer, 0.5) for _ in range(2)) if peer else 0
        against = f"{theirs:,.1f} | {theirs / bound:.1f}x" if peer else " | "
        print(f"| `{name}` | {native:,.2f} | {bound:,.2f} | {native / bound:.0%} | {against} |", flush=True)


if __name__ == "__main__":
    main()
