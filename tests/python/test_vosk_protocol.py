"""Live captions, for a client that behaves as Vosk's own do: it sends a message, and waits for the reply."""

import json

import pytest
from support import FIXTURES, TONES, Server, pcm, sentences, speak, wait_until, wav
from websockets.exceptions import ConnectionClosedOK, InvalidStatus
from websockets.sync.client import connect


def open_stream(server, path="", **options):
    return connect(server.url.replace("http", "ws") + path, **options)


def converse(socket, audio, size=6401):
    replies = []
    for message in [*(audio[at : at + size] for at in range(0, len(audio), size)), '{"eof" : 1}']:
        socket.send(message)
        replies.append(json.loads(socket.recv(60)))
    with pytest.raises(ConnectionClosedOK):
        socket.recv(60)
    return replies


def text_of(replies):
    return " ".join(reply["text"] for reply in replies if reply.get("text"))


@pytest.mark.parametrize("rate", [16000, 48000])
def test_every_message_gets_one_reply_and_the_finals_make_the_text(server, rate):
    said = ["cab ba", "abc c", "bca ab"] * 3
    with open_stream(server) as socket:
        socket.send(json.dumps({"config": {"sample_rate": float(rate), "phrase_list": ["cab", "[unk]"]}}))
        replies = converse(socket, pcm(speak((12 * ".").join(said), rate)))
    assert text_of(replies) == " ".join(said)
    assert any(reply.get("partial") for reply in replies)
    words = [word for reply in replies for word in reply.get("result", [])]
    assert [word["word"] for word in words] == " ".join(said).split()
    assert words[-1]["start"] == pytest.approx(0.12 * (1 + len((12 * ".").join(said)) - 2), abs=0.15)


def test_the_default_rate_is_vosks_and_a_wav_header_overrides_it(server):
    with open_stream(server) as socket:
        assert text_of(converse(socket, TONES.read_bytes())) == "cab ba c"
    with open_stream(server) as socket:
        (word,) = [
            word
            for reply in converse(socket, pcm(speak("........ab", 8000)))
            for word in reply.get("result", [])
        ]
    assert word["start"] == pytest.approx(1.08, abs=0.15)


def test_whole_utterances_are_final_only_at_a_pause(server):
    said = " ".join(["cab ba c"] * 9)
    with Server("--whole-utterances") as assistant:
        for each, is_whole in [(server, False), (assistant, True)]:
            with open_stream(each, origin=each.url.replace("http", "ws")) as socket:
                replies = converse(socket, wav(speak(said + 20 * ".")))
            assert text_of(replies) == said
            assert any(reply.get("text") == said for reply in replies[:-1]) == is_whole


def test_alternatives_and_an_empty_stream(server):
    with open_stream(server) as socket:
        socket.send('{"config": {"max_alternatives": 3, "words": false}}')
        (best,) = converse(socket, TONES.read_bytes())[-1]["alternatives"]
    assert (best["text"], sorted(best)) == ("cab ba c", ["confidence", "text"])
    with open_stream(server) as socket:
        assert converse(socket, b"") == [{"text": ""}]


@pytest.mark.parametrize(
    "message", ["hello", '{"config": {"sample_rate": 5}}', '{"config": {"phrase_list": 3}}']
)
def test_a_wrong_message_gets_an_error(server, message):
    with open_stream(server) as socket:
        socket.send(message)
        assert "config" in json.loads(socket.recv(60))["error"]["message"]


def status_of_refusal(server, *arguments, **options):
    with pytest.raises(InvalidStatus) as refusal:
        open_stream(server, *arguments, **options)
    return refusal.value.response.status_code


def test_refusals():
    with Server("--max-streams=1", key="a+b") as server:
        assert status_of_refusal(server) == 401
        assert status_of_refusal(server, "/?api_key=a%2Bb", origin="https://other.example") == 403
        with open_stream(server, "/?api_key=a%2Bb"):
            assert status_of_refusal(server, additional_headers={"Authorization": "Bearer a+b"}) == 429
        wait_until(lambda: server.metric("asr_active_streams") == 0)
    with Server("--no-guards", model=FIXTURES / "whisper") as server:
        assert status_of_refusal(server) == 400


@pytest.mark.parametrize("ending", ["idle", "sigterm"])
def test_the_last_words_are_sent_when_the_server_ends_a_stream(ending):
    with (
        Server(
            "--stream-rate=16000", "--stream-idle-seconds=" + ("1" if ending == "idle" else "60")
        ) as server,
        open_stream(server) as socket,
    ):
        text, samples = sentences(1)
        socket.send(pcm(samples))
        assert "partial" in json.loads(socket.recv(60))
        if ending == "sigterm":
            server.process.terminate()
        assert json.loads(socket.recv(30))["text"] == text
        with pytest.raises(ConnectionClosedOK, match="1001"):
            socket.recv(60)
        if ending == "sigterm":
            server.process.wait(60)
