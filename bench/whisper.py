"""Checks and times a Whisper model on a CSV manifest, beside transformers and faster-whisper, all in f32.

Needs the packages in bench/requirements.txt, FFmpeg and scripts/build. Our times include starting the process
and loading the model; those of faster-whisper do not.
"""

import argparse
import csv
import hashlib
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import ctranslate2
import faster_whisper
import jiwer
import numpy as np
import soundfile
import torch
import transformers
from long_recordings import RATE, Samples, hum, read, scoring_of, without_speech, write
from parakeet import report

Engines = dict[str, Callable[[list[Path]], list[str]]]


class Bench:
    def __init__(self, args: argparse.Namespace, folder: Path) -> None:
        self.args, self.folder = args, folder
        with args.manifest.open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file))[: args.limit]
        self.paths = [args.manifest.parent / row["wav_filename"] for row in rows]
        self.references = [row["transcript"] for row in rows]
        self.score = scoring_of("english" if args.language == "en" else "basic")
        self.told = None if args.detect else args.language

    @cached_property
    def clips(self) -> list[Samples]:
        return [read(path) for path in self.paths]

    @cached_property
    def joined(self) -> Path:
        return write(self.folder / "joined.wav", np.concatenate(self.clips))

    @cached_property
    def peer(self) -> faster_whisper.WhisperModel:
        converted = self.folder / self.args.model.replace("/", "-")
        if not converted.exists():
            files = ["tokenizer.json", "preprocessor_config.json"]
            ctranslate2.converters.TransformersConverter(self.args.model, copy_files=files).convert(
                str(converted)
            )
        return faster_whisper.WhisperModel(
            str(converted), "cpu", compute_type="float32", cpu_threads=self.args.threads
        )

    def run(self, *arguments: object) -> list[dict[str, Any]]:
        options = ["--device=cpu", f"--threads={self.args.threads}", "--precision=f32", "--format=json"]
        done = subprocess.run(
            [self.args.asr, *map(str, arguments), *options], capture_output=True, text=True, check=True
        )
        return [json.loads(line) for line in done.stdout.splitlines()]

    def decode(self, paths: list[Path], *options: str) -> list[dict[str, Any]]:
        language = [f"--language={self.told}"] if self.told else []
        return self.run("decode", "--model", self.args.model, *language, *options, *paths)

    def ours(self, paths: list[Path], *options: str) -> list[str]:
        return [result["text"] for result in self.decode(paths, *options)]

    def remembered(
        self, paths: list[Path], setting: object, transcribe: Callable[[], list[str]]
    ) -> list[str]:
        """A peer's transcripts take long and do not change, so --keep holds them for the next run."""
        digest = hashlib.sha256(repr((self.args.model, self.told, setting)).encode())
        for path in paths:
            digest.update(path.read_bytes())
        kept = self.folder / f"{digest.hexdigest()[:16]}.json"
        if not kept.exists():
            kept.write_text(json.dumps(transcribe()), encoding="utf-8")
        texts: list[str] = json.loads(kept.read_text(encoding="utf-8"))
        return texts

    def theirs(self, paths: list[Path], batch: int = 0, **options: object) -> list[str]:
        engine = faster_whisper.BatchedInferencePipeline(self.peer) if batch else self.peer
        options |= {"batch_size": batch} if batch else {}
        results = (
            engine.transcribe(read(path).astype(np.float32), language=self.told, **options)[0]
            for path in paths
        )
        return ["".join(segment.text for segment in segments) for segments in results]

    def engines(self) -> Engines:
        """faster-whisper's own default is a beam of 5, with no VAD unless it is batched."""
        known: Engines = {
            "asr": self.ours,
            "asr-greedy": lambda paths: self.ours(paths, "--beam=1"),
            "asr-beam": lambda paths: self.ours(paths, "--beam=5"),
            "asr-unguarded": lambda paths: self.ours(paths, "--no-guards"),
            "fw": self.theirs,
            "fw-vad": partial(self.theirs, vad_filter=True),
            "fw-greedy": partial(self.theirs, beam_size=1, without_timestamps=True),
            "fw-greedy-vad": partial(self.theirs, beam_size=1, vad_filter=True),
            "fw-batched": partial(self.theirs, batch=8, beam_size=1),
        }
        return {name: known[name] for name in self.args.engines}

    def transcripts(self, paths: list[Path]) -> Iterator[tuple[str, list[str]]]:
        for name, engine in self.engines().items():
            is_ours = name.startswith("asr")
            yield name, engine(paths) if is_ours else self.remembered(paths, name, partial(engine, paths))

    def print_errors(self, title: str, paths: list[Path], references: list[str]) -> None:
        said = [self.score([text]) for text in references]
        for name, texts in self.transcripts(paths):
            errors = jiwer.process_words(said, [self.score([text]) for text in texts])
            print(
                f"{title}, {name}: WER {errors.wer:.2%} of {len(' '.join(said).split())} words "
                f"({errors.substitutions} substituted, {errors.deletions} deleted, "
                f"{errors.insertions} inserted)",
                flush=True,
            )

    def by_transformers(self, paths: list[Path], task: str, prompt: str) -> list[str]:
        processor = transformers.AutoProcessor.from_pretrained(self.args.model)
        model = transformers.WhisperForConditionalGeneration.from_pretrained(
            self.args.model, dtype=torch.float32
        )
        settings = {"language": self.told, "task": task} if model.generation_config.is_multilingual else {}
        if prompt:
            settings["prompt_ids"] = processor.get_prompt_ids(prompt, return_tensors="pt")
        texts = []
        for path in paths:
            features = processor(read(path), sampling_rate=RATE, return_tensors="pt").input_features
            (text,) = processor.batch_decode(
                model.generate(features, **settings),
                skip_special_tokens=True,
                clean_up_tokenization_spaces=False,
            )
            texts.append(" ".join(text.split()))
        return texts

    def compare_with_transformers(
        self, count: int, *options: str, task: str = "transcribe", prompt: str = ""
    ) -> None:
        paths = self.paths[:count]
        expected = self.remembered(paths, (task, prompt), lambda: self.by_transformers(paths, task, prompt))
        # Opus decoders differ enough to change a doubtful word, so both engines get the same samples.
        copies = [self.folder / f"{path.stem}.wav" for path in paths]
        for path, copy in zip(paths, copies, strict=True):
            soundfile.write(copy, read(path), RATE, "FLOAT")
        same = 0
        for path, theirs, ours in zip(
            paths, expected, self.ours(copies, "--no-guards", *options), strict=True
        ):
            same += ours == theirs
            if ours != theirs:
                print(f"{path.name}\n  asr:          {ours}\n  transformers: {theirs}")
        print(f"{same} of {len(paths)} transcripts are the same as transformers'", *options, flush=True)

    def compare_transcripts(self) -> None:
        self.compare_with_transformers(len(self.paths))

    def compare_options(self) -> None:
        prompt = "Kerstin, Zau al-Makan & Co."
        self.compare_with_transformers(10, "--translate", task="translate")
        self.compare_with_transformers(10, f"--prompt={prompt}", prompt=prompt)

    def sound_without_speech(self, kind: str, seconds: float) -> Samples:
        if kind != "music":
            return without_speech(kind, seconds)
        share = round(seconds * RATE / len(self.args.music))
        return np.concatenate([np.resize(read(path), share) for path in self.args.music])

    def check_clips(self) -> None:
        self.print_errors("clips", self.paths, self.references)

    def check_joined(self) -> None:
        self.print_errors("joined", [self.joined], [" ".join(self.references)])

    def check_gaps(self) -> None:
        """A third of the clips are followed by up to 60 s of silence, noise or music."""
        random = np.random.default_rng(0)
        sounds = [self.sound_without_speech(kind, 600) for kind in ["silence", "noise", "music"]]
        parts = []
        for index, clip in enumerate(self.clips):
            length = round(random.uniform(1, 60) * RATE) if index % 3 == 0 else 0
            start = random.integers(540 * RATE)
            parts += [clip, sounds[index // 3 % 3][start : start + length]]
        self.print_errors(
            "gaps", [write(self.folder / "gaps.wav", np.concatenate(parts))], [" ".join(self.references)]
        )

    def check_faint(self) -> None:
        soft = np.concatenate([clip * (0.03 if index % 2 else 1) for index, clip in enumerate(self.clips)])
        speech = np.concatenate(self.clips)
        hummed = (speech + 2 * speech.std() * hum(len(speech), 100, 3)) / 2
        for name, samples in [("soft", soft), ("hum", hummed)]:
            self.print_errors(
                name, [write(self.folder / f"{name}.wav", samples)], [" ".join(self.references)]
            )

    def check_no_speech(self) -> None:
        for kind in ["silence", "hum", "noise", "music"]:
            path = write(self.folder / f"only-{kind}.wav", self.sound_without_speech(kind, 600))
            for name, (text,) in self.transcripts([path]):
                words = text.split()
                print(f"{kind}, {name}: {len(words)} words in ten minutes", *words[:20], flush=True)

    def compare_times(self) -> None:
        (ours,) = self.decode([self.joined])
        text = self.folder / "joined.txt"
        text.write_text(ours["text"], encoding="utf-8")
        (aligned,) = self.run(
            "align", "--model", "facebook/wav2vec2-base-960h", self.joined, "--transcript", text
        )
        pairs = zip(ours["words"], aligned["words"], strict=True)
        shifts = np.array([own["start"] - other["start"] for own, other in pairs if len(other) == len(own)])
        print(
            f"{np.mean(np.abs(shifts) <= 0.2001):.1%} of {len(shifts)} word starts are within 0.2 s of "
            f"wav2vec2's, and the median difference is {np.median(shifts):+.2f} s"
        )

    def time_decoding(self) -> None:
        self.theirs(self.paths[:1])
        for title, paths in [("clips", self.paths), ("joined", [self.joined])]:
            report(
                {f"{title}, {name}": partial(engine, paths) for name, engine in self.engines().items()},
                self.args.rounds,
            )


def main() -> None:
    parts = {
        "transcripts": Bench.compare_transcripts,
        "options": Bench.compare_options,
        "clips": Bench.check_clips,
        "joined": Bench.check_joined,
        "gaps": Bench.check_gaps,
        "faint": Bench.check_faint,
        "no-speech": Bench.check_no_speech,
        "times": Bench.compare_times,
        "speed": Bench.time_decoding,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path, help="with wav_filename and transcript columns")
    parser.add_argument("--model", default="openai/whisper-base")
    parser.add_argument("--language", default="en", help="the clips' language")
    parser.add_argument("--detect", action="store_true", help="do not tell the engines the language")
    parser.add_argument(
        "--music", nargs="+", type=Path, help="recordings with no singing, for gaps and no-speech"
    )
    parser.add_argument(
        "--engines", nargs="+", default=["asr", "fw-greedy", "fw-batched"], help="see Bench.engines"
    )
    parser.add_argument("--limit", type=int, help="use only this many clips")
    parser.add_argument("--asr", default=str(Path(__file__).parent.parent / "build/bin/asr"))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument(
        "--keep", type=Path, help="a folder for the recordings, and the peers' models and texts"
    )
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    if not args.music and {"gaps", "no-speech"} & set(args.only):
        parser.error("gaps and no-speech need --music")
    torch.set_num_threads(args.threads)
    transformers.logging.set_verbosity_error()
    with tempfile.TemporaryDirectory() as temporary:
        folder = args.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        bench = Bench(args, folder)
        for part in args.only:
            parts[part](bench)


if __name__ == "__main__":
    main()
