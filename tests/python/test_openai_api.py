"""OpenAI's API, through its own client and through curl."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from support import FIXTURES, MODEL, TONES, Server, run_asr, sentences, speak, wav

TEXT = "cab ba c"


def client_of(server, key="unused"):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key=key, max_retries=0)


def transcribe(server, file=TONES, **options):
    return client_of(server).audio.transcriptions.create(model="whisper-1", file=file, **options)


def curl(server, *options, path="/v1/audio/transcriptions"):
    command = ["curl", "--silent", "--write-out", "%{http_code}", *options, server.url + path]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return int(output[-3:]), output[:-3]


@pytest.mark.parametrize("name", ["text", "srt", "vtt"])
def test_plain_formats_are_the_command_lines(server, name):
    expected = run_asr("decode", "--device=cpu", "--model", MODEL, "--format", name, TONES)
    assert TEXT in expected
    assert transcribe(server, response_format=name) == expected
    assert curl(server, "-F", f"file=@{TONES}", "-F", f"response_format={name}") == (200, expected)


def test_json_formats_fit_the_clients_own_types(server):
    plain = transcribe(server, include=["logprobs"])
    type(plain).model_validate(plain.to_dict())
    assert (plain.text, plain.usage.seconds) == (TEXT, 2)
    assert "".join(bytes(map(int, each.bytes)).decode() for each in plain.logprobs) == TEXT

    verbose = transcribe(server, response_format="verbose_json", timestamp_granularities=["word", "segment"])
    openai.types.audio.TranscriptionVerbose.model_validate(verbose.to_dict())
    expected = json.loads(run_asr("decode", "--device=cpu", "--model", MODEL, "--format=json", TONES))
    assert verbose.duration == pytest.approx(1.2)
    assert [word.to_dict() for word in verbose.words] == [
        {key: word[key] for key in ("word", "start", "end")} for word in expected["words"]
    ]
    assert [segment.text for segment in verbose.segments] == [TEXT]
    assert json.loads(curl(server, "-F", f"file=@{TONES}")[1])["text"] == TEXT
    assert (
        json.loads(curl(server, "-F", f"file=@{TONES}", "-F", "response_format=verbose_json")[1])["segments"][
            0
        ]["text"]
        == TEXT
    )


@pytest.mark.parametrize("name", ["a.m4a", "a.webm", "a.mp3", "a.flac", "a.ogg"])
def test_compressed_uploads(server, tmp_path, name):
    path = tmp_path / name
    subprocess.run(["ffmpeg", "-v", "error", "-i", TONES, "-ar", "48000", "-b:a", "192k", path], check=True)
    assert transcribe(server, path).text == TEXT
    assert curl(
        server, "-F", f"file=@{path}", "-F", "response_format=text", "-H", "Transfer-Encoding: chunked"
    ) == (200, TEXT + "\n")


def test_a_long_recording_streams_its_text_in_pieces(server):
    text, samples = sentences(100)
    *deltas, done = transcribe(server, ("long.wav", wav(samples)), stream=True)
    assert len(deltas) >= 3
    assert "".join(event.delta for event in deltas) == done.text == text
    assert curl(server, "-F", f"file=@{TONES}", "-F", "stream=true")[1].endswith(f'"text":"{TEXT}"}}\n\n')


def test_speech_with_no_pause_streams_too(server):
    *deltas, done = transcribe(server, ("long.wav", wav(speak("cab ba c " * 250))), stream=True)
    assert len(deltas) >= 3
    assert "".join(event.delta for event in deltas) == done.text


def test_damage_after_the_first_events_raises_in_the_client(server, tmp_path):
    path = tmp_path / "long.flac"
    subprocess.run(["ffmpeg", "-v", "error", "-i", "-", path], input=wav(sentences(100)[1]), check=True)
    events = transcribe(server, ("long.flac", path.read_bytes()[:-200_000]), stream=True)
    assert next(events).delta.startswith("cab ba")
    with pytest.raises(openai.APIError, match="cut short"):
        list(events)


def test_concurrent_requests_get_their_own_text(server):
    texts = [
        " ".join(("ab", "c", "ba")[number // 3**place % 3] for place in range(3)) for number in range(27)
    ] * 3

    def ask(number):
        keywords = {"keywords": ["ab"]} if number % 4 == 0 else {}
        return transcribe(server, ("a.wav", wav(speak(texts[number]))), extra_body=keywords).text

    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(ask, range(len(texts)))) == texts


@pytest.mark.parametrize(
    ("fields", "mentions"),
    [
        ({"response_format": "diarized_json"}, "diarized_json"),
        ({"known_speaker_names[]": "Ann"}, "speaker labels"),
        ({"response_format": "yaml"}, "verbose_json"),
        ({"timestamp_granularities[]": "word"}, "needs response_format=verbose_json"),
        ({"language": "klingon"}, "ISO 639-1"),
        ({"temperature": "7"}, "from 0 to 1"),
        ({"stream": "true", "response_format": "srt"}, "subtitles"),
        ({"keywords[]": "xyz"}, "xyz"),
    ],
)
def test_a_wrong_field_is_refused(server, fields, mentions):
    with pytest.raises(openai.BadRequestError, match=mentions):
        transcribe(server, extra_body=fields)
    status, body = curl(
        server, "-F", f"file=@{TONES}", *(f"-F{name}={value}" for name, value in fields.items())
    )
    assert status == 400
    assert mentions in json.loads(body)["error"]["message"]


@pytest.mark.parametrize(
    "contents",
    [b"", b"not audio at all", TONES.read_bytes()[:9000], b"#EXTM3U\n#EXTINF:1,\ntones.wav\n"],
    ids=len,
)
@pytest.mark.parametrize("stream", [False, True])
def test_bad_audio_is_a_client_error_that_names_the_file(server, contents, stream):
    with pytest.raises(openai.BadRequestError, match=r"Grüße\.wav"):
        transcribe(server, ("Grüße.wav", contents), stream=stream)


def test_other_errors(server):
    with pytest.raises(openai.BadRequestError, match="cannot translate"):
        client_of(server).audio.translations.create(model="whisper-1", file=TONES)
    with pytest.raises(openai.NotFoundError):
        client_of(server).embeddings.create(model="any", input="text")
    assert curl(server)[0] == 405
    assert curl(server, "--json", "{}")[0] == 400
    assert json.loads(curl(server, "-F", "model=any")[1])["error"]["param"] == "file"


def test_hints_that_the_model_cannot_use_are_named(server):
    raw = client_of(server).audio.transcriptions.with_raw_response
    response = raw.create(model="any", file=TONES, language="en", prompt="Hello", temperature=0.5)
    assert (response.parse().text, response.headers["x-asr-ignored"]) == (
        TEXT,
        "language, prompt, temperature",
    )


def test_whisper_takes_a_language_and_a_prompt_and_translates():
    model = FIXTURES / "whisper"

    def decode(*options):
        return json.loads(
            run_asr(
                "decode", "--device=cpu", "--model", model, "--no-guards", "--format=json", TONES, *options
            )
        )["text"]

    with Server("--no-guards", model=model) as server:
        german = transcribe(server, language="de", prompt="ab", response_format="verbose_json")
        english = client_of(server).audio.translations.create(
            model="any", file=TONES, response_format="verbose_json"
        )
        assert transcribe(server, prompt="äb " * 3000).text
    assert (german.text, german.language) == (decode("--language=de", "--prompt=ab"), "german")
    assert (english.text, english.language) == (decode("--translate"), "english")
    assert len({german.text, english.text, decode()}) == 3


def test_models_health_and_metrics(server):
    assert [model.id for model in client_of(server).models.list()] == [MODEL.name]
    assert client_of(server).models.retrieve("whisper-1").id == MODEL.name
    assert curl(server, path="/health") == (200, '{"status":"ok"}\n')
    names = ["asr_audio_seconds_total", "asr_transcription_seconds_count"]
    before = [server.metric(name) for name in names]
    transcribe(server)
    assert [server.metric(name) for name in names] == pytest.approx([before[0] + 1.2, before[1] + 1])


def test_a_key_guards_all_but_the_page_and_health():
    with Server(key="s3cret") as server:
        for wrong in ["s3cre", "s3cret1", "s3crets3cret"]:
            with pytest.raises(openai.AuthenticationError):
                client_of(server, wrong).audio.transcriptions.create(model="any", file=TONES)
        assert (
            client_of(server, "s3cret")
            .audio.transcriptions.create(model="any", file=TONES, prompt="private")
            .text
            == TEXT
        )
        statuses = {
            path: curl(server, path=path)[0]
            for path in ["/", "/health", "/metrics", "/v1/models?api_key=s3cret"]
        }
        assert list(statuses.values()) == [200, 200, 401, 401]
        assert (
            curl(server, "-H", "Host: asr.example", "-H", "Authorization: bearer s3cret", path="/v1/models")[
                0
            ]
            == 200
        )
    assert not any(word in server.log for word in ["s3cret", "cab", "tones.wav", "private"])


@pytest.mark.parametrize(
    "header",
    [
        "Origin: https://other.example",
        "Origin: null",
        "Origin: http://127.0.0.1:1",
        "Sec-Fetch-Site: cross-site",
        "Host: rebound.example",
        "Host: 127.0.0.1.example",
        "X-Forwarded-For: 192.0.2.1",
    ],
)
def test_other_sites_and_proxies_are_refused_without_a_key(server, header):
    assert curl(server, "-F", f"file=@{TONES}", "-H", header)[0] == 403
