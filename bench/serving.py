"""Loads asr serve with 32 clients, on loopback, and compares its answers with those of asr decode.

throughput: each clip of a folder is sent several times over, and decode is given as many copies.
fairness: the latency of a clip on an idle server, and beside a recording of all the clips many times over.
soak: valid requests are mixed with truncated, oversized, slow and abandoned ones, and memory is sampled.

Needs the packages in bench/requirements.txt, and scripts/build.
"""

import argparse
import asyncio
import contextlib
import json
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from long_recordings import read, write

CLIENTS = 32


@dataclass
class Server:
    port: int
    process_id: int

    def resident_megabytes(self) -> float:
        return int(Path(f"/proc/{self.process_id}/statm").read_text().split()[1]) * 4096 / 1e6

    async def post(self, audio: bytes, manner: str = "valid") -> tuple[int, str]:
        """Returns the status and the body, or 0 if the client leaves."""
        body = b'--edge\r\nContent-Disposition: form-data; name="file"\r\n\r\n' + audio + b"\r\n--edge--\r\n"
        head = "POST /v1/audio/transcriptions HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
        head += "Content-Type: multipart/form-data; boundary=edge\r\n"
        head += f"Content-Length: {2**32 if manner == 'oversized' else len(body)}\r\n\r\n"
        request = head.encode() + body
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        with contextlib.closing(writer):
            sent = request[: len(request) // 2] if manner in ("cut upload", "stalled") else request
            piece = len(sent) // 5 + 1 if manner == "slow" else len(sent)
            for at in range(0, len(sent), piece):
                await asyncio.sleep(0.2 if at else 0)
                writer.write(sent[at : at + piece])
                await writer.drain()
            if manner in ("cut upload", "abandoned"):
                await asyncio.sleep(random.uniform(0, 0.3))
                return 0, ""
            status, _, text = (await reader.read()).decode().partition("\r\n\r\n")
            return int(status.split()[1]), text


@contextlib.contextmanager
def serving(args: argparse.Namespace, *options: str) -> Iterator[Server]:
    command = [args.asr, "serve", "--model", args.model, "--port=0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr is not None
        port = next(
            found[1] for line in process.stderr if (found := re.search(r"listening on .*:(\d+)", line))
        )
        try:
            yield Server(int(port), process.pid)
        finally:
            process.terminate()
            print(process.stderr.read(), end="")


def decode(args: argparse.Namespace, paths: list[Path]) -> tuple[list[str], float, float]:
    """Returns the texts, the seconds of audio and the seconds taken."""
    start = time.perf_counter()
    command = [args.asr, "decode", "--model", args.model, "--format=json", *paths]
    results = [
        json.loads(line)
        for line in subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    ]
    return (
        [each["text"] for each in results],
        sum(each["duration"] for each in results),
        time.perf_counter() - start,
    )


def run_clients(count: int, send: Callable[[int], Awaitable[None]]) -> float:
    numbers = iter(range(count))

    async def client() -> None:
        for number in numbers:
            await send(number)

    async def everyone() -> None:
        await asyncio.gather(*(client() for _ in range(CLIENTS)))

    start = time.perf_counter()
    asyncio.run(everyone())
    return time.perf_counter() - start


def throughput(args: argparse.Namespace, clips: list[Path]) -> None:
    paths = clips * args.copies
    with tempfile.TemporaryDirectory() as folder:
        silence = write(Path(folder) / "silence.wav", np.zeros(1600))
        start_up = min(decode(args, [silence])[2] for _ in range(3))
    audio = [path.read_bytes() for path in paths]
    answers: dict[int, str] = {}
    with serving(args) as server:

        async def send(number: int) -> None:
            answers[number] = json.loads((await server.post(audio[number]))[1])["text"]

        for _ in range(3):
            texts, seconds, taken = decode(args, paths)
            alone, served = seconds / (taken - start_up), seconds / run_clients(len(paths), send)
            same = sum(answers[number] == text for number, text in enumerate(texts))
            print(
                f"decode, without its start-up: {alone:.1f}x real time; server: {served:.1f}x, "
                f"or {served / alone:.0%}; {same} of {len(texts)} texts are the same"
            )


def fairness(args: argparse.Namespace, clips: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        joined = np.tile(np.concatenate([read(path) for path in clips]), args.copies)
        long = write(Path(folder) / "long.wav", joined).read_bytes()

    async def timed(server: Server, audio: bytes) -> float:
        start = time.perf_counter()
        assert (await server.post(audio))[0] == 200
        return time.perf_counter() - start

    async def measure(server: Server) -> None:
        idle = [await timed(server, path.read_bytes()) for path in clips[:9]]
        running, beside = asyncio.create_task(timed(server, long)), []
        while not running.done():
            await asyncio.sleep(random.uniform(0, 1))
            beside.append(await timed(server, random.choice(clips[:9]).read_bytes()))
        print(
            f"a clip takes {statistics.median(idle):.2f} s alone, and {statistics.median(beside):.2f} s "
            f"({max(beside):.2f} s at worst) beside {len(joined) / 16000 / 60:.0f} minutes, "
            f"which take {running.result():.1f} s"
        )

    with serving(args) as server:
        asyncio.run(measure(server))


def soak(args: argparse.Namespace, clips: list[Path]) -> None:
    clips = sorted(clips, key=lambda path: path.stat().st_size)[:100]
    texts, audio = decode(args, clips)[0], [path.read_bytes() for path in clips]
    shares = {
        "valid": 66,
        "slow": 4,
        "cut file": 8,
        "cut upload": 7,
        "oversized": 7,
        "abandoned": 7,
        "stalled": 1,
    }
    outcomes: Counter[tuple[str, int, str]] = Counter()
    memory = []
    with serving(args, "--idle-seconds=2") as server:

        async def send(number: int) -> None:
            (manner,) = random.choices(list(shares), list(shares.values()))
            clip = random.randrange(len(clips))
            status, body = await server.post(
                audio[clip][: len(audio[clip]) // 2] if manner == "cut file" else audio[clip], manner
            )
            verdict = (
                ""
                if status != 200
                else ("its own text", "ANOTHER TEXT")[json.loads(body)["text"] != texts[clip]]
            )
            outcomes[manner, status, verdict] += 1
            if (number + 1) % (args.requests // 10) == 0:
                memory.append(f"{server.resident_megabytes():.0f}")

        seconds = run_clients(args.requests, send)
    print(f"{args.requests} requests in {seconds:.0f} s, for {len(set(texts))} distinct texts")
    for (manner, status, verdict), count in sorted(outcomes.items()):
        print(f"{count:6} {manner}: {status or 'left'} {verdict}")
    print("resident MB after each tenth:", *memory)


def main() -> None:
    parts = {"throughput": throughput, "fairness": fairness, "soak": soak}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path, help="of FLAC clips")
    parser.add_argument("--model", default="nvidia/parakeet-tdt-0.6b-v3")
    parser.add_argument("--asr", default="build/bin/asr")
    parser.add_argument("--copies", type=int, default=4)
    parser.add_argument("--requests", type=int, default=10_000)
    args = parser.parse_args()
    random.seed(0)
    parts[args.part](args, sorted(args.folder.rglob("*.flac")))


if __name__ == "__main__":
    main()
