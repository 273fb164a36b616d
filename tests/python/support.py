"""The toy language of tests/support/tones.h, and a running server."""

import io
import os
import re
import socket
import subprocess
import sys
import time
import urllib.request
import wave
from pathlib import Path

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
MODEL = FIXTURES / "model-v1.safetensors"
TONES = FIXTURES / "tones.wav"
PROGRAM = os.environ.get("ASR_PROGRAM", str(Path(sys.executable).with_name("asr")))
# A search that takes the toy model seconds, for tests that need work to be under way.
SLOW = ["--beam=3000", "--beam-margin=1000", "--blank-skip=1"]


def speak(text, rate=16000):
    """Each letter is a tone of 0.12 s, and each full stop is as long a pause."""
    times = np.arange(round(0.12 * rate)) / rate
    pitches = {"a": 400, "b": 800, "c": 1600, " ": 6000, ".": 0}
    tones = [0.3 * np.sin(2 * np.pi * pitches[letter] * times) * (times < 0.08) for letter in f".{text}."]
    noise = np.random.default_rng(0).uniform(-0.01, 0.01, len(tones) * len(times))
    return (np.concatenate(tones) + noise).astype(np.float32)


def pcm(samples):
    return (samples * 32767).round().astype("<i2").tobytes()


def wav(samples, rate=16000):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, rate, 0, "NONE", ""))
        writer.writeframes(pcm(samples))
    return file.getvalue()


def sentences(count):
    """Returns a long recording's text and samples."""
    said = [["cab ba", "abc c", "bca ab"][index % 3] for index in range(count)]
    return " ".join(said), speak("..........".join(said))


def run_asr(*arguments):
    return subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True, check=True).stdout


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def form(audio, **fields):
    parts = [(name, value.encode()) for name, value in fields.items()] + [("file", audio)]
    head = '--edge\r\nContent-Disposition: form-data; name="{}"\r\n\r\n'
    return b"".join(head.format(name).encode() + value + b"\r\n" for name, value in parts) + b"--edge--\r\n"


class Server:
    def __init__(self, *options, model=MODEL, key=None):
        self.key = key
        environment = os.environ | ({"ASR_API_KEY": key} if key else {})
        command = [PROGRAM, "serve", "--model", model, "--device=cpu", "--port=0", *options]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment)
        self.log = ""
        while not (found := re.search(r"listening on http://(\S+):(\d+)", self.log)):
            line = self.process.stderr.readline()
            assert line, self.log
            self.log += line
        self.host, self.port = found[1], int(found[2])
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.terminate()
        try:
            self.log += self.process.communicate(timeout=60)[1]
        finally:
            self.process.kill()
        assert self.process.returncode == 0, self.log

    def metric(self, name, **labels):
        request = urllib.request.Request(
            f"{self.url}/metrics", headers={"Authorization": f"Bearer {self.key}"}
        )
        with urllib.request.urlopen(request) as response:
            families = text_string_to_metric_families(response.read().decode())
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)

    def begin_post(self, body, length=None):
        """Sends a request by hand, and returns its socket. The body may be shorter than its stated length."""
        connection = self.connect()
        head = "POST /v1/audio/transcriptions HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
        head += "Content-Type: multipart/form-data; boundary=edge\r\n"
        head += f"Content-Length: {length or len(body)}\r\n\r\n"
        connection.sendall(head.encode() + body)
        return connection


def reply_of(connection):
    """Reads until the server closes the connection. Returns the status and the body."""
    with connection, connection.makefile("rb") as file:
        head, _, body = file.read().decode().partition("\r\n\r\n")
    return int(head.split()[1]), body
