// Exports the tiny models, and compares the folders with those that transformers itself saved.

#include "support/edited_model.h"
#include "support/process.h"
#include "support/project.h"

namespace asr::test::exporting {
namespace {

std::map<std::string, std::vector<float>> tensors_in(const std::string& folder) {
  const std::string path = folder + "/model.safetensors";
  std::map<std::string, std::vector<float>> all;
  for (const SafetensorsFile file(path, map_model_file(path)); const auto& [name, tensor] : file.tensors()) {
    std::vector<float>& values = all[name];
    if (name.ends_with("num_batches_tracked")) continue;
    values.resize(tensor.shape.elements());
    tensor.read(0, std::ssize(values), values.data());
  }
  return all;
}

// The importer adds pairs of biases, and moves wav2vec2's blank to the end.
bool is_rearranged(const std::string& name) {
  return name.find("lstm.bias") != std::string::npos || name.ends_with("_projector.bias") ||
         name.starts_with("lm_head");
}

}  // namespace

TEST_CASE("An exported model has transformers' own tensors and tokens", "[import]") {
  for (const char* name : {"parakeet/ctc", "parakeet/rnnt", "parakeet/tdt", "whisper", "wav2vec2/group",
                           "wav2vec2/hubert-base"}) {
    CAPTURE(name);
    const Scratch folder;
    REQUIRE(run_asr({"convert", stored_file(name), "--out", folder / "own.safetensors"}).status == 0);
    const Outcome outcome =
        run_asr({"convert", folder / "own.safetensors", "--to", "transformers", "--out", folder / "out"});
    CAPTURE(outcome.err);
    REQUIRE(outcome.status == 0);
    const auto ours = tensors_in(folder / "out");
    for (const auto& [key, values] : tensors_in(stored_file(name))) {
      CAPTURE(key);
      if (key.find("parametrizations") != std::string::npos)
        continue;  // It is written as weight_g or weight_v.
      REQUIRE(ours.contains(key));
      if (!is_rearranged(key)) CHECK(ours.at(key) == values);
    }
    const StoredModel before = load_model(stored_file(name));
    const StoredModel after = load_model(folder / "out");
    for (const auto& [key, tensor] : before.file.tensors())
      CHECK(std::ranges::equal(std::span(tensor.data(), tensor.elements()),
                               std::span(after.file.find(key).data(), tensor.elements())));
    const std::string text = before.description.text_rules.normalize("a cab");
    CHECK(after.description.vocabulary.encode(text) == before.description.vocabulary.encode(text));
  }
}

TEST_CASE("An export replaces nothing, and leaves nothing behind when it is refused", "[import]") {
  const Scratch folder;
  folder.write("out/notes.txt", "mine");
  const Arguments convert{"convert", "--to", "transformers", "--out"};
  CHECK(run_asr(convert + Arguments{folder / "out", stored_file("whisper")}).err ==
        Mentions{"not an empty folder"});
  CHECK(run_asr(convert + Arguments{folder / "new", stored_file("model-v1.safetensors")}).err ==
        Mentions{"transformers cannot load", "Parakeet, Whisper or wav2vec2"});
  CHECK(std::distance(std::filesystem::recursive_directory_iterator(folder / ""), {}) == 2);
}

}  // namespace asr::test::exporting
