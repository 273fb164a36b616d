"""asr.Recognizer and asr.train."""

import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import types

import asr
import numpy as np
import pytest
from support import FIXTURES, MODEL, PROGRAM, TONES, pcm, run_asr, sentences, speak, wav

TEXT = "cab ba c"


@pytest.fixture(scope="module")
def recognizer():
    return asr.Recognizer(MODEL)


@pytest.fixture
def manifest(tmp_path):
    texts = ["cab ba c", "ab c", "bca", "c ab ba"]
    for index, text in enumerate(texts):
        (tmp_path / f"{index}.wav").write_bytes(wav(speak(text)))
    path = tmp_path / 'say "ü".csv'
    path.write_text(
        "wav_filename,transcript\n" + "".join(f"{i}.wav,{text}\n" for i, text in enumerate(texts))
    )
    return path


def test_results_are_the_command_lines(recognizer):
    result = recognizer.transcribe(TONES, n_best=2, lm=FIXTURES / "words-v1.lm")
    options = ["--model", MODEL, "--lm", FIXTURES / "words-v1.lm", TONES]
    expected = json.loads(run_asr("decode", "--format=json", "--n-best=2", *options))
    assert result.text == expected["text"] == TEXT
    assert [(word.text, word.start, word.end, word.confidence) for word in result.words] == [
        tuple(word.values()) for word in expected["words"]
    ]
    assert [each.score for each in result.alternatives] == [
        each["score"] for each in expected["alternatives"]
    ]
    assert [segment.text for segment in result.segments] == [TEXT]
    assert result.srt == run_asr("decode", "--format=srt", *options)
    assert pickle.loads(pickle.dumps(result)) == result
    assert run_asr("--version") == f"asr {asr.__version__}\n"


def test_every_form_of_audio(recognizer, tmp_path):
    samples = speak(TEXT)
    odd_name = tmp_path / os.fsdecode(b"caf\xe9.wav")
    odd_name.write_bytes(TONES.read_bytes())
    with TONES.open("rb") as file:
        forms = [
            str(TONES),
            odd_name,
            TONES.read_bytes(),
            bytearray(TONES.read_bytes()),
            file,
            samples,
            samples.astype(np.float64),
        ]
        forms += [
            (samples * 32767).astype(np.int16),
            (samples * 2**31).astype(np.int32),
            samples.repeat(2)[::2],
            samples[None],
        ]
        forms += [np.stack([samples, -samples]), np.stack([samples, samples], axis=1)]
        assert [each.text for each in recognizer.transcribe_batch(forms)] == [TEXT] * len(forms)
    assert recognizer.transcribe(speak(TEXT, 48000), sample_rate=48000).text == TEXT
    assert recognizer.transcribe(np.zeros(0)).text == ""
    call = np.stack([speak("ab....."), speak("....cab")])
    assert [(word.text, word.channel) for word in recognizer.transcribe(call, channels="split").words] == [
        ("ab", 1),
        ("cab", 2),
    ]
    assert recognizer.transcribe(call, channels=2).text == "cab"


@pytest.mark.parametrize(
    ("audio", "options", "kind", "mentions"),
    [
        ("absent.wav", {}, FileNotFoundError, "absent.wav"),
        (b"not audio", {}, ValueError, "the audio"),
        (types.SimpleNamespace(read=lambda: speak("a")), {}, TypeError, "with sample_rate"),
        (None, {}, TypeError, "NoneType"),
        (np.full(9, np.nan), {}, ValueError, "NaN"),
        (speak("a") * 32767, {}, ValueError, "divide"),
        (np.zeros(9, np.uint8), {}, TypeError, "uint8"),
        (np.zeros((99, 99)), {}, ValueError, "shape"),
        (np.zeros(9), {"sample_rate": 16}, ValueError, "sample rate"),
        (TONES, {"translate": True}, NotImplementedError, "cannot translate"),
        (TONES, {"beam_size": 3}, TypeError, "beam_size"),
        (TONES, {"beam": "wide"}, TypeError, "beam must be int"),
        (TONES, {"lm_weight": "high"}, TypeError, "lm_weight"),
        (TONES, {"hot_words": "cab"}, TypeError, "list"),
    ],
)
def test_errors_are_pythons_usual_kinds(recognizer, audio, options, kind, mentions):
    with pytest.raises(kind, match=mentions):
        recognizer.transcribe(audio, **options)


def test_a_batch_can_go_on_after_an_error(recognizer):
    results = recognizer.transcribe_batch(["absent.wav", np.full(9, np.inf), TONES], return_exceptions=True)
    assert [type(each) for each in results] == [FileNotFoundError, ValueError, asr.Transcript]


def test_a_stream_takes_bytes_split_anywhere(recognizer):
    text, samples = sentences(6)
    stream, audio, utterances = recognizer.stream(), pcm(samples), []
    for at in range(0, len(audio), 3333):
        utterances += stream.feed(audio[at : at + 3333])
    assert len(utterances) >= 3
    floats = recognizer.stream(pause=0)
    floats.feed(memoryview(speak(TEXT)))
    assert floats.finish().text == TEXT
    assert stream.partial().text.endswith("bca ab")
    assert " ".join(each.text for each in [*utterances, stream.finish()]) == text


def test_align_and_evaluate(recognizer, manifest):
    words = recognizer.align(TONES, "Cab, ba c!").words
    assert [word.text for word in words] == ["Cab,", "ba", "c!"]
    assert [word.start for word in words] == pytest.approx([0.12, 0.6, 0.96], abs=0.1)
    with manifest.open("a") as file:
        file.write("0.wav,cab ba\nabsent.wav,a\n")
    with pytest.warns(UserWarning, match="absent.wav"):
        scores = recognizer.evaluate(manifest)
    assert (scores.wer, scores.insertions, len(scores.skipped)) == (pytest.approx(1 / 11), 1, 1)


def test_other_threads_run_during_a_call_and_ctrl_c_ends_it(recognizer):
    samples = sentences(900)[1]
    done, started = [], threading.Event()
    # This thread needs the GIL to send its signal, which only Python's own check can then raise.
    threading.Thread(
        target=lambda: started.wait() and threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    ).start()
    with pytest.raises(KeyboardInterrupt):
        recognizer.transcribe(
            samples, beam=3000, progress=lambda seconds: (done.append(seconds), started.set())
        )
    assert done[-1] < len(samples) / 16000 / 2
    assert recognizer.transcribe(TONES).text == TEXT


def test_a_forked_process_can_use_the_recogniser(recognizer):
    recognizer.transcribe_batch([TONES] * 4)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: recognizer.transcribe_batch([TONES] * 4)[0].words[2], daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_python_exits_cleanly_while_a_daemon_thread_is_in_a_call():
    script = f"""if True:
        import asr, numpy, threading
        started = threading.Event()
        samples = numpy.tile(numpy.fromfile({str(TONES)!r}, "<f4")[-19200:], 2000)
        recognizer = asr.Recognizer({str(MODEL)!r}, beam=1000)
        work = lambda: recognizer.transcribe(samples, progress=lambda _: started.set())
        threading.Thread(target=work, daemon=True).start()
        assert started.wait(30)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60, check=False)
    assert (done.returncode, done.stderr) == (0, b"")


def test_ctrl_c_ends_the_command():
    command = [PROGRAM, "decode", "--model", MODEL, "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT


def test_training_resumes_after_ctrl_c_and_equals_the_command(manifest, tmp_path):
    settings = {
        "train": manifest,
        "dev": manifest,
        "init": MODEL,
        "epochs": 4,
        "batch_size": 2,
        "optimizer": {"clip": 5},
    }
    steps = []

    def interrupt(report):
        if isinstance(report, asr.StepReport):
            steps.append(report.step)
            if steps == [1, 2, 3]:
                signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        asr.train(tmp_path / "run", progress=interrupt, **settings)
    result = asr.train(tmp_path / "run", progress=interrupt, test=manifest, **settings)
    assert steps == list(range(1, 9))
    assert (result.start.epoch, result.test.words) == (0, 9)
    run_asr(
        "train",
        "--train",
        manifest,
        "--dev",
        manifest,
        "--init",
        MODEL,
        "--epochs=4",
        "--batch-size=2",
        "--out",
        tmp_path / "same",
    )
    tensors = [(tmp_path / run / "last.safetensors").read_bytes()[-8000:] for run in ("run", "same")]
    assert tensors[0] == tensors[1]


def test_training_refuses_unknown_settings_and_keeps_users_files(manifest, tmp_path):
    with pytest.raises(ValueError, match="epoch"):
        asr.train(tmp_path / "run", train=manifest, init=MODEL, epoch=3)
    (tmp_path / "best.safetensors").write_text("mine")
    with pytest.raises(ValueError, match="force"):
        asr.train(tmp_path, train=manifest, dev=manifest, init=MODEL)
    assert (tmp_path / "best.safetensors").read_text() == "mine"
