"""The server's limits, its fairness and its shutdown."""

import json
import os
import select
import subprocess

import pytest
from support import MODEL, PROGRAM, SLOW, TONES, Server, form, reply_of, sentences, speak, wait_until, wav

SHORT = form(TONES.read_bytes(), response_format="text")


def code_of(connection):
    status, body = reply_of(connection)
    return status, json.loads(body)["error"]["code"]


def refusal_to_start(*options, **variables):
    command = [PROGRAM, "serve", "--model", MODEL, *options]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=60, env=os.environ | variables, check=False
    )
    assert done.returncode == 1
    return done.stderr


def test_it_listens_on_loopback_unless_it_has_a_key(server):
    assert server.host == "127.0.0.1"
    assert "needs an API key" in refusal_to_start("--host=0.0.0.0")
    assert "ASR_API_KEY" in refusal_to_start("--port=0", ASR_API_KEY="")
    assert "--port" in refusal_to_start(f"--port={server.port}")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_file_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "key").write_bytes("s3cret \r\n".encode(encoding))
    with Server("--api-key-file", tmp_path / "key") as server:
        server.key = "s3cret"
        assert code_of(server.begin_post(SHORT)) == (401, "invalid_api_key")
        assert server.metric("asr_requests_total", status="401") == 1


def test_size_duration_and_idle_limits():
    with Server("--max-upload=1M", "--max-seconds=5", "--idle-seconds=1") as server:
        stalled, silent = server.begin_post(SHORT[:500], len(SHORT)), server.connect()
        assert code_of(server.begin_post(b"", 2**40)) == (413, "upload_too_large")
        assert code_of(server.begin_post(form(bytes(20_000_000)))) == (413, "upload_too_large")
        assert code_of(server.begin_post(form(wav(speak("ab" * 25))))) == (413, "audio_too_long")
        assert code_of(server.begin_post(SHORT[:-12])) == (400, "invalid_form")
        assert code_of(stalled) == (408, "request_timeout")
        with silent:
            assert silent.recv(1) == b""
        for request, status in [
            (b"GET / HTTP/1.1\r\nA: " + b"a" * 20_000, 431),
            (b"\x16\x03\x01 hello\r\n\r\n", 400),
        ]:
            connection = server.connect()
            connection.sendall(request)
            assert reply_of(connection)[0] == status
        assert reply_of(server.begin_post(SHORT)) == (200, "cab ba c\n")


def test_a_trickle_is_cut_off_though_it_is_never_idle():
    with Server("--idle-seconds=1") as server:
        connection = server.begin_post(b"", len(SHORT))
        for byte in SHORT[:50]:
            if select.select([connection], [], [], 0.2)[0]:
                break
            connection.send(bytes([byte]))
        else:
            pytest.fail("the server waited for ten seconds")
        assert code_of(connection) == (408, "request_timeout")


def test_idle_connections_lock_nobody_out():
    with Server() as server:
        idle = [server.connect() for _ in range(512)]
        assert not select.select(idle[:1], [], [], 1)[0]
        assert reply_of(server.begin_post(SHORT)) == (200, "cab ba c\n")
        assert idle[0].recv(1) == b""
        for connection in idle:
            connection.close()


def test_a_short_request_overtakes_a_long_one_and_leaving_cancels_that():
    with Server(*SLOW, "--max-requests=2") as server:
        long = form(wav(sentences(900)[1]))
        first = server.begin_post(long)
        wait_until(lambda: server.metric("asr_active_requests") == 1)
        assert reply_of(server.begin_post(SHORT)) == (200, "cab ba c\n")
        second = server.begin_post(long)
        wait_until(lambda: server.metric("asr_active_requests") == 2)
        assert code_of(server.begin_post(SHORT)) == (429, "server_busy")
        first.close()
        second.close()
        wait_until(lambda: server.metric("asr_requests_total", status="499") == 2)
        assert server.metric("asr_audio_seconds_total") == pytest.approx(1.2)
        assert server.metric("asr_upload_bytes") == 0


def test_sigterm_finishes_what_was_accepted():
    text, samples = sentences(20)
    with Server(*SLOW) as server:
        idle, uploading = server.connect(), server.begin_post(SHORT[:500], len(SHORT))
        running = server.begin_post(form(wav(samples), response_format="text"))
        wait_until(
            lambda: (
                server.metric("asr_active_requests") + server.metric("asr_transcription_seconds_count") == 1
            )
        )
        server.process.terminate()
        with idle:
            assert idle.recv(1) == b""
        with pytest.raises(ConnectionRefusedError):
            server.connect()
        uploading.sendall(SHORT[500:])
        assert reply_of(uploading) == (200, "cab ba c\n")
        assert reply_of(running) == (200, text + "\n")
        assert server.process.wait(60) == 0
