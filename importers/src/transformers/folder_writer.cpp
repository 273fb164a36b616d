#include "transformers/folder_writer.h"

#include "asr/core/check.h"
#include "asr/core/output_file.h"
#include "asr/models/model.h"

namespace asr {

void FolderWriter::refuse(std::string_view reason) const {
  fail(ErrorKind::unsupported, "{}: transformers cannot load this model, because {}; keep it as an asr file",
       model_.file.path().string(), reason);
}

std::string FolderWriter::activation_name(kernels::Activation activation) const {
  using enum kernels::Activation;
  const std::map<kernels::Activation, std::string> names{
      {relu, "relu"}, {gelu, "gelu"}, {silu, "silu"}, {tanh, "tanh"}};
  if (!names.contains(activation)) refuse(other_layers);
  return names.at(activation);
}

void FolderWriter::write_json(std::string_view name, const Json& json) const {
  replace_file(folder_ / name, json.dump(2) + "\n");
}

Tensor FolderWriter::take(const std::string& ours, const Shape& shape) {
  Tensor tensor = model_.file.find(ours);
  if (!tensor.defined() || tensor.shape() != shape) refuse(other_layers);
  used_.insert(ours);
  return tensor;
}

void FolderWriter::add_reshaped(const std::string& ours, const std::string& theirs, const Shape& their_shape,
                                const Shape& our_shape) {
  tensors_.push_back({prefix_ + theirs, take(ours, our_shape).reshape(their_shape)});
}

void FolderWriter::add_transposed(const std::string& ours, const std::string& theirs,
                                  const Shape& their_shape, const Shape& our_shape, Index their_rows) {
  const Tensor copy = Tensor::empty(host_, their_shape);
  copy.copy_from(host_, take(ours, our_shape).reshape(their_shape));
  transpose_each(copy.data(), copy.elements(), copy.elements() / their_shape[0] / their_rows, their_rows);
  tensors_.push_back({prefix_ + theirs, copy});
}

void FolderWriter::add_sum(const std::string& ours, const std::string& first, const std::string& second,
                           const Shape& our_shape) {
  add_reshaped(ours, first, {our_shape.elements()}, our_shape);
  tensors_.push_back({prefix_ + second, Tensor::zeros(host_, {our_shape.elements()})});
}

// A checkpoint also holds the optimiser's moments, whose names have a slash.
void FolderWriter::write_weights() {
  for (const auto& [name, tensor] : model_.file.tensors()) {
    if (!used_.contains(name) && name.find('/') == std::string::npos &&
        !name.starts_with(Model::training_prefix))
      refuse(other_layers);
  }
  // transformers warns that a model needs training if a batch norm's unused counter is missing.
  constexpr std::string_view variance = "running_var";
  for (std::size_t i = 0, count = tensors_.size(); i < count; ++i) {
    const std::string name = tensors_[i].name;
    if (name.ends_with(variance))
      tensors_.push_back({name.substr(0, name.size() - variance.size()) + "num_batches_tracked",
                          Tensor::zeros(host_, Shape())});
  }
  write_tensor_file(host_, folder_ / "model.safetensors", {"pt", 1}, {}, tensors_);
}

FolderWriter::Json added_token(Index id, const std::string& text, bool is_special) {
  return {{"id", id},        {"content", text},     {"single_word", false}, {"lstrip", false},
          {"rstrip", false}, {"normalized", false}, {"special", is_special}};
}

}  // namespace asr
