"""Streams a set's clips, joined, through asr decode --stream, and compares the result with offline decoding.

A word is shown when a partial result first has a word at its time, and settled when a final result has it.
Both delays count from the word's end. Needs the packages in bench/requirements.txt, and scripts/build.
"""

import argparse
import json
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import IO, Any

import numpy as np
from int8_accuracy import Corpus
from long_recordings import RATE, read, write

PACKET_SECONDS = 0.04

Events = list[tuple[float, Any]]


def speak(pcm: bytes, pipe: IO[bytes], start: float) -> None:
    """Writes each packet once a microphone would have recorded it."""
    size = 2 * int(PACKET_SECONDS * RATE)
    with pipe:
        for at in range(0, len(pcm), size):
            time.sleep(max(start + (at + size) / (2 * RATE) - time.monotonic(), 0))
            pipe.write(pcm[at : at + size])


def stream_live(command: list[str], pcm: bytes) -> Events:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [*command, "--stream", "--partials", "-"], stdin=pipe, stdout=pipe, bufsize=0
    ) as run:
        assert run.stdin is not None and run.stdout is not None
        start = time.monotonic() + 5  # The model loads first.
        threading.Thread(target=speak, args=(pcm, run.stdin, start)).start()
        with open(run.stdout.fileno(), "rb", closefd=False) as lines:
            return [(time.monotonic() - start, json.loads(line)) for line in lines]


def lines_of(command: list[str]) -> list[Any]:
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def describe(delays: list[float]) -> str:
    median, most = np.percentile(delays, [50, 90])
    return f"{median:.2f} s at the median, {most:.2f} s for 90%, and {max(delays):.2f} s at worst"


def report_delays(events: Events, is_live: bool) -> None:
    finals = [(now, word) for now, result in events if result["final"] for word in result["words"]]
    print("settled after", describe([now - word["end"] for now, word in finals]))
    if not is_live:
        return
    sightings = [(now, word) for now, result in events for word in result["words"]]
    shown = [
        next(now for now, seen in sightings if seen["end"] >= word["start"] and seen["start"] <= word["end"])
        - word["end"]
        for _, word in finals
    ]
    print("shown after", describe(shown))
    print("behind the audio by", describe([now - result["duration"] for now, result in events]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Corpus.of, metavar="LANGUAGE:CSV")
    parser.add_argument("--model", default="nvidia/parakeet-tdt-0.6b-v3")
    parser.add_argument("--asr", default="build/bin/asr")
    parser.add_argument("--fast", action="store_true", help="Read a file; delays then leave out computing")
    args = parser.parse_args()
    clips = args.clips
    samples = np.concatenate([read(path) for path in clips.paths])
    command = [args.asr, "decode", "--model", args.model, "--format=json"]
    with tempfile.TemporaryDirectory() as folder:
        path = write(Path(folder) / "joined.wav", samples)
        (offline,) = lines_of([*command, str(path)])
        if args.fast:
            events = [(result["duration"], result) for result in lines_of([*command, "--stream", str(path)])]
        else:
            events = stream_live(command, (samples.clip(-1, 1) * 32767).round().astype("<i2").tobytes())
    joined = Corpus("joined", clips.language, [path], [" ".join(clips.references)])
    live = " ".join(result["text"] for _, result in events if result["final"])
    for name, text in [("offline", offline["text"]), ("live", live)]:
        print(f"{name}: WER {sum(joined.errors([text])) / joined.words():.2%} of {joined.words()} words")
    report_delays(events, not args.fast)


if __name__ == "__main__":
    main()
