"""Times asr in int8 beside the fastest other CPU engines, and prints speed, memory, start-up time and WER.

Needs the packages in bench/requirements.txt, FFmpeg, GNU time, scripts/build, and whisper.cpp's programs
built for this processor. The engines take turns, with equal threads and greedy search. Our times include
starting the process, loading the model and reading the audio; those of the peers do not.
"""

import argparse
import csv
import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import jiwer
import numpy as np
import soundfile
from chart import Bar, chart
from long_recordings import RATE, read, scoring_of

HERE = Path(__file__).resolve().parent
WHISPER_PEERS = ["faster-whisper", "faster-whisper-batched", "whisper.cpp"]
PEERS = {
    "openai/whisper-base": WHISPER_PEERS,
    "openai/whisper-small": WHISPER_PEERS,
    "nvidia/parakeet-tdt-0.6b-v3": ["transformers"],
    "nvidia/parakeet-ctc-0.6b": ["onnxruntime"],
    "facebook/wav2vec2-base-960h": ["onnxruntime"],
}
FORMATS = {
    "faster-whisper": "ctranslate2",
    "faster-whisper-batched": "ctranslate2",
    "whisper.cpp": "ggml",
    "onnxruntime": "onnx",
}


@dataclass
class Run:
    texts: list[str]
    seconds: float
    whole_seconds: float
    gigabytes: float


@dataclass
class Recordings:
    name: str
    paths: list[Path]
    references: list[str]


def measured(*command: object) -> tuple[subprocess.CompletedProcess[str], float, float]:
    """Runs a command, and also returns its seconds and its peak resident gigabytes."""
    with tempfile.NamedTemporaryFile("r") as usage:
        timed = ["time", "-qo", usage.name, "-f", "%e %M", *map(str, command)]
        done = subprocess.run(timed, capture_output=True, text=True, errors="replace", check=False)
        if done.returncode != 0:
            raise SystemExit(f"{command[0]} failed:\n{done.stderr[-2000:]}")
        seconds, kibibytes = map(float, usage.read().split())
    return done, seconds, kibibytes * 1024 / 1e9


class Engines:
    def __init__(self, args: argparse.Namespace, model: str) -> None:
        self.args, self.model = args, model

    def converted(self, engine: str) -> Path:
        kind = FORMATS.get(engine)
        path: Path = self.args.keep / f"{self.model.replace('/', '-')}.{kind}"
        if kind and not path.exists():
            programs = [self.args.whisper_cpp] if kind == "ggml" else []
            measured(sys.executable, HERE / "peer_models.py", kind, self.model, path, *programs)
        return path

    def ours(self, paths: list[Path]) -> Run:
        options = ["--device=cpu", f"--threads={self.args.threads}", "--precision=int8", "--beam=1"]
        options += [f"--language={self.args.language}"] if "whisper" in self.model else []
        done, seconds, gigabytes = measured(self.args.asr, "decode", "--model", self.model, *options, *paths)
        return Run([line.split("\t")[-1] for line in done.stdout.splitlines()], seconds, seconds, gigabytes)

    def whisper_cpp(self, paths: list[Path]) -> Run:
        options = ["-t", self.args.threads, "-l", self.args.language, "-bs", 1, "-bo", 1, "-nt", "-otxt"]
        program = self.args.whisper_cpp / "whisper-cli"
        done, seconds, gigabytes = measured(program, "-m", self.converted("whisper.cpp"), *options, *paths)
        (loading,) = re.findall(r"load time = +([\d.]+) ms", done.stderr)
        texts = [Path(f"{path}.txt").read_text(encoding="utf-8", errors="replace") for path in paths]
        return Run(texts, seconds - float(loading) / 1000, seconds, gigabytes)

    def run(self, engine: str, paths: list[Path]) -> Run:
        if engine == "asr":
            return self.ours(paths)
        if engine == "whisper.cpp":
            return self.whisper_cpp(paths)
        setting = [engine, self.model, self.converted(engine), self.args.threads, self.args.language]
        done, seconds, gigabytes = measured(sys.executable, "-B", HERE / "peer_engines.py", *setting, *paths)
        result = json.loads(done.stdout.splitlines()[-1])
        return Run(result["texts"], result["seconds"], seconds, gigabytes)


def write_recordings(args: argparse.Namespace) -> tuple[Recordings, Recordings]:
    """Every engine gets the same 16-bit samples: as clips, and joined."""
    with args.manifest.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))[: args.limit]
    clips = [read(args.manifest.parent / row["wav_filename"]) for row in rows]
    paths = [args.keep / f"{name}.wav" for name in [*range(len(rows)), "joined"]]
    for path, samples in zip(paths, [*clips, np.concatenate(clips)], strict=True):
        soundfile.write(path, samples, RATE, "PCM_16")
    references = [row["transcript"] for row in rows]
    return Recordings("clips", paths[:-1], references), Recordings(
        "joined", paths[-1:], [" ".join(references)]
    )


def compare(engines: Engines, recordings: Recordings, starts: dict[str, float]) -> Bar:
    """Prints a row for each engine, and returns our lead over the fastest peer."""
    runs: dict[str, list[Run]] = {name: [] for name in starts}
    for _ in range(engines.args.rounds):
        for name, own in runs.items():
            own.append(engines.run(name, recordings.paths))
    best = {name: min(own, key=lambda run: run.seconds) for name, own in runs.items()}
    score = scoring_of("english" if engines.args.language == "en" else "basic")
    audio = sum(soundfile.info(path).duration for path in recordings.paths)
    title = f"{engines.model.split('/')[-1]}, {recordings.name}"
    for name, run in best.items():
        wer = jiwer.wer(*([score([text]) for text in texts] for texts in (recordings.references, run.texts)))
        ratio = run.seconds / best["asr"].seconds
        print(
            f"| {title} | {name} | {run.seconds:.1f} | {audio / run.seconds:.0f}x | {ratio:.2f}x | "
            f"{run.gigabytes:.2f} | {starts[name]:.1f} | {wer:.1%} |",
            flush=True,
        )
    rival = min((name for name in best if name != "asr"), key=lambda name: best[name].seconds)
    ratios = [theirs.seconds / ours.seconds for ours, theirs in zip(runs["asr"], runs[rival], strict=True)]
    lead = best[rival].seconds / best["asr"].seconds
    return Bar(title, rival.removesuffix("-batched"), lead, min(ratios), max(ratios))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path, help="with wav_filename and transcript columns")
    parser.add_argument("--keep", type=Path, required=True, help="a folder for recordings and peers' models")
    parser.add_argument("--whisper-cpp", type=Path, help="the folder of whisper-cli and whisper-quantize")
    parser.add_argument("--models", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--without", nargs="+", choices=FORMATS, default=[], help="peers to leave out")
    parser.add_argument("--language", default="en")
    parser.add_argument("--limit", type=int, help="use only this many clips")
    parser.add_argument("--asr", default=str(HERE.parent / "build/bin/asr"))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--chart", type=Path, help="write an SVG of our lead over each fastest peer")
    args = parser.parse_args()
    peers = {model: [name for name in PEERS[model] if name not in args.without] for model in args.models}
    if not args.whisper_cpp and any("whisper.cpp" in names for names in peers.values()):
        parser.error("give --whisper-cpp, or --without whisper.cpp")
    os.environ |= {"OMP_NUM_THREADS": str(args.threads), "CT2_USE_EXPERIMENTAL_PACKED_GEMM": "1"}
    args.keep.mkdir(parents=True, exist_ok=True)
    clips, joined = write_recordings(args)
    short = min(clips.paths, key=lambda path: abs(soundfile.info(path).duration - 4))

    print("| Work | Engine | Seconds | Of real time | Of our time | GB | First clip, s | WER |")
    print("|---|---|---|---|---|---|---|---|")
    bars = []
    for model, names in peers.items():
        engines = Engines(args, model)
        engines.ours([short])  # The first run quantises the weights.
        starts = {name: engines.run(name, [short]).whole_seconds for name in ["asr", *names]}
        bars += [
            compare(engines, each, starts) for each in ([clips, joined] if "whisper" in model else [clips])
        ]
    if args.chart:
        args.chart.write_text(chart("asr's speed, over the fastest peer's", bars), encoding="utf-8")


if __name__ == "__main__":
    main()
