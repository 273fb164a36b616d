// Models in transformers' folders and on its hub: fetching them, and what can be wrong with them.

#include "support/hub.h"

#include "asr/models/stored_model.h"
#include "asr/train/config.h"
#include "support/catch.h"
#include "support/expected.h"

namespace asr::test {
namespace {

// A copy of a stored model, to be spoilt.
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
    return error_of([&] { const StoredModel model(path()); });
  }

 private:
  Scratch folder_;
};

// Of all that the model holds.
std::string converted_bytes(const std::string& model) {
  const Scratch folder;
  const Outcome outcome = run_asr({"convert", model, "--out", folder / "model.safetensors"});
  return outcome.status == 0 ? read_file(folder / "model.safetensors") : outcome.err;
}

bool is_the_stored_one(const std::string& model) {
  return converted_bytes(model) == converted_bytes(stored_file("wav2vec2/group"));
}

}  // namespace

TEST_CASE("A hub name is downloaded once, into the usual cache", "[hub]") {
  Hub hub(stored_file("wav2vec2/group"));
  CHECK(is_the_stored_one("owner/tiny"));
  CHECK(hub.requests() == Mentions{"GET config.json", "GET model.safetensors", "GET vocab.json"});
  CHECK(read_file(hub.cached("refs/main")) == Hub::commit);
  const std::string snapshot = hub.cached("snapshots/" + std::string(Hub::commit));
  CHECK(std::filesystem::read_symlink(snapshot + "/vocab.json").parent_path() == "../../blobs");

  CHECK(is_the_stored_one("owner/tiny"));
  CHECK(is_the_stored_one("owner/tiny@" + std::string(Hub::commit)));
  CHECK(hub.requests().empty());
}

TEST_CASE("A file is remembered as absent only if the hub itself says so", "[hub]") {
  Hub hub(stored_file("wav2vec2/group"));
  hub.behave({.explains = false});
  CHECK(is_the_stored_one("owner/tiny"));
  CHECK_FALSE(std::filesystem::exists(hub.cached(".no_exist")));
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
  CHECK(converted_bytes("owner/tiny") == Mentions{"owner/tiny", "model.safetensors", "503", "same command"});
  CHECK(hub.requests() == Mentions{"GET model.safetensors from 3000"});

  SECTION("from where it stopped") { hub.behave({}); }
  SECTION("or from the start, if the server insists") { hub.behave({.honours_ranges = false}); }
  CHECK(is_the_stored_one("owner/tiny"));
  const std::string requests = hub.requests();
  CHECK(requests == Mentions{"GET model.safetensors from 6000"});
  CHECK(requests.find("GET model.safetensors from 0") == std::string::npos);
}

TEST_CASE("Bytes with the wrong checksum never enter the cache", "[hub]") {
  Hub hub(stored_file("wav2vec2/group"));
  hub.behave({.corrupts = true});
  CHECK(converted_bytes("owner/tiny") == Mentions{"owner/tiny/model.safetensors", "checksum"});
  hub.behave({});
  CHECK(is_the_stored_one("owner/tiny"));
}

TEST_CASE("The hub's environment variables are honoured", "[hub]") {
  Hub hub(stored_file("wav2vec2/group"));
  {
    const Variable offline("HF_HUB_OFFLINE", "1");
    CHECK(converted_bytes("owner/tiny") == Mentions{"owner/tiny", "HF_HUB_OFFLINE"});
    CHECK(hub.requests().empty());
  }
  hub.behave({.token = "secret"});
  CHECK(converted_bytes("owner/tiny") == Mentions{"401", "HF_TOKEN"});
  const Scratch elsewhere;
  const Variable token("HF_TOKEN_PATH", elsewhere.write("token", "secret\n"));
  const Variable cache("HF_HUB_CACHE", elsewhere / "cache");
  CHECK(is_the_stored_one("owner/tiny"));
  CHECK(std::filesystem::exists(elsewhere / "cache/models--owner--tiny/refs/main"));
  CHECK(converted_bytes("owner/absent") == Mentions{"owner/absent: no such file or folder", "404"});
}

TEST_CASE("Only what looks like a hub name is taken for one", "[hub]") {
  for (const char* name :
       {"facebook/wav2vec2-base-960h", "a/b.c@refs/pr/1", "facebook/mms-1b-all:cmn-script_simplified"})
    CHECK(looks_like_hub_name(name));
  for (const char* name : {"run", "/a/b", "a/b/c", "./a", "../a", "a/..", "a/", "a/best.safetensors", "a/b c",
                           "a/b@../c", "a/b@"})
    CHECK_FALSE(looks_like_hub_name(name));

  const Scratch folder;
  folder.write("runs/first/metrics.jsonl", "");
  CHECK(TrainingConfig::parse("init = 'owner/model'", folder / "a.toml").init == "owner/model");
  CHECK(TrainingConfig::parse("init = 'runs/first'", folder / "a.toml").init == folder / "runs/first");
}

TEST_CASE("Pickled weights are refused with the way to convert them, and not downloaded", "[hub]") {
  Copy copy("group");
  copy.remove("model.safetensors").write("pytorch_model.bin", "PK");
  CHECK(copy.error() == Mentions{"pickled", "save_pretrained", copy.path()});
  Hub hub(copy.path());
  CHECK(converted_bytes("owner/tiny") == Mentions{"pickled", "' owner/tiny converted"});
  CHECK(hub.requests().find("GET pytorch") == std::string::npos);
}

TEST_CASE("A folder as people save it reads like a clean one", "[hub]") {
  Copy copy("group");
  copy.edit("config.json", "{", "\xEF\xBB\xBF{\r\n \"adapter_attn_dim\": null,\r\n");
  // Older versions of safetensors did not align the data.
  std::string weights = read_file(copy.path("model.safetensors"));
  ++weights[0];
  copy.write("model.safetensors", weights.insert(9, " "));
  CHECK(is_the_stored_one(copy.path()));
  CHECK(is_the_stored_one(copy.path("model.safetensors")));

  copy.write("tokenizer_config.json", R"({"do_lower_case": true, "word_delimiter_token": "C"})");
  CHECK(StoredModel(copy.path()).description.vocabulary.listing() == "<s><unk>|ba ");
}

TEST_CASE("A faulty folder names the file and the cure", "[hub]") {
  const auto with = [](const char* file, const char* old, const char* replacement) {
    return Copy("group").edit(file, old, replacement).error();
  };
  CHECK(with("config.json", "wav2vec2", "whisper") == Mentions{"config.json", "whisper", "XLS-R"});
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
  CHECK(Copy("group").remove("vocab.json").error() == Mentions{"no vocab.json"});
  CHECK(error_of([] { StoredModel(stored_file("wav2vec2/layer:deu")); }) ==
        Mentions{"adapter.deu.safetensors"});

  const Copy copy("group");
  copy.write("tokenizer_config.json", R"({"pad_token": "<s>"})");
  CHECK(copy.error() == Mentions{"pad_token_id", "is 0", "<s>, is 1"});
  CHECK(StoredModel(copy.path(), {.new_vocabulary = true}).notes.at(0) ==
        Mentions{"drawn anew", "pad_token_id"});
  copy.write("tokenizer_config.json", R"({"tokenizer_class": "Wav2Vec2PhonemeCTCTokenizer"})");
  CHECK(copy.error() == Mentions{"phonemes", "--alphabet"});
  copy.write("model.safetensors", read_file(copy.path("model.safetensors")).substr(0, 9000));
  CHECK(copy.error() == Mentions{"model.safetensors", "cut short"});
}

TEST_CASE("wav2vec2-base-960h hears the same words in every wide-band format", "[pretrained]") {
  Arguments files;
  for (const auto& entry : std::filesystem::directory_iterator(shared("inputs/audio/same"))) {
    if (!entry.path().string().ends_with("_8000.wav")) files.push_back(entry.path());
  }
  const std::string model = "facebook/wav2vec2-base-960h";
  if (const Outcome fetched = run_asr({"info", model}); fetched.err.find("https://") != std::string::npos)
    skip(fetched.err);
  const Outcome outcome = run_asr(Arguments{"decode", "--model", model} + files);
  const std::vector<std::string> lines = split(outcome.out, '\n');
  INFO(outcome.err);
  REQUIRE(lines.size() == files.size());
  for (const std::string& line : lines) {
    // As transformers has them. The model hears "TWO" by a narrow margin, which these two codecs tip.
    const bool tipped = line == Mentions{"plain.opus"} || line == Mentions{"vorbis.ogg"};
    CHECK(line.substr(line.find('\t') + 1) == (tipped ? "ONE FIVE TO TO SEVEN" : "ONE FIVE TWO TO SEVEN"));
  }
}

}  // namespace asr::test
