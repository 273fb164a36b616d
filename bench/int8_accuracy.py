"""Measures what int8 costs a model: pooled WER beside f32, words lost in a long recording, and whether a
clip's text depends on its batch.

Needs the packages in bench/requirements.txt, FFmpeg and scripts/build. Each engine setting is the default.
"""

import argparse
import csv
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import jiwer
import numpy as np
from long_recordings import read, scoring_of, write


@dataclass
class Corpus:
    name: str
    language: str
    paths: list[Path]
    references: list[str]

    @staticmethod
    def of(argument: str) -> "Corpus":
        language, _, name = argument.partition(":")
        manifest = Path(name)
        with manifest.open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        paths = [manifest.parent / row["wav_filename"] for row in rows]
        return Corpus(
            f"{manifest.parent.name}-{manifest.stem}", language, paths, [row["transcript"] for row in rows]
        )

    def scored(self, texts: list[str]) -> list[str]:
        score = scoring_of("english" if self.language == "en" else "basic")
        return [score([text]) for text in texts]

    def errors(self, texts: list[str]) -> list[int]:
        """The number of errors in each clip."""
        pairs = zip(self.scored(self.references), self.scored(texts), strict=True)
        edits = [jiwer.process_words(reference, text) for reference, text in pairs]
        return [each.substitutions + each.deletions + each.insertions for each in edits]

    def words(self) -> int:
        return len(" ".join(self.scored(self.references)).split())


def transcribe(args: argparse.Namespace, corpus: Corpus, precision: str) -> list[str]:
    kept = args.keep / f"{args.model.replace('/', '-')}-{corpus.name}-{precision}.json"
    if not kept.exists():
        options = ["--model", args.model, "--device=cpu", f"--precision={precision}", "--format=json"]
        options += [f"--language={corpus.language}"] if "whisper" in args.model else []
        done = subprocess.run([args.asr, "decode", *options, *corpus.paths], capture_output=True, check=True)
        kept.write_bytes(done.stdout)
    return [json.loads(line)["text"] for line in kept.read_bytes().splitlines()]


def compare_clips(args: argparse.Namespace) -> None:
    """The standard error is that of a sum of independent clips' differences."""
    exact: list[int] = []
    rounded: list[int] = []
    for corpus in args.corpora:
        own = [corpus.errors(transcribe(args, corpus, precision)) for precision in ["f32", "int8"]]
        print(f"{corpus.name}: {sum(own[0])} errors in f32 and {sum(own[1])} in int8", flush=True)
        exact, rounded = exact + own[0], rounded + own[1]
    words = sum(corpus.words() for corpus in args.corpora)
    differences = np.subtract(rounded, exact) * 100 / words
    print(
        f"pooled, {words} words: {sum(exact) / words:.2%} in f32 and {sum(rounded) / words:.2%} in int8; "
        f"{differences.sum():+.2f} points, standard error {differences.std() * len(differences) ** 0.5:.2f}"
    )


def compare_joined(args: argparse.Namespace) -> None:
    clips = args.corpora[0]
    path = write(args.keep / f"{clips.name}.wav", np.concatenate([read(each) for each in clips.paths]))
    corpus = Corpus(f"{clips.name}-joined", clips.language, [path], [" ".join(clips.references)])
    for precision in ["f32", "int8"]:
        texts = transcribe(args, corpus, precision)
        (edits,) = jiwer.process_words(corpus.scored(corpus.references), corpus.scored(texts)).alignments
        lost = max(
            (edit.ref_end_idx - edit.ref_start_idx for edit in edits if edit.type == "delete"), default=0
        )
        wer = sum(corpus.errors(texts)) / corpus.words()
        print(f"joined, {precision}: {wer:.2%}, with at most {lost} words lost in a row")


def compare_batches(args: argparse.Namespace) -> None:
    corpus = args.corpora[0]
    some = Corpus(f"{corpus.name}-fifth", corpus.language, corpus.paths[::5], corpus.references[::5])
    pairs = zip(transcribe(args, corpus, "int8")[::5], transcribe(args, some, "int8"), strict=True)
    same = sum(first == second for first, second in pairs)
    print(f"{same} of {len(some.paths)} texts are the same in other batches")


def main() -> None:
    parts = {"clips": compare_clips, "joined": compare_joined, "batches": compare_batches}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Corpus.of, help="LANGUAGE:CSV; the first is also joined")
    parser.add_argument("--model", required=True)
    parser.add_argument("--keep", type=Path, required=True, help="a folder of transcripts, which are reused")
    parser.add_argument("--asr", default=str(Path(__file__).parent.parent / "build/bin/asr"))
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    args.keep.mkdir(parents=True, exist_ok=True)
    for part in args.only:
        parts[part](args)


if __name__ == "__main__":
    main()
