"""Trains a little, and checks that TensorBoard's own reader returns what the run's other logs hold.

Usage: tensorboard_test.py ASR_PROGRAM
"""

import json
import math
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

DATA = Path(__file__).resolve().parent.parent / "fixtures"


def train(folder: Path, steps: int) -> None:
    options = ["--arch", DATA / "tones-network.toml", "--batch-size=1", "--epochs=9", f"--max-steps={steps}"]
    data = [f"--train={folder}/rows.csv", f"--dev={folder}/rows.csv", f"--out={folder}/run"]
    subprocess.run([sys.argv[1], "train", *map(str, options), *data], check=True, capture_output=True)


def compare(run: Path, part: str, tag: str, log: str, key: str, scale: float = 1) -> None:
    events = EventAccumulator(str(run / "tensorboard" / part)).Reload().Scalars(tag)
    records = [json.loads(line) for line in (run / log).read_text().splitlines()]
    assert records
    assert [event.step for event in events] == [record["step"] for record in records], (tag, events)
    for event, record in zip(events, records, strict=True):
        assert math.isclose(event.value, record[key] * scale, rel_tol=1e-6), (tag, event, record)
    print(f"{part}/{tag}: {len(events)} values agree")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, run = Path(name), Path(name) / "run"
        for clip in "ab":
            shutil.copy(DATA / "tones.wav", folder / f"{clip}.wav")
        (folder / "rows.csv").write_text("wav_filename,transcript\na.wav,cab ba c\nb.wav,cab ba c\n")
        # The run goes back to an earlier checkpoint, as after a crash, and logs some steps again.
        train(folder, 4)
        earlier = (run / "checkpoint.safetensors").read_bytes()
        train(folder, 8)
        (run / "checkpoint.safetensors").write_bytes(earlier)
        train(folder, 12)
        compare(run, "train", "step_loss", "steps.jsonl", "loss")
        compare(run, "train", "learning_rate", "steps.jsonl", "learning_rate")
        compare(run, "train", "audio_seconds_per_second", "steps.jsonl", "audio_seconds_per_second")
        compare(run, "train", "peak_mebibytes", "steps.jsonl", "peak_bytes", 2**-20)
        compare(run, "train", "epoch_loss", "metrics.jsonl", "train_loss")
        compare(run, "dev", "step_loss", "metrics.jsonl", "dev_loss")
        compare(run, "dev", "wer", "metrics.jsonl", "dev_wer")


if __name__ == "__main__":
    main()
