"""Times a LoRA step in bf16, in asr and in transformers with PEFT, and measures the memory that it takes.

Both train on the same eight clips of median length, and neither's first step counts. Needs the packages in
bench/requirements.txt, FFmpeg and scripts/build.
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

import numpy as np
import soundfile
from long_recordings import RATE, read, write

BATCH = 8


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


def write_clips(args: argparse.Namespace, folder: Path) -> Path:
    """Whisper's clips are padded to its window, as the peer pads them, so that asr packs no two together."""
    with args.manifest.open(encoding="utf-8") as file:
        rows = [
            (args.manifest.parent / row["wav_filename"], row["transcript"]) for row in csv.DictReader(file)
        ]
    rows.sort(key=lambda row: soundfile.info(row[0]).duration)
    with (folder / "clips.csv").open("w", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["wav_filename", "transcript"])
        for number, (path, text) in enumerate(rows[len(rows) // 2 :][:BATCH]):
            samples = read(path)
            padding = 30 * RATE - len(samples) if "whisper" in args.model else 0
            writer.writerow([write(folder / f"{number}.wav", np.pad(samples, (0, padding))), text])
    return folder / "clips.csv"


def ours(args: argparse.Namespace, clips: Path) -> tuple[float, float]:
    """Every block is adapted, as in the peer."""
    settings, run = clips.with_name("settings.toml"), clips.with_name("run")
    settings.write_text('freeze = ["none"]\nrestyle = false\n[augment]\nspeeds = [1.0]\n')
    options = f"--batch-size={BATCH} --epochs=3 --best-by=last --precision=bf16 --threads=2 --device=cpu"
    files: list[str | Path] = ["--init", args.model, "--train", clips, "--config", settings, "--out", run]
    peak, _ = peak_while_training([args.asr, "train", *files, *options.split()], "epoch 1 ", "epoch 2 ")
    epochs = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    return float(np.mean([epoch["seconds"] for epoch in epochs[1:]])), peak


def theirs(args: argparse.Namespace, clips: Path) -> tuple[float, float]:
    script = Path(__file__).with_name("peer_peft.py")
    peak, seconds = peak_while_training([sys.executable, "-u", script, args.model, clips], "step 1", "step 2")
    return float(seconds), peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("manifest", type=Path, help="a CSV with wav_filename and transcript")
    parser.add_argument("--asr", default=str(Path(__file__).parent.parent / "build/bin/asr"))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        clips = write_clips(args, Path(folder))
        results = {"asr": ours(args, clips), "PEFT": theirs(args, clips)}
    for name, (seconds, gigabytes) in results.items():
        print(f"{name}: {seconds:.2f} s a step, in {gigabytes:.2f} GB")


if __name__ == "__main__":
    main()
