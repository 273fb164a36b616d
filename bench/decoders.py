"""Compares asr's CTC beam search with others, on one large language model that is checked against KenLM.

Each search gets its weights from the dev set, and then its fastest pruning that is within half a point
of its best there. Only then is the test set decoded. Every search has one thread, and is timed without its
loading.
"""

import argparse
import csv
import gzip
import json
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import kenlm
from decoder_peers import BEAM, Decoded, Pruning, Search, Weights, flashlight_search, pyctcdecode_search

REPEATS = 5  # within one asr process, since the other decoders are also timed with their model already loaded
DICTIONARY = Path("/usr/share/dictd/gcide.dict.dz")  # from Debian's dict-gcide package


def edits(said: list[str], got: list[str]) -> int:
    row = list(range(len(got) + 1))
    for word in said:
        above, row = row, [row[0] + 1]
        for j, other in enumerate(got):
            row.append(min(above[j] + (word != other), above[j + 1] + 1, row[j] + 1))
    return row[-1]


@dataclass
class Split:
    logits: list[Path]
    references: list[str]

    def error_rate(self, texts: list[str]) -> float:
        wrong = sum(
            edits(said.split(), got.split()) for said, got in zip(self.references, texts, strict=True)
        )
        return 100 * wrong / sum(len(said.split()) for said in self.references)


class Bench:
    def __init__(self, asr: Path, model: Path, corpus: Path, work: Path) -> None:
        self.program, self.model, self.corpus, self.work = asr, model, corpus, work
        self.compact = work / "words.lm"
        self.alphabet: list[str] = list(json.loads(self.asr("info", "--json", model))["alphabet"])

    def asr(self, *arguments: object, text: str = "") -> str:
        command = [str(self.program), *map(str, arguments)]
        return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout

    def split(self, name: str) -> Split:
        manifest = self.corpus / f"{name}.csv"
        self.asr(
            "decode",
            "--model",
            self.model,
            "--manifest",
            manifest,
            "--force",
            "--save-logits",
            self.work / name,
        )
        with manifest.open(newline="") as file:
            rows = list(csv.DictReader(file))
        logits = [self.work / name / (Path(row["wav_filename"]).stem + ".npy") for row in rows]
        return Split(logits, [row["transcript"].lower() for row in rows])

    def build_models(self, held_out: list[str]) -> list[str]:
        """Writes the ARPA and compact language models, checks both with KenLM, and returns the lexicon."""
        text = self.work / "dictionary.txt"
        text.write_text(gzip.decompress(DICTIONARY.read_bytes()).decode(errors="replace"))
        arpa = self.work / "words.arpa"
        for out in (arpa, self.compact):
            print(
                self.asr(
                    "lm", "build", text, self.corpus / "train.csv", "--order", 3, "--force", "--out", out
                ),
                end="",
            )
            scores = self.asr("lm", "score", "--lm", out, text="\n".join(held_out)).splitlines()
            peer = kenlm.Model(str(out))
            worst = max(
                abs(float(own.split()[0]) - peer.score(said))
                for own, said in zip(scores, held_out, strict=True)
            )
            print(f"  KenLM's scores of {len(held_out)} sentences differ by at most {worst:.1e}")
            if worst > 1e-3:
                raise SystemExit("KenLM disagrees")
        unigrams = arpa.read_text().split("-grams:\n")[1]
        return [word for word in re.findall(r"\t(.*)\t", unigrams) if set(word) <= set(self.alphabet)]

    def own_search(self) -> Search:
        alphabet = self.work / "alphabet.txt"
        alphabet.write_text("".join(symbol + "\n" for symbol in self.alphabet))

        def run(files: Sequence[Path], weights: Weights, pruning: Pruning) -> Decoded:
            options = [word for name, value in pruning.items() for word in (f"--{name}", value)]
            options += ["--lm", str(self.compact), "--lm-weight", weights[0], "--word-bonus", weights[1]]
            command = [
                self.program,
                "decode",
                "--alphabet",
                alphabet,
                "--beam",
                BEAM,
                *options,
                "--logits",
                *(REPEATS * list(files)),
            ]
            done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
            milliseconds = float(re.findall(r"the search took (.*) ms", done.stderr)[0])
            return [
                line.split("\t")[1] for line in done.stdout.splitlines()[: len(files)]
            ], milliseconds / 1000 / REPEATS

        return Search("asr", [{"beam-margin": margin} for margin in (25, 20, 15, 12, 10, 8, 6, 5, 4)], run)


def choose(search: Search, dev: Split) -> tuple[Weights, Pruning, float]:
    def trial(weights: Weights, pruning: Pruning) -> tuple[float, float]:
        texts, seconds = search.run(dev.logits, weights, pruning)
        return dev.error_rate(texts), seconds

    grid = product((0.25, 0.5, 0.75, 1.0, 1.25, 1.5), (-1.0, 0.0, 1.0, 2.0, 3.0, 4.0, 6.0))
    weights = min(grid, key=lambda point: trial(point, search.ladder[0])[0])
    trials = [(*trial(weights, pruning), pruning) for pruning in search.ladder]
    best = min(rate for rate, _, _ in trials)
    rate, _, pruning = min((each for each in trials if each[0] <= best + 0.5), key=lambda each: each[1])
    return weights, pruning, rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, required=True, help="a CTC model of characters")
    parser.add_argument(
        "--corpus", type=Path, required=True, help="a folder with train.csv, dev.csv and test.csv"
    )
    parser.add_argument("--bin", type=Path, default=Path("build/bin"))
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument(
        "--dev-only", action="store_true", help="time on the dev set, so that tuning never sees the test set"
    )
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args.bin / "asr", args.model, args.corpus, Path(folder))
        dev = bench.split("dev")
        test = dev if args.dev_only else bench.split("test")
        words = bench.build_models(dev.references)
        print(f"{len(words)} words can be spelt")
        peers = [
            make(bench.alphabet, words, bench.work / "words.arpa")
            for make in (flashlight_search, pyctcdecode_search)
        ]
        chosen = [(search, *choose(search, dev)) for search in (bench.own_search(), *peers)]
        chosen.append(
            (
                chosen[0][0],
                chosen[0][1],
                {},
                dev.error_rate(chosen[0][0].run(dev.logits, chosen[0][1], {})[0]),
            )
        )
        rounds = [
            [search.run(test.logits, weights, pruning) for search, weights, pruning, _ in chosen]
            for _ in range(args.rounds)
        ]
        for (search, weights, pruning, dev_rate), *runs in zip(chosen, *rounds, strict=True):
            print(
                f"{search.name:<16}{1000 * min(seconds for _, seconds in runs):8.1f} ms  "
                f"WER {test.error_rate(runs[0][0]):.2f}% (dev {dev_rate:.2f}%)  weights {weights}  {pruning}"
            )


if __name__ == "__main__":
    main()
