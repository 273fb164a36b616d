// Tests downloading models from the Hugging Face hub, and the errors for faulty transformers folders.

#include "support/hub.h"

#include <fmt/format.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "asr/core/output_file.h"
#include "asr/importers/load_model.h"
#include "asr/train/options.h"
#include "support/catch.h"
#include "support/expected.h"

namespace asr::test {
namespace {

// A temporary copy of a wav2vec2 fixture, which a test may edit or corrupt.
class Copy {
 public:
  explicit Copy(const std::string& name) { std::filesystem::copy(stored_file("wav2vec2/" + name), path()); }

  std::string path(const std::string& file = {}) const { return folder_ / ("model/" + file); }
  void write(const std::string& file, const std::string& text) const { folder_.write("model/" + file, text); }
  Copy& edit(const std::string& file, const std::string& old, const std::string& replacement) {
    std::string text = read_file(path(file));
    write(file, text.replace(text.find(old), old.size(), replacement));
    return *this;
  }
  Copy& remove(const std::string& file) {
    std::filesystem::remove(path(file));
    return *this;
  }
  std::string error() const {
    return error_of([&] { const StoredModel model = load_model(path()); });
  }

 private:
  Scratch folder_;
};

// The file that `asr convert` writes for a model, or its error output if the conversion fails.
std::string converted_bytes(const std::string& model) {
  const Scratch folder;
  const Outcome outcome = run_asr({"convert", model, "--out", folder / "model.safetensors"});
  return outcome.status == 0 ? read_file(folder / "model.safetensors") : outcome.err;
}

bool equals_fixture(const std::string& model) {
  return converted_bytes(model) == converted_bytes(stored_file("wav2vec2/group"));
}

}  // namespace

TEST_CASE("A hub model is downloaded once, into huggingface_hub's cache", "[hub]") {
  Hub hub(stored_file("wav2vec2/group"));
  CHECK(equals_fixture("owner/tiny"));
  CHECK(hub.requests() == Mentions{"GET config.json", "GET model.safetensors", "GET vocab.json"});
  CHECK(read_file(hub.cached("refs/main")) == Hub::commit);
  const std::string snapshot = hub.cached("snapshots/" + std::string(Hub::commit));
  CHECK(std::filesystem::read_symlink(snapshot + "/vocab.json").parent_path() == "../../blobs");

  CHECK(equals_fixture("owner/tiny"));
  CHECK(equals_fixture("owner/tiny@" + std::string(Hub::commit)));
  CHECK(hub.requests().empty());
}

TEST_CASE("A tokenizer file is treated as absent only if the hub itself says so", "[hub]") {
  const Copy copy("group");
  Hub hub(copy.path());
  hub.behave({.explains = false});
  CHECK(converted_bytes("owner/tiny") == Mentions{"tokenizer_config.json", "404"});
  {
    const Variable offline("HF_HUB_OFFLINE", "1");
    CHECK(converted_bytes("owner/tiny") == Mentions{"tokenizer_config.json is not in the cache"});
  }
  copy.write("tokenizer_config.json", "{}");
  CHECK(equals_fixture("owner/tiny"));
  CHECK_FALSE(std::filesystem::exists(hub.cached(".no_exist")));
  hub.requests();
  CHECK(equals_fixture("owner/tiny"));
  CHECK(hub.requests().empty());
}

TEST_CASE("A first download is announced, and is retried after a rate limit", "[hub]") {
  Hub hub(stored_file("wav2vec2/group"));
  const Variable quiet("HF_HUB_DISABLE_PROGRESS_BARS", "1");
  hub.behave({.rate_limited = 5});
  const Outcome outcome = run_asr({"info", "owner/tiny"});
  CHECK(outcome.status == 0);
  CHECK(outcome.err ==
        Mentions{"status 429; trying again in 0 s", "owner/tiny: downloading from http://127.0.0.1"});
  CHECK(run_asr({"info", "owner/tiny"}).err.empty());

  std::filesystem::remove_all(hub.cached(""));
  CHECK(load_model("owner/tiny").notes.at(0) == Mentions{"downloading from"});
}

TEST_CASE("Two concurrent downloads both succeed when file locks do not work", "[hub]") {
  Hub hub(stored_file("wav2vec2/group"));
  hub.behave({.most_bytes = 3000});
  std::string second;
  const auto interrupt = [&](const Download& download) {
    if (!download.name.ends_with(".safetensors") || !second.empty()) return;
    std::filesystem::remove_all(hub.cached("../.locks"));
    second = converted_bytes("owner/tiny");
  };
  CHECK(load_model("owner/tiny", {.progress = {interrupt}}).description.vocabulary.blank() == 6);
  CHECK((second == converted_bytes(stored_file("wav2vec2/group"))));
  for (const auto& entry : std::filesystem::directory_iterator(hub.cached("blobs")))
    CHECK(entry.path().extension().empty());
}

TEST_CASE("A cached file that is damaged is downloaded again", "[hub]") {
  const Hub hub(stored_file("wav2vec2/group"));
  for (int run = 0; run < 2; ++run) CHECK(equals_fixture("owner/tiny"));
  const std::string weights = hub.cached("snapshots/" + std::string(Hub::commit) + "/model.safetensors");
  std::string bytes = read_file(weights);
  replace_file(weights, bytes.replace(bytes.size() - 100, 50, 50, '\0'));
  {
    const Variable offline("HF_HUB_OFFLINE", "1");
    CHECK(converted_bytes("owner/tiny") == Mentions{"model.safetensors is damaged"});
  }
  CHECK(equals_fixture("owner/tiny"));
}

TEST_CASE("A model's own language model is used, from a folder or the hub", "[hub]") {
  const Copy copy("group");
  copy.write("language_model/attrs.json", R"({"alpha": 0.75, "beta": 2})");
  copy.write("preprocessor_config.json", R"({"processor_class": "Wav2Vec2ProcessorWithLM"})");
  run_asr({"lm", "build", "-", "--model", copy.path(), "--out", copy.path("language_model/4gram.arpa")},
          "ab c\n");
  Hub hub(copy.path());
  const Arguments decode{"decode", stored_file("tones.wav"), "--model"};
  CHECK(run_asr(decode + Arguments{"owner/tiny", "--lm", "none"}).err.find("language model") ==
        std::string::npos);
  CHECK(hub.requests().find("4gram") == std::string::npos);
  const Outcome given =
      run_asr(decode + Arguments{copy.path(), "--lm", copy.path("language_model/4gram.arpa"), "--lm-weight",
                                 "0.75", "--word-bonus", "2"});
  for (const std::string& model : {copy.path(), std::string("owner/tiny")}) {
    const Outcome own = run_asr(decode + Arguments{model});
    CHECK(own.err == Mentions{"4gram.arpa", "weight 0.75, word bonus 2"});
    CHECK(own.out == given.out);
  }
  copy.write("language_model/attrs.json", "{");
  const Outcome damaged = run_asr(decode + Arguments{copy.path()});
  CHECK(damaged.status == 1);
  CHECK(damaged.err == Mentions{"attrs.json", "none", "(--lm)"});
}

TEST_CASE("In a fairseq vocabulary, the blank is the class that the model predicts for silence", "[hub]") {
  const int trained_blank = GENERATE(0, 1);
  const auto [id, token] = GENERATE(std::pair{1, "<s>"}, std::pair{0, "<pad>"}, std::pair{1, "<pad>"});
  Copy copy("group");
  copy.write("vocab.json", R"({"<s>":0,"<pad>":1,"<unk>":2,"|":3,"B":4,"A":5,"C":6})");
  copy.write("tokenizer_config.json", fmt::format(R"({{"pad_token": "{}"}})", token));
  copy.edit("config.json", "}", fmt::format(", \"pad_token_id\": {}}}", id));
  std::string weights = read_file(copy.path("model.safetensors"));
  std::uint64_t header = 0;
  std::memcpy(&header, weights.data(), sizeof header);
  const auto offset =
      nlohmann::json::parse(weights.substr(8, header))["lm_head.bias"]["data_offsets"][0].get<std::size_t>();
  const float bias = 50;
  std::memcpy(&weights[8 + header + offset + (sizeof bias * trained_blank)], &bias, sizeof bias);
  copy.write("model.safetensors", weights);
  CHECK(run_asr({"decode", "--model", copy.path(), stored_file("tones.wav")}).out == "\n");
  CHECK(load_model(copy.path()).description.vocabulary.spellings()[0] ==
        (trained_blank == 0 ? "<pad>" : "<s>"));
}

TEST_CASE("Conversion never overwrites the weights that it reads", "[hub]") {
  const Copy copy("group");
  CHECK(run_asr({"convert", copy.path(), "--out", copy.path("model.safetensors")}).err ==
        Mentions{"would overwrite"});
  CHECK(run_asr({"convert", copy.path(), "--out", copy.path("ours.safetensors")}).status == 0);
}

TEST_CASE("A download resumes, in the same run or the next", "[hub]") {
  Hub hub(stored_file("wav2vec2/group"));
  hub.behave({.most_bytes = 3000, .answers = 2});
  CHECK(converted_bytes("owner/tiny") == Mentions{"owner/tiny", "model.safetensors", "503", "resumes"});
  CHECK(hub.requests() == Mentions{"GET model.safetensors from 3000"});

  SECTION("The download resumes where it stopped") { hub.behave({}); }
  SECTION("The download restarts if the server ignores the range") { hub.behave({.honours_ranges = false}); }
  CHECK(equals_fixture("owner/tiny"));
  const std::string requests = hub.requests();
  CHECK(requests == Mentions{"GET model.safetensors from 6000"});
  CHECK(requests.find("GET model.safetensors from 0") == std::string::npos);
}

TEST_CASE("Bytes with the wrong checksum never enter the cache", "[hub]") {
  Hub hub(stored_file("wav2vec2/group"));
  hub.behave({.corrupts = true});
  CHECK(converted_bytes("owner/tiny") == Mentions{"owner/tiny/model.safetensors", "checksum"});
  hub.behave({});
  CHECK(equals_fixture("owner/tiny"));
}

TEST_CASE("The hub's environment variables are honoured", "[hub]") {
  Hub hub(stored_file("wav2vec2/group"));
  {
    const Variable offline("HF_HUB_OFFLINE", "1");
    CHECK(converted_bytes("owner/tiny") == Mentions{"owner/tiny", "HF_HUB_OFFLINE"});
    CHECK(hub.requests().empty());
  }
  hub.behave({.token = "secret"});
  CHECK(converted_bytes("owner/tiny") == Mentions{"401", "Access is restricted", "HF_TOKEN"});
  const Scratch elsewhere;
  const Variable token("HF_TOKEN_PATH", elsewhere.write("token", "secret\n"));
  const Variable cache("HF_HUB_CACHE", elsewhere / "cache");
  CHECK(equals_fixture("owner/tiny"));
  CHECK(std::filesystem::exists(elsewhere / "cache/models--owner--tiny/refs/main"));
  CHECK(converted_bytes("owner/absent") == Mentions{"owner/absent: no such file or folder", "404"});
}

TEST_CASE("A hub that refuses connections gives another error than one that answers with a failure",
          "[hub]") {
  Hub hub(stored_file("wav2vec2/group"));
  const auto kind_of_error = [](const char* model) -> std::optional<ErrorKind> {
    try {
      load_model(model);
    } catch (const HubUnreachable&) {
      throw;
    } catch (const Error& error) {
      return error.kind();
    }
    return std::nullopt;
  };
  {
    const ClosedPort port;
    const Variable endpoint("HF_ENDPOINT", port.url());
    CHECK_THROWS_AS(load_model("owner/tiny"), HubUnreachable);
  }
  CHECK((kind_of_error("owner/absent") == ErrorKind::not_found));
  hub.behave({.answers = 0});
  CHECK((kind_of_error("owner/tiny") == ErrorKind::network));
}

TEST_CASE("Hub names are told apart from local paths", "[hub]") {
  for (const char* name :
       {"facebook/wav2vec2-base-960h", "a/b.c@refs/pr/1", "facebook/mms-1b-all:cmn-script_simplified"})
    CHECK(looks_like_hub_name(name));
  for (const char* name :
       {"run", "/a/b", "a/b/c", "./a", "../a", "a/..", "a/", "a/best.safetensors", "a/b c", "a/b@../c",
        "a/b@", "runs/first", "models/best", "checkpoints/a", "a/b.pt", "a/b.onnx"})
    CHECK_FALSE(looks_like_hub_name(name));

  const Scratch folder;
  folder.write("runs/first/metrics.jsonl", "");
  CHECK(TrainingOptions::parse("init = 'owner/model'", folder / "a.toml").init == "owner/model");
  CHECK(TrainingOptions::parse("init = 'runs/first'", folder / "a.toml").init == folder / "runs/first");
}

TEST_CASE("Pickled weights are downloaded only if the model has no safetensors", "[hub]") {
  Copy copy("group");
  copy.write("pytorch_model.bin", read_file(stored_file("pickles/whole/pytorch_model.bin")));
  {
    Hub hub(copy.path());
    CHECK(equals_fixture("owner/tiny"));
    CHECK(hub.requests().find("pytorch") == std::string::npos);
  }
  Hub hub(copy.remove("model.safetensors").path());
  CHECK(equals_fixture("owner/tiny"));
  CHECK(hub.requests() == Mentions{"GET pytorch_model.bin"});
  CHECK(equals_fixture("owner/tiny"));
  CHECK(hub.requests().empty());
}

TEST_CASE("A transformers folder loads despite a byte-order mark, unaligned weights or newer settings",
          "[hub]") {
  Copy copy("group");
  copy.edit("config.json", "{", "\xEF\xBB\xBF{\r\n \"adapter_attn_dim\": null,\r\n");
  // Older versions of safetensors did not align the data.
  std::string weights = read_file(copy.path("model.safetensors"));
  ++weights[0];
  copy.write("model.safetensors", weights.insert(9, " "));
  CHECK(equals_fixture(copy.path()));
  CHECK(equals_fixture(copy.path("model.safetensors")));

  copy.write("tokenizer_config.json", R"({"do_lower_case": true, "word_delimiter_token": "C"})");
  CHECK(load_model(copy.path()).description.vocabulary.listing() == "<s><unk>|ba ");
  copy.write("processor_config.json", R"({"audio_processor": {"sampling_rate": 8000}})");
  CHECK(load_model(copy.path()).description.architecture.features.sample_rate == 8000);
}

TEST_CASE("The error for a faulty transformers folder names the file and says what to do", "[hub]") {
  const auto with = [](const char* file, const char* old, const char* replacement) {
    return Copy("group").edit(file, old, replacement).error();
  };
  CHECK(with("config.json", "wav2vec2", "speecht5") == Mentions{"config.json", "speecht5", "XLS-R"});
  CHECK(with("config.json", "{", "{\n\n,") == Mentions{"config.json:3", "not JSON"});
  CHECK(with("config.json", "{", R"({"add_adapter": true,)") == Mentions{"add_adapter"});
  CHECK(with("config.json", "{", R"({"hidden_act": "gelu_new",)") == Mentions{"hidden_act", "gelu_new"});
  CHECK(with("config.json", R"(heads":2)", R"(heads":5)") == Mentions{"num_attention_heads", "divide"});
  CHECK(with("config.json", R"(size":10)", R"(size":11)") ==
        Mentions{"intermediate_dense.weight", "[10, 12]", "[11, 12]"});
  CHECK(with("config.json", R"(layers":2)", R"(layers":3)") == Mentions{"no encoder.layers.2"});
  CHECK(with("config.json", R"(layers":2)", R"(layers":1)") == Mentions{"encoder.layers.1", "config.json"});
  CHECK(with("vocab.json", R"("C":6)", R"("C":7)") == Mentions{"vocab.json", "\"C\"", "head's 7"});
  CHECK(with("model.safetensors", "F32", "I32") == Mentions{"model.safetensors", "I32", "float32"});
  CHECK(Copy("layer").edit("vocab.json", "[PAD]", "<pad>").error() == Mentions{"lacks the pad token"});
  CHECK(Copy("layer").remove("model-2.safetensors").error() == Mentions{"model-2.safetensors", "index"});
  CHECK(Copy("layer").edit("model.safetensors.index.json", "model-1", "../model-1").error() ==
        Mentions{"../model-1"});
  CHECK(Copy("group").remove("preprocessor_config.json").error() == Mentions{"no preprocessor_config.json"});
  CHECK(Copy("group").remove("vocab.json").error() == Mentions{"no vocab.json"});
  CHECK(error_of([] { load_model(stored_file("wav2vec2/layer:deu")); }) ==
        Mentions{"adapter.deu.safetensors"});

  const Copy copy("group");
  copy.write("tokenizer_config.json", R"({"pad_token": "<s>"})");
  CHECK(copy.error() == Mentions{"pad_token_id", "is 0", "<s>, is 1"});
  CHECK(load_model(copy.path(), {.new_vocabulary = true}).notes.at(0) ==
        Mentions{"reinitialised", "pad_token_id"});
  copy.write("tokenizer_config.json", R"({"tokenizer_class": "Wav2Vec2PhonemeCTCTokenizer"})");
  CHECK(converted_bytes(copy.path()) == Mentions{"phonemes", "--alphabet"});
  copy.write("model.safetensors", read_file(copy.path("model.safetensors")).substr(0, 9000));
  CHECK(copy.error() == Mentions{"model.safetensors", "cut short"});
}

TEST_CASE("wav2vec2-base-960h gives the expected transcript for every wide-band audio format",
          "[pretrained]") {
  Arguments files;
  for (const auto& entry : std::filesystem::directory_iterator(shared("inputs/audio/same"))) {
    if (!entry.path().string().ends_with("_8000.wav")) files.push_back(entry.path());
  }
  const std::string model = "facebook/wav2vec2-base-960h";
  try {
    load_model(model);
  } catch (const HubUnreachable& error) {
    skip(error.what());
  }
  const Outcome outcome = run_asr(Arguments{"decode", "--model", model} + files);
  const std::vector<std::string> lines = split(outcome.out, '\n');
  INFO(outcome.err);
  REQUIRE(lines.size() == files.size());
  for (const std::string& line : lines) {
    // The model scores "TWO" and "TO" almost equally here, so a lossy codec can change which one wins.
    const std::string text = line.substr(line.find('\t') + 1);
    CAPTURE(line);
    CHECK((text == "ONE FIVE TWO TO SEVEN" || text == "ONE FIVE TO TO SEVEN"));
  }
}

}  // namespace asr::test
