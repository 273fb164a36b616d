"""Times one stream through a DeepSpeech network of the released size.

The weights are one step from random, which changes nothing in the work. The time includes starting the
process and loading. A recording of over 30 seconds would be cut into pieces that run as a batch.
"""

import argparse
import random
import subprocess
import tempfile
import time
import wave
from pathlib import Path

RATE = 16000


def write_noise(path: Path, seconds: int) -> None:
    with wave.open(str(path), "wb") as sound:
        sound.setparams((1, 2, RATE, 0, "NONE", ""))
        sound.writeframes(random.Random(1).randbytes(2 * RATE * seconds))


def seconds_of(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--asr", default=str(Path(__file__).parent.parent / "build/bin/asr"))
    parser.add_argument("--seconds", type=int, default=25)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_noise(folder / "short.wav", 1)
        write_noise(folder / "long.wav", args.seconds)
        (folder / "one.csv").write_text("wav_filename,transcript\nshort.wav,a\n")
        train = ["deepspeech", "--epochs=1", f"--train_files={folder}/one.csv", f"--checkpoint_dir={folder}"]
        seconds_of([args.asr, *train])
        decode = [
            args.asr,
            "decode",
            "--device=cpu",
            "--threads=2",
            f"--model={folder}",
            f"{folder}/long.wav",
        ]
        for precision in ("f32", "bf16", "int8"):
            best = min(seconds_of([*decode, f"--precision={precision}"]) for _ in range(args.rounds))
            print(f"{precision}: {best:.2f} s, {args.seconds / best:.1f}x real time")


if __name__ == "__main__":
    main()
