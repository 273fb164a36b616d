"""Times an epoch of asr train on one single-threaded MPI rank and on two.

Two unconnected copies of the one-rank run, side by side, show what the machine's two cores can give at best.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path


def epoch_seconds(launchers: list[list[str]], command: list[str]) -> float:
    """Starts the command under each launcher at once, and gives the mean of their epochs' times."""
    with tempfile.TemporaryDirectory() as folder:
        outs = [Path(folder, str(index)) for index in range(len(launchers))]
        runs = [
            subprocess.Popen(
                [*launcher, *command, "--out", str(out)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            )
            for launcher, out in zip(launchers, outs, strict=True)
        ]
        for run in runs:
            errors = run.communicate()[1]
            if run.returncode != 0:
                raise SystemExit(errors.decode(errors="replace"))
        return statistics.mean(
            float(json.loads((out / "metrics.jsonl").read_text())["seconds"]) for out in outs
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True, help="a folder with train.csv and dev.csv")
    parser.add_argument("--bin", type=Path, default=Path("build/bin"))
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()

    command = [
        str(args.bin / "asr"),
        "train",
        "--device",
        "cpu",
        "--threads",
        "1",
        "--precision",
        args.precision,
    ]
    command += ["--train", str(args.corpus / "train.csv"), "--dev", str(args.corpus / "dev.csv")]
    command += ["--batch-size", "32", "--epochs", "1"]
    mpirun = ["mpirun", "--bind-to", "core", "-n"]
    ways = {
        "one rank": [[*mpirun, "1"]],
        "two ranks": [[*mpirun, "2"]],
        "two copies": [["taskset", "-c", core] for core in "01"],
    }
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(args.rounds):
        for name, launchers in ways.items():
            times[name].append(epoch_seconds(launchers, command) / len(launchers))

    for name, seconds in times.items():
        ratios = sorted(one / own for one, own in zip(times["one rank"], seconds, strict=True))
        print(
            f"{name:<11} median {statistics.median(seconds):.2f} s an epoch, best {min(seconds):.2f}; "
            f"{statistics.median(ratios):.2f}x one rank, from {ratios[0]:.2f} to {ratios[-1]:.2f}"
        )


if __name__ == "__main__":
    main()
