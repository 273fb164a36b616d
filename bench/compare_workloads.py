"""Times whole workloads in asr, in eager PyTorch and under torch.compile, and prints a Markdown table.

Each figure comes from a process of its own and is printed as it comes, so one failure loses no other figure.
The status is 1 if a figure of asr's or of eager PyTorch's is missing.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
# The workloads with the least to compile come first, so that the time they leave goes to the others.
WORKLOADS = [
    "rnnt-loss",
    "ds2-step",
    "transducer-decode",
    "wav2vec2-decode",
    "parakeet-decode",
    "whisper-decode",
    "parakeet-step",
    "wav2vec2-step",
    "conformer-step",
]
SIDES = ["asr", "eager", "compiled"]
MOST_SECONDS_UNCOMPILED = 90


def command_of(side: str, name: str, args: argparse.Namespace) -> list[str]:
    options = ["--workload", name, "--device", args.device, "--precision", args.precision]
    options += ["--small"] if args.small else []
    if side == "asr":
        return [str(args.bin / "asr-bench"), *options, "--rounds", "3" if args.small else "10"]
    peer = [sys.executable, "-B", str(HERE / "peer_workloads.py"), *options]
    return [*peer, "--compile"] if side == "compiled" else peer


def measure(title: str, command: list[str], seconds: float) -> float | str:
    """Returns the time in milliseconds, or the reason why it could not be measured."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=max(seconds, 0), check=False)
    except subprocess.TimeoutExpired:
        print(f"{title}: out of time after {max(seconds, 0):.0f} s", flush=True)
        return "out of time"
    results = [line for line in done.stdout.splitlines() if line.startswith('{"name"')]
    if done.returncode != 0 or not results:
        print(
            f"{title}: failed with status {done.returncode}",
            *done.stderr.splitlines()[-12:],
            sep="\n  ",
            flush=True,
        )
        return "failed"
    print(f"{title}: {results[-1]}", flush=True)
    return float(json.loads(results[-1])["ms"])


def table_row(name: str, calculated: float | str, times: list[float | str]) -> str:
    def shown(value: float | str) -> str:
        return value if isinstance(value, str) else f"{value:,.1f}"

    ours, *peers = times
    cells = [f"`{name}`", shown(calculated), shown(ours)]
    for peer in peers:
        has_ratio = isinstance(peer, float) and isinstance(ours, float)
        cells += [shown(peer), f"{float(peer) / float(ours):.2f}x" if has_ratio else ""]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--workload", choices=WORKLOADS, action="append", help="may be repeated; default: all"
    )
    parser.add_argument("--bin", type=Path, default=HERE.parent / "build" / "bin")
    parser.add_argument("--costs", type=Path, help="output of scripts/gpu-cost, for the estimated times")
    parser.add_argument("--device", default="cpu", help="cpu or cuda[:N]")
    parser.add_argument("--precision", choices=["f32", "tf32", "bf16"], default="f32")
    parser.add_argument("--small", action="store_true", help="use two one-second clips")
    parser.add_argument("--seconds", type=float, default=3600, help="total time limit; default: 3600")
    args = parser.parse_args()
    deadline = time.monotonic() + args.seconds
    names = [name for name in WORKLOADS if name in (args.workload or WORKLOADS)]
    costs = [json.loads(line) for line in args.costs.read_text().splitlines()] if args.costs else []
    calculated = {cost["name"]: float(cost["model_ms"]) for cost in costs if not args.small}

    times: dict[str, list[float | str]] = {name: [] for name in names}
    for side in SIDES:
        for done, name in enumerate(names):
            left = deadline - time.monotonic()
            share = left / (len(names) - done) if side == "compiled" else min(left, MOST_SECONDS_UNCOMPILED)
            times[name].append(measure(f"{name}, {side}", command_of(side, name, args), share))

    print(f"\nMilliseconds on {args.device} in {args.precision}. A ratio above 1 means that asr is faster.\n")
    print("| Workload | asr, calculated | asr, measured | Eager PyTorch | Ratio | torch.compile | Ratio |")
    print("|---|---|---|---|---|---|---|")
    for name in names:
        print(table_row(name, calculated.get(name, ""), times[name]))
    sys.exit(any(isinstance(each, str) for row in times.values() for each in row[:2]))


if __name__ == "__main__":
    main()
