"""Checks and times a Parakeet model on CSV manifests, beside transformers.

Needs the packages in bench/requirements.txt, and scripts/build. Our times include starting the process,
loading the model and reading the audio; those of transformers include none of these.
"""

import argparse
import csv
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path

import jiwer
import soundfile
import torch
import transformers
from allocator import keep_freed_memory
from huggingface_hub import hf_hub_download
from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

Works = dict[str, Callable[[], object]]


class Peer:
    """transformers in f32 with SDPA, on batches that are sorted by length."""

    def __init__(self, name: str) -> None:
        self.processor = transformers.AutoProcessor.from_pretrained(name)
        kind = getattr(transformers, transformers.AutoConfig.from_pretrained(name).architectures[0])
        self.model = kind.from_pretrained(name, dtype=torch.float32, attn_implementation="sdpa").eval()

    def transcribe(self, clips: list[torch.Tensor], batch: int) -> list[str]:
        order = sorted(range(len(clips)), key=lambda row: -len(clips[row]))
        texts: dict[int, str] = {}
        for first in range(0, len(order), batch):
            rows = order[first : first + batch]
            inputs = self.processor([clips[row].numpy() for row in rows], sampling_rate=16000)
            with torch.inference_mode():
                tokens = self.model.generate(**inputs, return_dict_in_generate=True).sequences
            texts.update(
                zip(rows, self.processor.batch_decode(tokens, skip_special_tokens=True), strict=True)
            )
        return [" ".join(texts[row].split()) for row in range(len(clips))]


class Bench:
    def __init__(self, args: argparse.Namespace, manifest: Path, peer: Callable[[], Peer]) -> None:
        self.args, self.manifest, self.peer = args, manifest, peer
        with manifest.open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        self.paths = [manifest.parent / row["wav_filename"] for row in rows]
        self.references = [row["transcript"] for row in rows]
        self.peaks: dict[str, float] = {}

    @cached_property
    def clips(self) -> list[torch.Tensor]:
        read = [soundfile.read(path, dtype="float32") for path in self.paths]
        if any(rate != 16000 for _, rate in read):
            raise SystemExit(f"{self.manifest}: transformers needs recordings at 16 kHz")
        return [torch.from_numpy(samples) for samples, _ in read]

    def ours(self, command: str, *arguments: object, precision: str = "f32") -> str:
        options = ["--device=cpu", f"--threads={self.args.threads}", f"--precision={precision}"]
        words = [self.args.asr, command, "--model", self.args.model, *options, *arguments]
        with tempfile.NamedTemporaryFile("r") as usage:
            timed = ["time", "-qo", usage.name, "-f", "%M", *map(str, words)]
            output = subprocess.run(timed, stdout=subprocess.PIPE, text=True, check=True).stdout
            self.peaks[precision] = max(self.peaks.get(precision, 0), int(usage.read()) * 1024 / 1e9)
        return output

    def our_texts(self, precision: str = "f32") -> list[str]:
        lines = self.ours(
            "decode", "--manifest", self.manifest, "--format=json", precision=precision
        ).splitlines()
        return [json.loads(line)["text"] for line in lines]

    @cached_property
    def their_texts(self) -> list[str]:
        kept = self.args.keep and self.args.keep / f"{self.manifest.parent.name}-{self.manifest.stem}.json"
        if kept and kept.exists():
            return list(json.loads(kept.read_text()))
        texts = self.peer().transcribe(self.clips, self.args.batches[0])
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_text(json.dumps(texts))
        return texts

    def compare_transcripts(self) -> None:
        pairs = list(zip(self.our_texts(), self.their_texts, strict=True))
        for path, (ours, theirs) in zip(self.paths, pairs, strict=True):
            if ours != theirs:
                print(f"{path.name}\n  asr:          {ours}\n  transformers: {theirs}")
        print(f"{sum(ours == theirs for ours, theirs in pairs)} of {len(pairs)} transcripts are the same")

    def compare_scores(self) -> None:
        ours = json.loads(self.ours("eval", "--manifest", self.manifest, "--scoring=english", "--json"))[
            "wer"
        ]
        spellings = Path(hf_hub_download("openai/whisper-tiny", "normalizer.json")).read_text(
            encoding="utf-8"
        )
        normalize = EnglishTextNormalizer(json.loads(spellings))
        theirs = jiwer.wer(
            *([normalize(text) for text in texts] for texts in (self.references, self.their_texts))
        )
        print(f"English WER: asr {ours:.2%}; transformers, Whisper's normaliser and jiwer {theirs:.2%}")

    def time_decoding(self) -> None:
        peer = self.peer()
        peer.transcribe(self.clips[:2], 2)
        ours: Works = {f"asr {each}": partial(self.our_texts, each) for each in self.args.precisions}
        theirs: Works = {
            f"transformers f32, batches of {batch}": partial(peer.transcribe, self.clips, batch)
            for batch in self.args.batches
        }
        best = report(ours | theirs, self.args.rounds)
        for name, precision in zip(ours, self.args.precisions, strict=True):
            ratio = min(best[other] for other in theirs) / best[name]
            print(f"{name}: {ratio:.2f}x the speed of transformers' best, in {self.peaks[precision]:.2f} GB")


def report(works: Works, rounds: int) -> dict[str, float]:
    """Times the works in alternating rounds, and returns each one's best seconds."""
    seconds: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(rounds):
        for name, work in works.items():
            start = time.perf_counter()
            work()
            seconds[name].append(time.perf_counter() - start)
    for name, own in seconds.items():
        print(f"{name}: {min(own):.2f} s at best, {max(own):.2f} s at worst", flush=True)
    return {name: min(own) for name, own in seconds.items()}


def main() -> None:
    parts = {
        "transcripts": Bench.compare_transcripts,
        "scores": Bench.compare_scores,
        "decoding": Bench.time_decoding,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifests", nargs="+", type=Path, help="with wav_filename and transcript columns")
    parser.add_argument("--model", default="nvidia/parakeet-tdt-0.6b-v3")
    parser.add_argument("--asr", default=str(Path(__file__).parent.parent / "build/bin/asr"))
    parser.add_argument("--precisions", nargs="+", default=["f32", "bf16"])
    parser.add_argument("--batches", nargs="+", type=int, default=[4, 8], help="transformers' batch sizes")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument(
        "--keep", type=Path, help="a folder that keeps this model's transcripts by transformers"
    )
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    keep_freed_memory()
    torch.set_num_threads(args.threads)
    peer = cache(partial(Peer, args.model))
    for manifest in args.manifests:
        print(manifest, flush=True)
        bench = Bench(args, manifest, peer)
        for part in args.only:
            parts[part](bench)


if __name__ == "__main__":
    main()
