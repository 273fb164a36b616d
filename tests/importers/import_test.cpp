// Tests importing DeepSpeech's files, including ones that are moved, renamed, incomplete or damaged.

#include <algorithm>
#include <filesystem>

#include "asr/core/crc32c.h"
#include "asr/data/audio_stream.h"
#include "asr/data/manifest.h"
#include "asr/importers/load_model.h"
#include "asr/models/layers/conv.h"
#include "asr/models/layers/linear.h"
#include "support/catch.h"
#include "support/deepspeech_files.h"
#include "support/process.h"
#include "support/tones.h"

namespace asr::test {
namespace {

namespace fs = std::filesystem;

std::string error_opening(const std::string& path, const ImportOptions& options = {}) {
  return error_of([&] { load_model(path, options); });
}

}  // namespace

TEST_CASE("TensorFlow's checksum is a masked CRC-32C", "[import]") {
  constexpr std::uint32_t standard = 0xE3069283;
  CHECK(masked_crc32c("123456789") == ((standard >> 15U) | (standard << 17U)) + 0xA282EAD8);
}

TEST_CASE("A DeepSpeech checkpoint is found from any of its files, even after it has been moved",
          "[import]") {
  const Scratch folder;
  const std::string root = write_checkpoint(folder, "ckpt", deepspeech_weights(2, 28));
  const std::string index = root + "/train-7.index";
  for (const std::string name :
       {"", "/checkpoint", "/train-7", "/train-7.index", "/train-7.meta", "/train-7.data-00000-of-00001"})
    CHECK(load_model(root + name).file.path() == index);
  for (const std::string prefix :
       {R"(/home/j\303\274rgen/ckpt/train-7)", R"(C:\\ds\\ckpt\\train-7)", "../elsewhere/train-7"}) {
    folder.write("ckpt/checkpoint",
                 "model_checkpoint_path: \"" + prefix + "\"\r\nall_model_checkpoint_paths: \"train-1\"\r\n");
    CHECK(load_model(root).file.path() == index);
  }
  folder.write("ckpt/checkpoint", "model_checkpoint_path: \"/old/train-9\"\n");
  CHECK(error_opening(root) == Mentions{"checkpoint:1", "train-9.index", "missing"});
  fs::remove(root + "/checkpoint");
  CHECK(load_model(root).file.path() == index);
}

TEST_CASE("A checkpoint's alphabet is given, found beside it, or asked for", "[import]") {
  const Scratch folder;
  const StoredArrays weights = deepspeech_weights(2, 4);
  const std::string root = write_checkpoint(folder, "ckpt", weights);
  CHECK(run_asr({"info", root}).err == Mentions{"train-7.index", "4 labels", "--alphabet"});
  CHECK(error_opening(root, {folder.write("three.txt", "a\nb\nc\n")}) ==
        Mentions{"layer_6/weights", "4 labels", "three.txt has 3"});

  // DeepSpeech gave a class to a repeated line, and trained only the later one.
  const StoredModel repeated = load_model(root, {folder.write("repeat.txt", "a\nb\n \na\n")});
  CHECK(repeated.description.vocabulary.listing() == "b a");
  const Tensor bias = repeated.file.find("output.bias");
  CHECK(
      std::ranges::equal(std::span(bias.data(), 4), std::span(weights.at("layer_6/bias").values).subspan(1)));

  folder.write("ckpt/alphabet.txt", "\xEF\xBB\xBF# saved by an editor\r\nя\r\nb\r\n \r\n\\#\r\n");
  folder.write("ckpt/flags.txt", "--relu_clip=7.5\r\n--audio_sample_rate=8000\r\n");
  const ModelDescription description = load_model(root).description;
  CHECK(description.vocabulary.listing() == "яb #");
  CHECK(description.architecture.layers[4]->as<LinearConfig>()->epilogue.ceiling == 7.5);
  CHECK(description.architecture.features.sample_rate == 8000);
  CHECK(load_model(write_checkpoint(folder, "bytes", deepspeech_weights(2, 255)))
            .description.vocabulary.is_of_bytes());
}

TEST_CASE("A truncated, corrupt or mismatched checkpoint is refused, naming the file or the tensor",
          "[import]") {
  const Scratch folder;
  const StoredArrays valid = deepspeech_weights(2, 28);
  const std::string root = write_checkpoint(folder, "ckpt", valid);
  for (const std::string name : {"train-7.index", "train-7.data-00000-of-00001"}) {
    const std::string whole = read_file(folder / ("ckpt/" + name));
    const std::string tensor = name.ends_with("index") ? "" : "tensor ";
    for (const std::size_t at : {std::size_t{0}, std::size_t{20}, whole.size() / 2, whole.size() - 1}) {
      folder.write("ckpt/" + name, whole.substr(0, at));
      CHECK(error_opening(root) == Mentions{name, tensor, "copy it again"});
      folder.write("ckpt/" + name, std::string(whole).replace(at, 1, 1, static_cast<char>(whole[at] + 1)));
      CHECK(error_opening(root) == Mentions{name, tensor, "copy it again"});
    }
    fs::remove(folder / ("ckpt/" + name));
    CHECK(error_opening(root) == Mentions{name, "missing"});
    folder.write("ckpt/" + name, whole);
  }
  const auto error_with = [&](const auto& change) {
    StoredArrays arrays = valid;
    change(arrays);
    return error_opening(write_checkpoint(folder, "changed", arrays));
  };
  CHECK(error_with([](StoredArrays& arrays) { arrays.erase("layer_3/bias"); }) ==
        Mentions{"train-7", "no tensor layer_3/bias"});
  CHECK(error_with([](StoredArrays& arrays) { arrays["layer_2/weights"].shape = {1, 4}; }) ==
        Mentions{"layer_2/weights", "[1, 4]", "[2, 2]"});
  CHECK(error_with([](StoredArrays& arrays) { arrays["layer_5/weights"].values[1] = std::nanf(""); }) ==
        Mentions{"layer_5/weights", "NaN"});
}

TEST_CASE("An export supplies its alphabet and feature settings, and converts without changing its logits",
          "[import]") {
  const Scratch folder;
  const std::string clip = folder.write("clip.wav", wav_bytes(speak("abc")));
  for (const bool mapped : {false, true}) {
    const std::string bytes =
        frozen_graph(deepspeech_weights(3, 3), std::vector<std::string>{"ñ", " ", "a"}, mapped);
    const std::string file = folder.write("renamed.bin", bytes);
    const Outcome info = run_asr({"info", file});
    CHECK(info.out == Mentions{"deepspeech-export", "8000 Hz; 26 MFCCs", "every 10 ms", "\"ñ a\""});
    REQUIRE(run_asr({"convert", file, "--force", "--out", folder / "new/model.safetensors"}).status == 0);
    CHECK(load_model(folder / "new/model.safetensors").number("beam") == 7);
    CHECK(load_model(folder / "new/model.safetensors")
              .description.architecture.layers[0]
              ->as<ConvConfig>()
              ->epilogue.ceiling == 15);
    run_asr({"decode", "--model", file, "--force", "--save-logits", folder / "theirs", clip});
    run_asr({"decode", "--model", folder / "new/model.safetensors", "--force", "--save-logits",
             folder / "ours", clip});
    CHECK(read_file(folder / "ours/clip.npy") == read_file(folder / "theirs/clip.npy"));
    CHECK(run_asr({"convert", file, "--out", file}).status == 2);
    for (const std::size_t size : {std::size_t{0}, std::size_t{5}, bytes.size() / 2, bytes.size() - 1})
      CHECK(error_opening(folder.write("cut.pbmm", bytes.substr(0, size))) ==
            Mentions{"cut.pbmm", "copy it again"});
  }
  CHECK(error_opening(folder.write("model.tflite", std::string("\x1C\0\0\0TFL3....", 12))) ==
        Mentions{"model.tflite", "Lite", ".pbmm"});
}

TEST_CASE("A malformed protocol buffer gives an error that names the file", "[import]") {
  const Scratch folder;
  using namespace std::string_literals;
  // In order: field number 0, an unknown wire type, a varint that never ends, a truncated fixed32, a length
  // past the end, and a node that is a number in place of a message.
  for (const std::string& bytes :
       {"\x00\x01"s, "\x0B"s, "\x08" + std::string(11, '\xFF'), "\x0D\x01"s, "\x0A\x7F"s, "\x08\x01"s})
    CHECK(error_opening(folder.write("graph.pb", bytes)) == Mentions{"graph.pb: is damaged"});
}

TEST_CASE("The error for a file of an unknown format lists the supported formats", "[import]") {
  const Scratch folder;
  CHECK(error_opening(folder.write("notes.txt", "This is not a model.")) ==
        Mentions{"notes.txt", "DeepSpeech export", "safetensors"});
}

TEST_CASE("A sample database is a manifest of WAV and Opus recordings", "[import]") {
  const Scratch folder;
  const std::vector<float> samples = speak("abc");
  const std::vector<std::pair<std::string, std::string>> rows{
      {wav_bytes(samples), "añb"}, {bare_opus(samples), "two"}, {"neither kind", "three"}, {"", "\xFF"}};
  const std::string bytes = sample_database(rows);
  const Manifest manifest = read_manifest(folder.write("set.sdb", bytes));
  REQUIRE(manifest.utterances.size() == 3);
  CHECK(manifest.describe(manifest.skipped.at(0)) == Mentions{"set.sdb:4", "UTF-8"});
  CHECK(manifest.utterances[0].text == "añb");
  const auto audio_of = [&](int row) {
    return AudioStream(manifest.utterances[row].audio, 16000, manifest.utterances[row].excerpt).read_rest();
  };
  CHECK(audio_of(0) == samples);
  const std::vector<float> lossy = audio_of(1);
  REQUIRE(lossy.size() == samples.size());
  constexpr std::size_t codec_delay = 104;
  double product = 0;
  double energy = 0;
  for (std::size_t i = codec_delay; i < samples.size(); ++i) {
    product += lossy[i] * samples[i - codec_delay];
    energy += samples[i - codec_delay] * samples[i - codec_delay];
  }
  CHECK(std::abs((product / energy) - 1) < 0.2);
  CHECK(error_of([&] { audio_of(2); }) == Mentions{"set.sdb", "neither WAV nor Opus"});
  CHECK(error_of([&] { read_manifest(folder.write("cut.sdb", bytes.substr(0, bytes.size() - 30))); }) ==
        Mentions{"cut.sdb", "record 3 of 4"});
}

}  // namespace asr::test
