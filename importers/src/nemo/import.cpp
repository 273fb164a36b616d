#include "nemo/import.h"

#include "asr/core/file.h"
#include "asr/core/limits.h"
#include "pytorch/state_dict.h"
#include "unpack.h"

namespace asr::nemo {
namespace {

// A local path, split as FILE.nemo[:HEAD].
struct LocalName {
  explicit LocalName(const std::string& path) : file(path) {
    constexpr std::string_view mark = ".nemo:";
    const std::size_t at = path.rfind(mark);
    if (at == std::string::npos || path_exists(path)) return;
    file = path.substr(0, at + mark.size() - 1);
    head = path.substr(at + mark.size());
  }

  std::filesystem::path file;
  std::string head;
};

parakeet::TensorNames tensor_names(const StoredTensors& tensors, bool is_hybrid) {
  // The joint network is a Sequential, which has a dropout module only if the rate is not zero.
  const bool has_dropout = tensors.contains("joint.joint_net.2.weight");
  return {.subsampling = "encoder.pre_encode.conv",
          .subsampling_output = "encoder.pre_encode.out",
          .query = "self_attn.linear_q",
          .key = "self_attn.linear_k",
          .value = "self_attn.linear_v",
          .attention_output = "self_attn.linear_out",
          .position = "self_attn.linear_pos",
          .content_bias = "self_attn.pos_bias_u",
          .position_bias = "self_attn.pos_bias_v",
          .batch_norm = "conv.batch_norm",
          .ctc_output = is_hybrid ? "ctc_decoder.decoder_layers.0" : "decoder.decoder_layers.0",
          .embedding = "decoder.prediction.embed",
          .lstm = "decoder.prediction.dec_rnn.lstm",
          .joint_encoder = "joint.enc",
          .joint_predictor = "joint.pred",
          .joint_output = has_dropout ? "joint.joint_net.2" : "joint.joint_net.1"};
}

StoredModel import_file(const std::filesystem::path& path, const std::string& head) {
  const std::string name = path.string();
  require(head.empty() || head == "ctc",
          "{}: has no head named {}; add :ctc for a hybrid model's CTC head, or nothing for its transducer",
          name, head);
  const ArchiveFiles files = unpack_tar(name, map_model_file(path));
  const auto member = [&](const std::string& file) -> const MappedFile& {
    const auto found = files.find(file);
    require(found != files.end(), "{}: holds no {}; copy it again, or save it again with NeMo's save_to",
            name, ascii_excerpt(file));
    return found->second;
  };
  const auto origin = [&](const std::string& file) {
    return fmt::format("{}/{}", name, ascii_excerpt(file));
  };

  const std::string config_file = "model_config.yaml";
  const YamlValue config = YamlValue::parse(member(config_file).bytes(), origin(config_file));
  const parakeet::Settings settings =
      read_settings(config, head.empty() ? HeadChoice::primary : HeadChoice::ctc);

  const std::string pieces_file = tokenizer_file(config);
  const std::string_view pieces = member(pieces_file).bytes();
  require(pieces.size() <= limits::small_file_bytes, "{}: is over the limit of {} MiB; copy the model again",
          origin(pieces_file), limits::small_file_bytes / limits::mib);

  const std::string weights_file = "model_weights.ckpt";
  StoredTensors tensors = pytorch::read_state_dict(origin(weights_file), member(weights_file));
  const parakeet::TensorNames names = tensor_names(tensors, static_cast<bool>(config["joint"]));
  return parakeet::assemble({.name = name,
                             .path = path,
                             .format = "FastConformer, from NeMo",
                             .settings = settings,
                             .vocabulary = WordPieces(std::string(pieces), origin(pieces_file)),
                             .tensors = std::move(tensors),
                             .names = names,
                             .config_file = config_file});
}

}  // namespace

bool is_model(Source& source) {
  hub::Repository* repository = source.repository();
  return repository != nullptr ? !repository->nemo_file().empty()
                               : LocalName(source.path()).file.extension() == ".nemo";
}

StoredModel import_model(Source& source, const ImportOptions& /*options*/) {
  hub::Repository* repository = source.repository();
  if (repository == nullptr) {
    const LocalName name(source.path());
    return import_file(name.file, name.head);
  }
  const std::string& file = repository->nemo_file();
  const std::optional<std::filesystem::path> path =
      repository->is_on_hub() ? repository->find(file) : repository->folder() / file;
  if (!path) fail(ErrorKind::not_found, "{}: has no {}; check HF_ENDPOINT", repository->name(), file);
  StoredModel model = import_file(*path, repository->language());
  model.notes = repository->notes();
  return model;
}

}  // namespace asr::nemo
