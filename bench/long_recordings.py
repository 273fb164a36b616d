"""Checks that a model is as accurate on long recordings as on clips, and silent where nobody speaks.

Needs the packages in bench/requirements.txt, FFmpeg, GNU time and scripts/build.
"""

import argparse
import csv
import json
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import jiwer
import numpy as np
import soundfile
from numpy.typing import NDArray
from whisper_normalizer.basic import BasicTextNormalizer
from whisper_normalizer.english import EnglishTextNormalizer

RATE = 16000
PARTS = ["joined", "repeated", "silence", "hum", "noise"]

Samples: TypeAlias = NDArray[np.float64]


@dataclass
class Decoder:
    command: list[str]
    folder: Path

    def __call__(self, name: str, *inputs: object) -> list[str]:
        """Returns each input's text, and prints the peak resident memory."""
        memory, output = self.folder / f"{name}.memory", self.folder / f"{name}.json"
        with output.open("w") as file:
            timed = ["time", "--format=%M", f"--output={memory}", *self.command, *map(str, inputs)]
            subprocess.run(timed, stdout=file, check=True)
        print(f"{name}: {int(memory.read_text()) * 1024 / 1e9:.2f} GB at the peak")
        return [json.loads(line)["text"] for line in output.read_text().splitlines()]


def scoring_of(name: str) -> Callable[[list[str]], str]:
    """Joins the texts first, because the English normaliser merges numbers that follow each other."""
    normalize = EnglishTextNormalizer() if name == "english" else BasicTextNormalizer()
    return lambda texts: " ".join(normalize(" ".join(texts)).split())


def report(name: str, reference: str, hypothesis: str, one_by_one: str | None = None) -> None:
    """Also lists each run of words that is missing or extra beside the clips' own transcripts."""
    errors = jiwer.process_words(reference, hypothesis)
    print(
        f"{name}: WER {errors.wer:.2%} of {len(reference.split())} words ({errors.substitutions} "
        f"substitutions, {errors.deletions} deletions, {errors.insertions} insertions)"
    )
    if one_by_one is None:
        return
    before, after = one_by_one.split(), hypothesis.split()
    for edit in jiwer.process_words(one_by_one, hypothesis).alignments[0]:
        if edit.type in ("delete", "insert"):
            first, end = edit.hyp_start_idx, edit.hyp_end_idx
            words = before[edit.ref_start_idx : edit.ref_end_idx] + after[first:end]
            context = [*after[max(first - 3, 0) : first], f"[{' '.join(words)}]", *after[end : end + 3]]
            print("  missing:" if edit.type == "delete" else "  extra:", *context)


def read(path: Path) -> Samples:
    command = [
        "ffmpeg",
        "-v",
        "error",
        "-i",
        f"file:{path}",
        "-ac",
        "1",
        "-ar",
        str(RATE),
        "-f",
        "f64le",
        "-",
    ]
    return np.frombuffer(subprocess.run(command, capture_output=True, check=True).stdout)


def write_video(sound: Path, repeats: int, video: Path) -> None:
    inputs = ["-stream_loop", str(repeats - 1), "-i", str(sound), "-f", "lavfi", "-i", "color=s=64x64:r=1"]
    output = ["-shortest", "-c:v", "mpeg4", "-c:a", "aac", "-b:a", "64k", str(video)]
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *inputs, *output], check=True)


def coloured_noise(count: int, exponent: float, random: np.random.Generator) -> Samples:
    """Has unit variance, and power that falls as frequency ** exponent above 20 Hz."""
    hertz = np.maximum(np.fft.rfftfreq(count, 1 / RATE), 20)
    noise = np.fft.irfft(np.fft.rfft(random.standard_normal(count)) / hertz ** (exponent / 2), count)
    return noise / noise.std()


def hum(count: int, hertz: float, harmonics: int) -> Samples:
    phase = 2 * np.pi * hertz * np.arange(count) / RATE
    tone: Samples = np.sum([np.sin(k * phase) / k for k in range(1, harmonics + 1)], axis=0)
    return tone / tone.std()


def without_speech(kind: str, seconds: float, seed: int = 0) -> Samples:
    """Joins equal stretches of several sounds of a kind, each at its own RMS level in dBFS."""
    random = np.random.default_rng(seed)
    count = round(seconds * RATE / 6)
    if kind == "silence":  # digital silence, dither, and quiet rooms
        levels = [(0, -200), (0, -96), (0, -85), (1, -75), (2, -65), (1, -60)]
        sounds = [(coloured_noise(count, exponent, random), level) for exponent, level in levels]
    elif kind == "hum":
        hums = [(50, 1, -50), (60, 8, -20), (100, 1, -10), (50, 40, -35), (120, 3, -60), (60, 20, -30)]
        sounds = [(hum(count, hertz, harmonics), level) for hertz, harmonics, level in hums]
    else:  # white, pink and brown
        levels = [(0, -45), (1, -15), (2, -40), (0, -20), (1, -35), (2, -15)]
        sounds = [(coloured_noise(count, exponent, random), level) for exponent, level in levels]
    return np.concatenate([sound * 10 ** (level / 20) for sound, level in sounds])


def write(path: Path, samples: Samples) -> Path:
    soundfile.write(path, np.clip(np.round(samples * 32768), -32768, 32767).astype(np.int16), RATE)
    return path


def check_speech(args: argparse.Namespace, decode: Decoder) -> None:
    with args.manifest.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    score = scoring_of(args.scoring)
    said = [row["transcript"] for row in rows]
    alone = decode("clips", "--manifest", args.manifest)
    report("clips", score(said), score(alone))
    samples = np.concatenate([read(args.manifest.parent / row["wav_filename"]) for row in rows])
    joined = write(decode.folder / "joined.wav", samples)
    if "joined" in args.parts:
        report("joined", score(said), score(decode("joined", joined)), score(alone))
    if "repeated" in args.parts:
        repeats = int(np.ceil(60 * args.minutes * RATE / len(samples)))
        video = decode.folder / "repeated.mp4"
        write_video(joined, repeats, video)
        print(f"repeated: {repeats} times, {repeats * len(samples) / RATE / 60:.1f} minutes")
        report("repeated", score(said * repeats), score(decode("repeated", video)), score(alone * repeats))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--manifest", type=Path, help="a CSV of clips, with wav_filename and transcript")
    parser.add_argument("--model", help="by default, asr's default model")
    parser.add_argument("--scoring", choices=["english", "basic"], default="english")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--minutes", type=float, default=60, help="the least length of the repeated clips")
    parser.add_argument("--keep", type=Path, help="a folder for the recordings and transcripts")
    parser.add_argument("--asr", default="build/bin/asr")
    args = parser.parse_args()
    has_speech = "joined" in args.parts or "repeated" in args.parts
    if has_speech and not args.manifest:
        parser.error("joined and repeated need --manifest")

    with tempfile.TemporaryDirectory() as temporary:
        folder = args.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        model = ["--model", args.model] if args.model else []
        decode = Decoder([args.asr, "decode", "--format=json", *model], folder)
        if has_speech:
            check_speech(args, decode)
        for kind in ["silence", "hum", "noise"]:
            if kind in args.parts:
                (text,) = decode(kind, write(folder / f"{kind}.wav", without_speech(kind, 600)))
                print(f"{kind}: {len(text.split())} words in ten minutes", text)


if __name__ == "__main__":
    main()
