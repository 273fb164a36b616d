"""Times a LoRA step in bf16, in asr and in transformers with PEFT, and measures the memory that it takes.

Both train on the same eight clips of median length. For Whisper, asr has as many windows in a batch, which it
fills with more clips. Needs the packages in bench/requirements.txt, FFmpeg and scripts/build.
"""

import argparse
import csv
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import soundfile

BATCH = 8
STEPS = 4


def peak_while_training(command: Sequence[str | Path], first: str, last: str) -> tuple[float, str]:
    """The peak resident gigabytes between the lines that start with `first` and `last`, and the last line."""
    peak, line = 0.0, ""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        folder = Path(f"/proc/{process.pid}")
        for line in process.stdout or []:
            if line.startswith(first):
                (folder / "clear_refs").write_text("5")  # resets the peak
            if line.startswith(last):
                (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", (folder / "status").read_text())
                peak = int(kibibytes) * 1024 / 1e9
    if process.returncode != 0:
        raise SystemExit(line)
    return peak, line


def write_clips(manifest: Path, count: int, path: Path) -> Path:
    with manifest.open(encoding="utf-8") as file:
        rows = [
            (manifest.parent.resolve() / row["wav_filename"], row["transcript"])
            for row in csv.DictReader(file)
        ]
    rows.sort(key=lambda row: soundfile.info(row[0]).duration)
    with path.open("w", encoding="utf-8") as file:
        csv.writer(file).writerows([("wav_filename", "transcript"), *rows[len(rows) // 2 :][:count]])
    return path


def ours(args: argparse.Namespace, folder: Path) -> tuple[float, float]:
    """Every block is adapted, as in the peer. Whisper gets enough clips for three full batches."""
    is_whisper = "whisper" in args.model
    clips = write_clips(args.manifest, 20 * BATCH if is_whisper else BATCH, folder / "ours.csv")
    (folder / "settings.toml").write_text("restyle = false\n[augment]\nspeeds = [1.0]\n")
    options = f"--batch-size={BATCH} --best-by=last --precision=bf16 --threads=2 --device=cpu".split()
    length = ["--freeze=none", "--max-steps=3"] if is_whisper else [f"--epochs={STEPS}"]
    with tempfile.TemporaryDirectory() as run:
        files: list[str | Path] = ["--train", clips, "--config", folder / "settings.toml", "--out", run]
        command: list[str | Path] = [args.asr, "train", "--init", args.model, *files, *options, *length]
        peak, _ = peak_while_training(
            command, *(("model:", "epoch 1  loss") if is_whisper else ("epoch 1 ", "epoch 3 "))
        )
        epochs = [json.loads(line) for line in Path(run, "metrics.jsonl").read_text().splitlines()]
    return sum(epoch["seconds"] for epoch in epochs) / epochs[-1]["step"], peak


def theirs(args: argparse.Namespace, folder: Path, options: list[str]) -> tuple[float, float]:
    clips = write_clips(args.manifest, BATCH, folder / "theirs.csv")
    command: list[str | Path] = [
        sys.executable,
        "-u",
        Path(__file__).with_name("peer_peft.py"),
        args.model,
        clips,
        *options,
    ]
    peak, seconds = peak_while_training(command, "step 1", "step 2")
    return float(seconds), peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("manifest", type=Path, help="a CSV with wav_filename and transcript")
    parser.add_argument("--asr", default=str(Path(__file__).parent.parent / "build/bin/asr"))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        results = {
            "asr": ours(args, Path(folder)),
            "PEFT": theirs(args, Path(folder), []),
            "PEFT, keeping freed memory": theirs(args, Path(folder), ["--keep-freed-memory"]),
        }
    for name, (seconds, gigabytes) in results.items():
        print(f"{name}: {seconds:.2f} s a step, in {gigabytes:.2f} GB")


if __name__ == "__main__":
    main()
