"""Measures what hot words do to the errors on rare words, and on all other words.

Each clip is decoded without hot words, and then with a list of its rare words among distractors. An error on
a rare word of the reference, or an inserted word from the list, is a rare-word error. Needs the packages in
bench/requirements.txt, and scripts/build. Options that this script does not know go to `asr decode`.
"""

import argparse
import csv
import json
import random
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import jiwer
from whisper_normalizer.basic import BasicTextNormalizer
from whisper_normalizer.english import EnglishTextNormalizer

Normalizer = Callable[[str], str]
DISTRACTORS = 100


@dataclass
class Clip:
    audio: Path
    reference: str
    rare: list[str]
    hot_words: list[str]


@dataclass
class Errors:
    rare: int = 0
    rare_words: int = 0
    other: int = 0
    other_words: int = 0

    def __str__(self) -> str:
        return f"errors: {self.rare} in {self.rare_words} rare, {self.other} in {self.other_words} others"


def read_manifest(path: Path) -> list[tuple[Path, str]]:
    with path.open(encoding="utf-8") as file:
        return [(path.parent / row["wav_filename"], row["transcript"]) for row in csv.DictReader(file)]


def read_clips(manifest: Path, lists: Path) -> list[Clip]:
    rows = {row["id"]: row for row in map(json.loads, lists.read_text(encoding="utf-8").splitlines())}
    return [
        Clip(audio, text, rows[audio.stem]["rare"], rows[audio.stem]["list"])
        for audio, text in read_manifest(manifest)
    ]


def make_clips(manifest: Path, others: Path) -> list[Clip]:
    """Calls a word rare if it has four letters or more, and occurs once in the two manifests."""

    def words_of(text: str) -> list[str]:
        return re.findall(r"[\w']+", text.lower())

    rows = read_manifest(manifest)
    counts = Counter(word for _, text in {*rows, *read_manifest(others)} for word in words_of(text))
    pool = {word for word, count in counts.items() if count == 1 and len(word) >= 4 and word.isalpha()}
    draw = random.Random(1)
    clips = []
    for audio, text in rows:
        rare = sorted(pool.intersection(words_of(text)))
        clips.append(Clip(audio, text, rare, rare + draw.sample(sorted(pool.difference(rare)), DISTRACTORS)))
    return clips


def count_errors(clips: list[Clip], hypotheses: list[str], normalize: Normalizer) -> Errors:
    def normalized(words: list[str]) -> set[str]:
        # The English normaliser turns "hale's" into "hale is", of which only the first word is rare.
        return {part for word in words for part in normalize(word).split()[:1]}

    errors = Errors()
    for clip, hypothesis in zip(clips, hypotheses, strict=True):
        rare, listed = normalized(clip.rare), normalized(clip.hot_words)
        result = jiwer.process_words(normalize(clip.reference), normalize(hypothesis))
        said, heard = result.references[0], result.hypotheses[0]
        errors.rare_words += sum(word in rare for word in said)
        errors.other_words += sum(word not in rare for word in said)
        for chunk in result.alignments[0]:
            if chunk.type == "equal":
                continue
            if chunk.type == "insert":
                are_rare = [word in listed for word in heard[chunk.hyp_start_idx : chunk.hyp_end_idx]]
            else:
                are_rare = [word in rare for word in said[chunk.ref_start_idx : chunk.ref_end_idx]]
            errors.rare += are_rare.count(True)
            errors.other += are_rare.count(False)
    return errors


def decode(command: list[str], recordings: list[Path]) -> list[str]:
    output = subprocess.run([*command, *map(str, recordings)], stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line)["text"] for line in output.stdout.splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--asr", default=str(Path(__file__).parent.parent / "build/bin/asr"))
    parser.add_argument("--manifest", type=Path, required=True, help="a CSV with wav_filename and transcript")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--lists", type=Path, help='JSON lines: {"id": STEM, "rare": [...], "list": [...]}')
    source.add_argument("--lists-from", type=Path, help="make the lists, with this manifest's words as well")
    parser.add_argument("--scoring", choices=["english", "basic"], default="english")
    parser.add_argument("--boost", type=float, help="default: asr's own")
    parser.add_argument("--limit", type=int, help="use only the first clips")
    arguments, decode_options = parser.parse_known_args()
    if arguments.lists:
        clips = read_clips(arguments.manifest, arguments.lists)[: arguments.limit]
    else:
        clips = make_clips(arguments.manifest, arguments.lists_from)[: arguments.limit]
    normalize = EnglishTextNormalizer() if arguments.scoring == "english" else BasicTextNormalizer()
    command = [arguments.asr, "decode", "--format=json", *decode_options]

    plain = decode(command, [clip.audio for clip in clips])
    print(f"without hot words: {count_errors(clips, plain, normalize)}", flush=True)
    boost = "" if arguments.boost is None else f":{arguments.boost}"
    biased = []
    with tempfile.TemporaryDirectory() as folder:
        phrases = Path(folder, "hot-words.txt")
        for clip in clips:
            phrases.write_text("".join(f"{word}{boost}\n" for word in clip.hot_words), encoding="utf-8")
            biased += decode([*command, f"--hot-words={phrases}"], [clip.audio])
    print(f"with hot words:    {count_errors(clips, biased, normalize)}")


if __name__ == "__main__":
    main()
