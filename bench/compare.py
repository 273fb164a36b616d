"""Times asr and PyTorch side by side, in alternating rounds, and prints a Markdown table.

Needs the packages in bench/requirements.txt, and scripts/build.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytorch_peer
import torch
from allocator import keep_freed_memory
from chart import Bar, chart

SECONDS_A_ROUND = 1.0
PEAKS = {"GFLOP": "peak-products", "GB": "peak-memory"}


@dataclass
class Timing:
    seconds: float
    unit: str  # a key of PEAKS
    rate: float  # units per second


@dataclass
class Contest:
    """The best round of asr and of PyTorch on one workload."""

    ours: Timing
    their_seconds: float
    bar: Bar


def run(*command: object) -> str:
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


class Comparison:
    """Compares asr with PyTorch at one precision."""

    def __init__(self, args: argparse.Namespace, precision: str) -> None:
        self.args, self.precision = args, precision
        self.device = pytorch_peer.Device(args.device, precision)
        self.options = ["--device", args.device, "--threads", str(args.threads), "--precision", precision]
        self.peaks = {} if self.device.is_gpu else dict.fromkeys(PEAKS, 0.0)

    def sample_peaks(self) -> None:
        """Measures the peaks every round: a shared machine can be slow, and a low peak flatters us."""
        for unit, best in self.peaks.items():
            self.peaks[unit] = max(best, self.our_kernel(PEAKS[unit]).rate)

    def our_figures(self, name: str) -> dict[str, float]:
        settings = ["--benchmark_format=json", f"--benchmark_min_time={SECONDS_A_ROUND}"]
        report = json.loads(run(self.args.bin / "asr-bench", name, *self.options, *settings))
        return {key: each for key, each in report["benchmarks"][0].items() if isinstance(each, int | float)}

    def our_kernel(self, name: str) -> Timing:
        figures = self.our_figures(name)
        unit = next(unit for unit in PEAKS if unit in figures)
        return Timing(figures["real_time"] / 1000, unit, figures[unit])

    def our_epoch(self, flops: float) -> Timing:
        """The mean time of epochs 2 to 4 of a real run, including reading, features and augmentation."""
        data = ["--train", self.args.corpus / "train.csv", "--dev", self.args.corpus / "dev.csv"]
        recipe = ["--arch=ds2-small", "--epochs=4", "--batch-size=16"]
        with tempfile.TemporaryDirectory() as out:
            run(self.args.bin / "asr", "train", *data, *recipe, "--out", out, *self.options)
            epochs = [json.loads(line) for line in Path(out, "metrics.jsonl").read_text().splitlines()]
        seconds = sum(float(epoch["seconds"]) for epoch in epochs[1:]) / len(epochs[1:])
        return Timing(seconds, "GFLOP", flops / seconds / 1e9)

    def contenders(self, name: str) -> tuple[Callable[[], Timing], pytorch_peer.Step]:
        if name != "epoch":
            return lambda: self.our_kernel(name), pytorch_peer.KERNELS[name](self.device)
        peer, flops = pytorch_peer.epoch(self.device, self.args.corpus / "train.csv")
        return lambda: self.our_epoch(flops), peer

    def compare_time(self, name: str) -> Contest:
        ours, peer = self.contenders(name)
        rounds = []
        for _ in range(self.args.rounds):
            self.sample_peaks()
            rounds.append((ours(), self.device.mean_seconds(peer, SECONDS_A_ROUND)))
        our_best = min((own for own, _ in rounds), key=lambda timing: timing.seconds)
        their_best = min(theirs for _, theirs in rounds)
        ratios = [theirs / own.seconds for own, theirs in rounds]
        bar = Bar(name, self.precision, their_best / our_best.seconds, min(ratios), max(ratios))
        print(f"{name}: {1000 * our_best.seconds:,.2f} ms, {bar.ratio:.2f}x", file=sys.stderr)
        return Contest(our_best, their_best, bar)

    def time_row(self, name: str, contest: Contest) -> str:
        ours, bar = contest.ours, contest.bar
        share = f", {ours.rate / self.peaks[ours.unit]:.0%}" if self.peaks else ""
        return (
            f"| `{name}` | {1000 * ours.seconds:,.1f} | {1000 * contest.their_seconds:,.1f} "
            f"| {bar.ratio:.2f}x | {bar.least:.2f} to {bar.most:.2f} "
            f"| {ours.rate:,.1f} {ours.unit}/s{share} |"
        )

    def memory_row(self, name: str) -> str:
        with multiprocessing.get_context("spawn").Pool(1) as fresh:
            theirs = fresh.apply(pytorch_peer.working_megabytes, (name, self.args.device, self.precision))
        own = self.our_figures(name)["peak_MB"]
        return f"| `{name}`, in MB | {own:,.0f} | {theirs:,.0f} | {theirs / own:.1f}x | | |"

    def print_table(self, workloads: list[str]) -> list[Bar]:
        contests = {}
        for name in workloads:
            try:
                contests[name] = self.compare_time(name)
            except ModuleNotFoundError as error:
                print(f"{name} is left out: it needs {error.name}")
        peaks = "".join(f", peak {rate:.0f} {unit}/s" for unit, rate in self.peaks.items())
        print(f"{' '.join(self.options)}, PyTorch {torch.__version__}, best of {self.args.rounds}{peaks}\n")
        print("| Workload | asr, ms | PyTorch, ms | Ratio | By round | Our rate, and share of the peak |")
        print("|---|---|---|---|---|---|")
        for name, contest in contests.items():
            print(self.time_row(name, contest))
            if name in ("rnnt-joint", "tdt-joint"):
                print(self.memory_row(name))
        print(flush=True)
        return [contest.bar for contest in contests.values()]


def main() -> None:
    known = ["epoch", *pytorch_peer.KERNELS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"any of {', '.join(known)}; default: all")
    parser.add_argument("--corpus", type=Path, help="a folder with train.csv and dev.csv, for the epoch")
    parser.add_argument("--bin", type=Path, default=Path(__file__).resolve().parent.parent / "build" / "bin")
    parser.add_argument("--device", default="cpu", help="cpu or cuda[:N]")
    parser.add_argument(
        "--precision", choices=["f32", "tf32", "bf16"], action="append", help="may be repeated; default: f32"
    )
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="also draw the ratios, in this SVG file")
    args = parser.parse_args()
    chosen = args.workloads or (known if args.corpus else known[1:])
    if unknown := set(chosen) - set(known):
        parser.error(f"no workload is named {min(unknown)}")
    if "epoch" in chosen and not args.corpus:
        parser.error("the epoch needs --corpus")

    keep_freed_memory()
    torch.set_num_threads(args.threads)
    bars = []
    precisions = args.precision or ["f32"]
    for precision in precisions:
        # Benchmarks without matrix multiplication run in f32 at any precision, so they run only once.
        own = [name for name in chosen if name in pytorch_peer.WITH_PRODUCTS or precision == precisions[-1]]
        bars += Comparison(args, precision).print_table(own)
    if args.chart and bars:
        args.chart.write_text(chart("How many times as fast as PyTorch", bars), encoding="utf-8")


if __name__ == "__main__":
    main()
