"""Adapts a pretrained model with asr's defaults, and measures what it gains and what it forgets.

Needs the packages in bench/requirements.txt, FFmpeg, GNU time and scripts/build.
"""

import argparse
import csv
import json
import random
import subprocess
import sys
from pathlib import Path
from typing import Any

import jiwer
import numpy as np
from int8_accuracy import Corpus
from long_recordings import RATE, read, write


def train(args: argparse.Namespace, manifest: Path, run: Path) -> None:
    if (run / "best.safetensors").exists():
        return
    usage = run.with_suffix(".usage")
    command = [args.asr, "train", "--init", args.model, "--train", manifest, "--out", run]
    subprocess.run(["time", "--format=%e %M", f"--output={usage}", *command], check=True)
    seconds, kibibytes = map(float, usage.read_text().split())
    print(f"{run.name}: {seconds / 60:.1f} minutes, {kibibytes * 1024 / 1e9:.2f} GB at the peak")


def decode(args: argparse.Namespace, model: str | Path, corpus: Corpus, *options: str) -> list[Any]:
    kept = args.keep / f"{Path(model).name}-{corpus.name}{''.join(options)}.json"
    if not kept.exists():
        command = [args.asr, "decode", "--model", model, "--format=json", *options, *corpus.paths]
        kept.write_bytes(subprocess.run(command, capture_output=True, check=True).stdout)
    return [json.loads(line) for line in kept.read_bytes().splitlines()]


def texts_of(results: list[Any]) -> list[str]:
    return [result["text"] for result in results]


def wer(corpus: Corpus, texts: list[str]) -> str:
    return f"{sum(corpus.errors(texts)) / corpus.words():.2%}"


def compare_clips(args: argparse.Namespace, run: Path) -> None:
    for corpus in args.tests:
        for name, model in [("before", args.model), ("after", run)]:
            results = decode(args, model, corpus)
            texts = texts_of(results)
            capitals = sum(text[:1].isupper() for text in texts)
            stops = sum(text.endswith((".", "?", "!")) for text in texts)
            detected = sum(result.get("language", corpus.language) == corpus.language for result in results)
            print(
                f"{corpus.name}, {name}: WER {wer(corpus, texts)}; of {len(texts)} clips, {capitals} start "
                f"with a capital, {stops} end a sentence, and {detected} have no other language detected"
            )


def joined(args: argparse.Namespace, clips: Corpus) -> Corpus:
    path = write(args.keep / f"{clips.name}.wav", np.concatenate([read(each) for each in clips.paths]))
    return Corpus(f"{clips.name}-joined", clips.language, [path], [" ".join(clips.references)])


def start_gaps(words: list[Any], reference: list[Any]) -> str:
    """Compares the starts of the words that both have."""

    def spelt(each: list[Any]) -> str:
        return " ".join("".join(filter(str.isalnum, word["word"].lower())) or "-" for word in each)

    gaps = [
        abs(words[edit.hyp_start_idx + i]["start"] - reference[edit.ref_start_idx + i]["start"])
        for edit in jiwer.process_words(spelt(reference), spelt(words)).alignments[0]
        if edit.type == "equal"
        for i in range(edit.ref_end_idx - edit.ref_start_idx)
    ]
    return f"{np.median(gaps):.2f} s at the median, and {np.mean(np.less(gaps, 0.5)):.1%} within 0.5 s"


def compare_joined(args: argparse.Namespace, run: Path) -> None:
    """The joined text is scored as one, so the clips' texts are too."""
    clips = args.tests[0]
    corpus = joined(args, clips)
    (reference,) = decode(args, "nvidia/parakeet-tdt-0.6b-v3", corpus)
    for name, model in [("before", args.model), ("after", run)]:
        (result,) = decode(args, model, corpus)
        alone = " ".join(texts_of(decode(args, model, clips)))
        print(
            f"joined, {name}: WER {wer(corpus, [result['text']])}, and {wer(corpus, [alone])} clip by clip; "
            f"word starts differ from Parakeet's by {start_gaps(result['words'], reference['words'])}"
        )


def write_long_recordings(manifest: Path, folder: Path) -> None:
    """Makes three recordings. A twentieth of the sentences have no text, and as many have another's."""
    with manifest.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    draw = random.Random(1)
    texts = [row["transcript"] for row in rows]
    for count, index in enumerate(draw.sample(range(len(rows)), len(rows) // 10)):
        texts[index] = draw.choice(rows)["transcript"] if count % 2 else ""
    folder.mkdir(exist_ok=True)
    for number, part in enumerate(np.array_split(np.arange(len(rows)), 3)):
        clips = [read(manifest.parent / rows[index]["wav_filename"]) for index in part]
        write(folder / f"{number}.wav", np.concatenate(clips))
        (folder / f"{number}.txt").write_text(" ".join(texts[index] for index in part), encoding="utf-8")
        print(f"{number}.wav: {sum(map(len, clips)) / RATE / 60:.1f} minutes")


def compare_long(args: argparse.Namespace, run: Path) -> None:
    write_long_recordings(args.train, args.keep / "long")
    own = run.with_name(f"{run.name}-long")
    train(args, args.keep / "long", own)
    corpus = args.tests[0]
    print(f"from long recordings: WER {wer(corpus, texts_of(decode(args, own, corpus)))}")


def compare_export(args: argparse.Namespace, run: Path) -> None:
    """Both sides search greedily in f32, in the given language, and asr's guards are off."""
    corpus = args.tests[0]
    folder = run.with_name(f"{run.name}-transformers")
    if not folder.exists():
        subprocess.run([args.asr, "convert", run, "--to=transformers", "--out", folder], check=True)
    plain = ["--beam=1", "--no-guards", f"--language={corpus.language}"] if "whisper" in args.model else []
    ours = texts_of(decode(args, run, corpus, "--precision=f32", *plain))
    print(f"exported: WER {wer(corpus, ours)} in asr")

    def peer(engine: str, own: Corpus) -> list[str]:
        script = Path(__file__).with_name("peer_exported.py")
        command: list[str | Path] = [sys.executable, script, engine, folder, own.language, *own.paths]
        return list(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))

    for engine in ["transformers", "faster-whisper"][: 2 if plain else 1]:
        theirs = peer(engine, corpus)
        same = sum(first == second for first, second in zip(ours, theirs, strict=True))
        print(f"exported: WER {wer(corpus, theirs)} in {engine}; {same} of {len(ours)} texts are the same")
    if plain:
        whole = joined(args, corpus)
        print(f"exported: joined, WER {wer(whole, peer('faster-whisper', whole))} in faster-whisper")


def main() -> None:
    parts = {"clips": compare_clips, "joined": compare_joined, "long": compare_long, "export": compare_export}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("train", type=Path, help="a CSV with wav_filename and transcript")
    parser.add_argument(
        "tests", nargs="+", type=Corpus.of, help="LANGUAGE:CSV; the first is like the training set"
    )
    parser.add_argument(
        "--keep", type=Path, required=True, help="a folder of runs and texts, which are reused"
    )
    parser.add_argument("--asr", default=str(Path(__file__).parent.parent / "build/bin/asr"))
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    args.keep.mkdir(parents=True, exist_ok=True)
    run = args.keep / f"{Path(args.model).name.replace('.', '')}-{args.train.parent.name}"
    train(args, args.train, run)
    for part in args.only:
        parts[part](args, run)


if __name__ == "__main__":
    main()
