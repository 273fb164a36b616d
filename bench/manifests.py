"""Times the reading of a million rows in each kind of manifest.

`asr check` is given an alphabet with no space. It then stops once it has read the rows, found their files and
normalised their transcripts, and before it opens any clip.
"""

import argparse
import json
import random
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

TEXT = "The quick, brown fox didn't jump over Zoë's twelve lazy dogs; why? Nobody knows."


def write_manifests(folder: Path, rows: int) -> dict[str, Path]:
    draw = random.Random(1)
    names = [f"common_voice_en_{17_000_000 + row}" for row in range(rows)]
    texts = [" ".join(draw.choices(TEXT.split(), k=14)) for _ in names]
    (folder / "clips").mkdir()
    (folder / "kaldi").mkdir()
    for name in names:
        (folder / "clips" / f"{name}.mp3").touch()

    def write(file: str, header: Iterable[str], line: Callable[[str, str], str]) -> Path:
        with (folder / file).open("w", encoding="utf-8") as out:
            out.writelines(header)
            out.writelines(f"{line(name, text)}\n" for name, text in zip(names, texts, strict=True))
        return folder / file

    write("kaldi/wav.scp", [], lambda name, _: f"{name} ../clips/{name}.mp3")
    write("kaldi/segments", [], lambda name, _: f"{name} {name} 0.25 5.5")
    return {
        "CSV": write(
            "list.csv", ["wav_filename,transcript\n"], lambda name, text: f'clips/{name}.mp3,"{text}"'
        ),
        "Common Voice": write(
            "train.tsv",
            ["client_id\tpath\tsentence_id\tsentence\tup_votes\tdown_votes\tlocale\n"],
            lambda name, text: f"{'c' * 128}\t{name}.mp3\t{'5' * 64}\t{text}\t2\t0\ten",
        ),
        "NeMo": write(
            "list.jsonl",
            [],
            lambda name, text: json.dumps(
                {"audio_filepath": f"clips/{name}.mp3", "duration": 5.25, "text": text}
            ),
        ),
        "Kaldi segments": write("kaldi/text", [], lambda name, text: f"{name} {text}").parent,
    }


def check(program: str, manifest: Path, alphabet: Path) -> tuple[float, float]:
    """Runs `asr check`, and returns its time in seconds and its peak memory in megabytes."""
    with tempfile.NamedTemporaryFile("w+") as usage:
        command = [
            "time",
            "-qo",
            usage.name,
            "-f",
            "%e %M",
            program,
            "check",
            manifest,
            "--alphabet",
            alphabet,
        ]
        errors = subprocess.run(
            [str(word) for word in command], capture_output=True, text=True, check=False
        ).stderr
        if "has no space" not in errors:
            raise SystemExit(errors)
        seconds, kibibytes = map(float, usage.read().split())
    return seconds, kibibytes * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--asr", default=str(Path(__file__).parent.parent / "build/bin/asr"))
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        alphabet = Path(folder, "alphabet.txt")
        alphabet.write_text("a\n")
        for kind, manifest in write_manifests(Path(folder), arguments.rows).items():
            seconds, megabytes = check(arguments.asr, manifest, alphabet)
            print(f"{kind:<16}{seconds:6.1f} s{megabytes:7.0f} MB", flush=True)


if __name__ == "__main__":
    main()
