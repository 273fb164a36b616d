// Tests the importer of .nemo files, on the models that fixtures/make_nemo.py saves in both formats.

#include "asr/core/file.h"
#include "asr/importers/load_model.h"
#include "support/catch.h"
#include "support/hub.h"
#include "support/same_model.h"
#include "support/tar.h"

namespace asr::test {
namespace {

std::string nemo_fixture(const std::string& name) { return stored_file("nemo/" + name + ".nemo"); }

StoredModel load_repacked(const TarFiles& files) {
  const Scratch folder;
  return load_model(folder.write("edited.nemo", tar_bytes(files)));
}

TarFiles with_setting(const std::string& name, const std::string& old, const std::string& replacement) {
  TarFiles files = read_tar(nemo_fixture(name));
  std::string& config = files.at("model_config.yaml");
  config.replace(config.find(old), old.size(), replacement);
  return files;
}

std::string nemo_error(const std::string& old, const std::string& replacement) {
  return error_of([&] { load_repacked(with_setting("tdt", old, replacement)); });
}

}  // namespace

TEST_CASE("CTC, TDT and hybrid .nemo files give the same models as their safetensors", "[import]") {
  for (const auto& [ours, theirs] : {std::pair{"ctc", "ctc"}, {"tdt", "tdt"}, {"hybrid", "rnnt"}}) {
    INFO(ours);
    const StoredModel model = load_model(nemo_fixture(ours));
    const StoredModel expected = load_model(stored_file(std::string("nemo/") + theirs));
    check_same_model(model, expected);
    CHECK(model.description.vocabulary.encode("Bad cab, a bee.") ==
          expected.description.vocabulary.encode("Bad cab, a bee."));
  }
}

TEST_CASE("The suffix :ctc selects the CTC head of a hybrid .nemo file", "[import]") {
  const StoredModel model = load_model(nemo_fixture("hybrid") + ":ctc");
  CHECK(model.description.architecture.head->family() == "ctc");
  const Tensor ours = model.file.find("output.weight");
  const Tensor theirs = load_model(stored_file("nemo/ctc")).file.tensor("output.weight", ours.shape());
  CHECK(std::equal(ours.data(), ours.data() + ours.elements(), theirs.data()));

  CHECK(error_of([] { load_model(nemo_fixture("tdt") + ":ctc"); }) == Mentions{"no CTC head", "remove :ctc"});
  CHECK(error_of([] { load_model(nemo_fixture("hybrid") + ":fra"); }) == Mentions{"no head named fra"});
}

TEST_CASE("A folder or hub model that has only a .nemo file is loaded, and downloaded once", "[hub]") {
  const Scratch folder;
  const StoredModel expected = load_model(nemo_fixture("tdt"));
  folder.write("model/README.md", "");
  folder.write("model/first.nemo", read_file(nemo_fixture("tdt")));
  check_same_model(load_model(folder / "model"), expected);
  {
    Hub hub(folder / "model");
    check_same_model(load_model("owner/tiny"), expected);
    CHECK(hub.requests() == Mentions{"GET first.nemo"});
    check_same_model(load_model("owner/tiny"), expected);
    CHECK(hub.requests().empty());
  }
  folder.write("model/second.nemo", "");
  CHECK(error_of([&] { load_model(folder / "model"); }) ==
        Mentions{"first.nemo, second.nemo", "one of them"});

  // Of several files on the hub, the one that is named after the model is taken.
  folder.write("model/tiny.nemo", read_file(nemo_fixture("hybrid")));
  const Hub hub(folder / "model");
  CHECK(load_model("owner/tiny:ctc").description.architecture.head->family() == "ctc");
}

TEST_CASE("A NeMo setting that is not implemented is refused by name", "[import]") {
  struct Edit {
    std::string section, key, old, replacement;
  };
  for (const Edit& edit :
       std::vector<Edit>{{"preprocessor", "normalize", "per_feature", "NA"},
                         {"preprocessor", "window", "hann", "hamming"},
                         {"preprocessor", "n_fft", "512", "1024"},
                         {"preprocessor", "frame_splicing", "1", "3"},
                         {"preprocessor", "log", "true", "false"},
                         {"encoder", "subsampling", "dw_striding", "striding"},
                         {"encoder", "causal_downsampling", "false", "true"},
                         {"encoder", "self_attention_model", "rel_pos", "rel_pos_local_attn"},
                         {"encoder", "att_context_size", "\n  - -1\n  - -1", "[70, 13]"},
                         {"encoder", "att_context_style", "regular", "chunked_limited"},
                         {"encoder", "conv_norm_type", "batch_norm", "layer_norm"},
                         {"encoder", "conv_context_size", "null", "causal"},
                         {"encoder", "feat_out", "-1", "5"},
                         {"decoder", "normalization_mode", "null", "layer"},
                         {"decoder", "blank_as_pad", "true", "false"},
                         {"joint", "num_extra_outputs", "5", "3"},
                         {"joint.jointnet", "activation", "relu", "sigmoid"},
                         {"tokenizer", "type", "bpe", "agg"}}) {
    const std::string key = " " + edit.key + ":";
    CHECK(
        nemo_error(key + (edit.old.starts_with('\n') ? "" : " ") + edit.old, key + " " + edit.replacement) ==
        Mentions{"edited.nemo/model_config.yaml:",
                 edit.section + "." + edit.key + " is " + edit.replacement});
  }
  CHECK(nemo_error("EncDecRNNTBPEModel", "EncDecMultiTaskModel") ==
        Mentions{"target is EncDecMultiTaskModel"});
  CHECK(nemo_error("RNNTJoint", "HATJoint") == Mentions{"joint._target_ is HATJoint"});
  CHECK(nemo_error("  subsampling: dw_striding\n", "") == Mentions{"encoder.subsampling is striding"});
  CHECK(nemo_error("  xscaling:", "  rotary: true\n  xscaling:") == Mentions{"encoder.rotary is not a supp"});
  CHECK(nemo_error("decoding:\n", "decoding:\n  big_blank_durations: [2]\n") == Mentions{"multi-blank"});
}

TEST_CASE("Other spellings of a NeMo model's settings give the same model", "[import]") {
  const StoredModel expected = load_model(nemo_fixture("tdt"));
  for (const auto& [old, replacement] : std::vector<std::pair<std::string, std::string>>{
           {"window_size: 0.025", "window_size: null\n  n_window_size: 400"},
           {"log: true", "log: True\n  mag_power: 2.0\n  log_zero_guard_value: 5.960464477539063e-08"},
           {"n_fft: 512", "n_fft: &unset ~\n  highfreq: *unset"},
           {"conv_context_size: null", "conv_context_size: [2, 2]"},
           {"model_path: nemo:", "model_path: /data/tokenizers/"}})
    check_same_model(load_repacked(with_setting("tdt", old, replacement)), expected);
}

TEST_CASE("The error for a faulty .nemo file names the part that is wrong", "[import]") {
  CHECK(nemo_error("n_layers: 1", "n_layers: 2") == Mentions{"no encoder.layers.1", "model_config.yaml"});
  CHECK(nemo_error("n_layers: 1", "n_layers: 0") == Mentions{"encoder.layers.0", "model_config.yaml"});
  CHECK(nemo_error("n_layers: 1", "n_layers: ${layers}") == Mentions{"encoder.n_layers must be a number"});
  CHECK(nemo_error("sample_rate", "a: b: c\nsample_rate") == Mentions{"model_config.yaml:1", "not YAML"});
  CHECK(nemo_error("sample_rate", std::string(100'000, '[')) == Mentions{"nested too deeply"});
  CHECK(nemo_error("sample_rate", "%TAG !a! b\n---\nsample_rate") == Mentions{"model_config.yaml", "%TAG"});
  for (const auto& member : read_tar(nemo_fixture("tdt"))) {
    TarFiles files = read_tar(nemo_fixture("tdt"));
    files[member.first] = "?";
    CHECK(error_of([&] { load_repacked(files); }) == Mentions{"edited.nemo/" + member.first});
    files.erase(member.first);
    CHECK(error_of([&] { load_repacked(files); }) == Mentions{"holds no " + member.first});
  }
  const Scratch folder;
  for (const char* name : {"tdt", "ctc"}) {
    const std::string path = folder.write("cut.nemo", read_file(nemo_fixture(name)).substr(0, 8000));
    CHECK(error_of([&] { load_model(path); }) == Mentions{"cut.nemo", "cut short", "copy it again"});
  }
  CHECK(error_of([&] { load_model(folder.write("empty.nemo", "")); }) ==
        Mentions{"empty.nemo", "copy it again"});

  // A header that promises a file of 8 GB.
  std::string bomb = tar_bytes({{"big", ""}}).replace(124, 11, "77777777777").replace(148, 8, 8, ' ');
  bomb.replace(148, 6, fmt::format("{:06o}", std::accumulate(bomb.begin(), bomb.end(), 0)));
  CHECK(error_of([&] { load_model(folder.write("big.nemo", bomb)); }) ==
        Mentions{"big.nemo", "copy it again"});
}

}  // namespace asr::test
