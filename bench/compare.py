"""Times asr and PyTorch side by side, in alternating rounds, and prints a Markdown table.

Needs the packages in bench/requirements.txt, and scripts/build.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pytorch_peer
import torch
from allocator import keep_freed_memory

SECONDS_A_ROUND = 1.0


def run(*command: object) -> str:
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def our_figure(programs: Path, name: str, options: list[str], key: str) -> float:
    report = run(
        programs / "asr-bench",
        name,
        *options,
        "--benchmark_format=json",
        f"--benchmark_min_time={SECONDS_A_ROUND}",
    )
    return float(json.loads(report)["benchmarks"][0][key])


def our_kernel(programs: Path, name: str, options: list[str]) -> float:
    return our_figure(programs, name, options, "real_time") / 1000


def our_epoch(programs: Path, corpus: Path, options: list[str]) -> float:
    """The mean of epochs 2 to 4 of a real run, with its reading, features and augmentation."""
    data = ["--train", corpus / "train.csv", "--dev", corpus / "dev.csv"]
    with tempfile.TemporaryDirectory() as out:
        run(
            programs / "asr",
            "train",
            *data,
            "--arch",
            "ds2-small",
            "--epochs",
            4,
            "--batch-size",
            16,
            "--out",
            out,
            *options,
        )
        epochs = [json.loads(line) for line in Path(out, "metrics.jsonl").read_text().splitlines()]
    return sum(float(epoch["seconds"]) for epoch in epochs[1:]) / len(epochs[1:])


def print_row(name: str, ours: Callable[[], float], peer: Callable[[], float], rounds: int) -> None:
    times = [(ours(), peer()) for _ in range(rounds)]
    our_best, peer_best = (min(column) for column in zip(*times, strict=True))
    ratios = [theirs / own for own, theirs in times]
    print(
        f"| `{name}` | {1000 * our_best:,.1f} | {1000 * peer_best:,.1f} | {peer_best / our_best:.1f}x "
        f"| {min(ratios):.1f} to {max(ratios):.1f} |",
        flush=True,
    )


def main() -> None:
    known = [*pytorch_peer.KERNELS, "epoch"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(known)}; default: all")
    parser.add_argument("--corpus", type=Path, help="a folder with train.csv and dev.csv, for the epoch")
    parser.add_argument("--bin", type=Path, default=Path(__file__).resolve().parent.parent / "build" / "bin")
    parser.add_argument("--device", default="cpu", help="cpu or cuda[:N]")
    parser.add_argument("--precision", choices=["f32", "tf32", "bf16"], default="f32")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    chosen = args.workloads or (known if args.corpus else known[:-1])
    if unknown := set(chosen) - set(known):
        parser.error(f"no workload is named {min(unknown)}")
    if "epoch" in chosen and not args.corpus:
        parser.error("the epoch needs --corpus")

    keep_freed_memory()
    torch.set_num_threads(args.threads)
    device = pytorch_peer.Device(args.device, args.precision)
    options = ["--device", args.device, "--threads", str(args.threads), "--precision", args.precision]
    print(f"{' '.join(options)}, PyTorch {torch.__version__}, best of {args.rounds}\n")
    print("| Workload | asr, ms | PyTorch, ms | Ratio | Ratio by round |\n|---|---|---|---|---|")
    for name in chosen:
        try:
            if name == "epoch":
                ours = partial(our_epoch, args.bin, args.corpus, options)
                peer = pytorch_peer.epoch(device, args.corpus / "train.csv")
            else:
                ours = partial(our_kernel, args.bin, name, options)
                peer = pytorch_peer.KERNELS[name](device)
        except ModuleNotFoundError as error:
            print(f"| `{name}` | | needs {error.name} | | |", flush=True)
            continue
        print_row(name, ours, partial(device.mean_seconds, peer, SECONDS_A_ROUND), args.rounds)
        if name == "rnnt-joint":
            del peer
            with multiprocessing.get_context("spawn").Pool(1) as fresh:
                theirs = fresh.apply(pytorch_peer.working_megabytes, (name, args.device, args.precision))
            own = our_figure(args.bin, name, options, "peak_MB")
            print(f"| `{name}`, in MB | {own:,.0f} | {theirs:,.0f} | {theirs / own:.1f}x | |", flush=True)


if __name__ == "__main__":
    main()
