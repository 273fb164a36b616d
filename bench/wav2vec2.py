"""Checks and times wav2vec2-base-960h on AN4, beside transformers and ONNX Runtime.

Needs the packages in bench/requirements.txt, and scripts/build. Our decoding times include starting the
process, loading the model and reading the audio; the peers' include none of these.
"""

import argparse
import copy
import csv
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile
import torch
from allocator import keep_freed_memory
from torch import Tensor
from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor

MODEL = "facebook/wav2vec2-base-960h"
THREADS = 2
TUNED_UTTERANCES = 32
BATCH = 8


class Bench:
    def __init__(self, asr: str, corpus: Path, folder: Path) -> None:
        self.asr, self.corpus, self.folder = asr, corpus, folder
        self.processor = Wav2Vec2Processor.from_pretrained(MODEL)
        self.model = Wav2Vec2ForCTC.from_pretrained(MODEL, layerdrop=0).eval()
        self.test = self.rows("test.csv")
        self.inputs = [self.samples([path]) for path, _ in self.test]

    def rows(self, name: str) -> list[tuple[Path, str]]:
        with (self.corpus / name).open() as file:
            return [(self.corpus / row["wav_filename"], row["transcript"]) for row in csv.DictReader(file)]

    def samples(self, paths: list[Path]) -> Tensor:
        clips = [soundfile.read(path, dtype="float32")[0] for path in paths]
        return self.processor(clips, sampling_rate=16000, padding=True, return_tensors="pt").input_values

    def ours(self, command: str, *arguments: object, precision: str = "f32") -> str:
        options = ["--device=cpu", f"--threads={THREADS}", f"--precision={precision}"]
        words = [self.asr, command, *options, *map(str, arguments)]
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout

    def compare_logits(self) -> None:
        manifest = self.corpus / "test.csv"
        lines = self.ours(
            "decode", "--model", MODEL, "--manifest", manifest, "--force", "--save-logits", self.folder
        )
        exact = copy.deepcopy(self.model).double()
        gaps, same = [], 0
        for (path, _), samples, line in zip(self.test, self.inputs, lines.splitlines(), strict=True):
            with torch.inference_mode():
                theirs, truth = (
                    self.model(samples).logits[0].numpy(),
                    exact(samples.double()).logits[0].numpy(),
                )
            # moves the blank from last to first
            ours = np.roll(np.load(self.folder / f"{path.stem}.npy"), 1, axis=1)
            gaps.append([np.abs(a - b).max() for a, b in [(ours, theirs), (ours, truth), (theirs, truth)]])
            same += line.split("\t")[1].split() == self.processor.decode(theirs.argmax(axis=1)).split()
        pairs = ["ours and theirs", "ours and their float64", "theirs and their float64"]
        for pair, own in zip(pairs, np.array(gaps).T, strict=True):
            print(f"logits, {pair}: within {own.max():.2g}; {(own <= 2e-3).sum()} utterances within 2e-3")
        print(f"{same} of {len(self.test)} transcripts are the same")

    def onnx_session(self) -> onnxruntime.InferenceSession:
        path = self.folder / "model.onnx"
        axes = {"samples": {1: "time"}}
        torch.onnx.export(
            self.model, (self.inputs[0],), path, input_names=["samples"], dynamic_axes=axes, dynamo=False
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = THREADS
        return onnxruntime.InferenceSession(path, options)

    def time_decoding(self, precisions: list[str], rounds: int) -> None:
        """Times inference. The other runtimes take one utterance at a time, as padding changes results."""
        session = self.onnx_session()
        evaluate = ["eval", "--model", MODEL, "--manifest", str(self.corpus / "test.csv"), "--json"]

        def with_torch() -> None:
            with torch.inference_mode():
                for samples in self.inputs:
                    self.model(samples)

        def with_onnx() -> None:
            for samples in self.inputs:
                session.run(None, {"samples": samples.numpy()})

        def with_asr(precision: str) -> Callable[[], None]:
            return lambda: print(
                f"  {precision} WER", json.loads(self.ours(*evaluate, precision=precision))["wer"]
            )

        works = {f"asr {precision}": with_asr(precision) for precision in precisions}
        report("decoding", works | {"transformers f32": with_torch, "ONNX Runtime f32": with_onnx}, rounds)

    def time_fine_tuning(self, precision: str, rounds: int) -> None:
        """Times whole training steps in asr and transformers, on the same batches of near-median lengths."""
        rows = sorted(self.rows("train.csv"), key=lambda row: soundfile.info(row[0]).frames)
        rows = rows[len(rows) // 2 :][:TUNED_UTTERANCES]
        steps = len(rows) // BATCH
        manifest = self.folder / "some.csv"
        with manifest.open("w") as file:
            csv.writer(file).writerows(
                [("wav_filename", "transcript"), *((path.resolve(), text) for path, text in rows)]
            )
        settings = self.folder / "settings.toml"
        settings.write_text("[augment]\nspeeds = [1.0]\n")

        def our_step() -> float:
            with tempfile.TemporaryDirectory() as out:
                options = [
                    "--config",
                    settings,
                    "--batch-size",
                    BATCH,
                    "--epochs=1",
                    "--best-by=last",
                    "--out",
                    out,
                ]
                self.ours("train", "--init", MODEL, "--train", manifest, *options, precision=precision)
                return float(json.loads((Path(out) / "metrics.jsonl").read_text())["seconds"]) / steps

        their_step = self.their_fine_tuning(rows, precision)
        their_step()
        seconds = [(our_step(), their_step()) for _ in range(rounds)]
        ours, theirs = (min(column) for column in zip(*seconds, strict=True))
        print(f"a {precision} step: asr {ours:.2f} s, transformers {theirs:.2f} s, {theirs / ours:.2f}x")

    def their_fine_tuning(self, rows: list[tuple[Path, str]], precision: str) -> Callable[[], float]:
        model = Wav2Vec2ForCTC.from_pretrained(MODEL, layerdrop=0).train()
        model.freeze_feature_encoder()
        torch.nn.init.zeros_(model.wav2vec2.masked_spec_embed)  # the checkpoint has no mask embedding
        trained = [each for each in model.parameters() if each.requires_grad]
        optimizer = torch.optim.AdamW(trained, lr=1e-5, fused=True)
        batches = []
        for first in range(0, len(rows), BATCH):
            paths, texts = zip(*rows[first : first + BATCH], strict=True)
            tokens = self.processor.tokenizer(
                [text.upper() for text in texts], padding=True, return_tensors="pt"
            )
            batches.append(
                (self.samples(list(paths)), tokens.input_ids.masked_fill(tokens.attention_mask == 0, -100))
            )

        def epoch() -> None:
            for samples, labels in batches:
                with torch.autocast("cpu", torch.bfloat16, enabled=precision == "bf16"):
                    loss = model(samples, labels=labels).loss
                loss.backward()
                torch.nn.utils.clip_grad_norm_(trained, 5)
                optimizer.step()
                optimizer.zero_grad()

        return lambda: seconds_of(epoch) / len(batches)


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def report(title: str, works: dict[str, Callable[[], object]], rounds: int) -> None:
    seconds = [[seconds_of(work) for work in works.values()] for _ in range(rounds)]
    for name, own in zip(works, zip(*seconds, strict=True), strict=True):
        print(f"{title}, {name}: {min(own):.2f} s at best, {max(own):.2f} s at worst")


def main() -> None:
    parts = ["logits", "decoding", "fine-tuning"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--an4", type=Path, required=True, help="the folder with train.csv and test.csv")
    parser.add_argument("--asr", default=str(Path(__file__).parent.parent / "build/bin/asr"))
    parser.add_argument("--precisions", nargs="+", default=["f32", "bf16"])
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    keep_freed_memory()
    torch.set_num_threads(THREADS)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args.asr, args.an4, Path(folder))
        if "logits" in args.only:
            bench.compare_logits()
        if "decoding" in args.only:
            bench.time_decoding(args.precisions, args.rounds)
        for precision in args.precisions if "fine-tuning" in args.only else []:
            bench.time_fine_tuning(precision, args.rounds)


if __name__ == "__main__":
    main()
