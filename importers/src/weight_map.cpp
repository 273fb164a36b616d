#include "weight_map.h"

#include <algorithm>

#include "asr/core/check.h"
#include "asr/core/cores.h"
#include "asr/kernels/parallel.h"

namespace asr {

WeightMap::WeightMap(std::string model_name, StoredTensors source, std::string optional_prefix,
                     std::string config_file)
    : model_name_(std::move(model_name)),
      source_(std::move(source)),
      optional_prefix_(std::move(optional_prefix)),
      config_file_(std::move(config_file)) {}

const StoredTensor* WeightMap::find(const std::string& theirs) const {
  auto found = source_.find(optional_prefix_ + theirs);
  if (found == source_.end()) found = source_.find(theirs);
  return found == source_.end() ? nullptr : &found->second;
}

void WeightMap::add_reshaped(const std::string& ours, const std::string& theirs, const Shape& their_shape,
                             const Shape& our_shape) {
  const StoredTensor& from = take_source(theirs, their_shape);
  const Tensor in_place = from.view();
  tensors_[ours] = (in_place.defined() ? in_place : copy_later(from, 1)).reshape(our_shape);
}

void WeightMap::add_transposed(const std::string& ours, const std::string& theirs, const Shape& their_shape,
                               const Shape& our_shape, Index their_rows) {
  tensors_[ours] = copy_later(take_source(theirs, their_shape), their_rows).reshape(our_shape);
}

void WeightMap::add_sum(const std::string& ours, const std::string& first, const std::string& second,
                        const Shape& our_shape) {
  const Index width = our_shape.elements();
  const Tensor sum = read_copy(first, {width});
  std::transform(sum.data(), sum.data() + width, read_copy(second, {width}).data(), sum.data(), std::plus());
  tensors_[ours] = sum.reshape(our_shape);
}

void WeightMap::add_zeros(const std::string& ours, const Shape& shape) {
  tensors_[ours] = Tensor::zeros(host_, shape);
}

Tensor WeightMap::add_copy(const std::string& ours, const std::string& theirs, const Shape& shape) {
  return tensors_[ours] = read_copy(theirs, shape);
}

Tensor WeightMap::read_copy(const std::string& theirs, const Shape& shape) {
  const StoredTensor& from = take_source(theirs, shape);
  Tensor copy = Tensor::empty(host_, shape);
  from.read(0, shape.elements(), copy.data());
  return copy;
}

void WeightMap::require_all_used(std::initializer_list<std::string_view> prefixes) const {
  for (const auto& [name, tensor] : source_) {
    const std::string_view bare =
        std::string_view(name).substr(name.starts_with(optional_prefix_) ? optional_prefix_.size() : 0);
    const bool is_needed =
        std::ranges::any_of(prefixes, [&](std::string_view prefix) { return bare.starts_with(prefix); });
    require(
        !is_needed || used_.contains(&tensor),
        "{}: has the tensor {}, but {} describes no layer for it; give the {} that belongs to these weights",
        tensor.file_name, name, config_file_, config_file_);
  }
}

std::map<std::string, Tensor> WeightMap::finish() && {
  kernels::parallel_for(usable_cores(), std::ssize(copies_), [&](Index i) { copies_[i].run(); });
  return std::move(tensors_);
}

const StoredTensor& WeightMap::take_source(const std::string& theirs, const Shape& shape) {
  const StoredTensor* found = find(theirs);
  if (found == nullptr)
    fail("{}: its weights have no {}; give the {} that belongs to them", model_name_, theirs, config_file_);
  require(found->shape == shape,
          "{}: tensor {} has the shape {}, but {} implies {}; give the {} that belongs to these weights",
          found->file_name, theirs, found->shape, config_file_, shape, config_file_);
  found->require_floats(theirs);
  used_.insert(found);
  return *found;
}

Tensor WeightMap::copy_later(const StoredTensor& from, Index rows) {
  Tensor copy = Tensor::empty(host_, from.shape);
  copies_.push_back({&from, copy, rows});
  return copy;
}

void WeightMap::PendingCopy::run() const {
  const Index count = from->shape.elements();
  from->read(0, count, to.data());
  if (rows > 1) transpose_each(to.data(), count, rows, count / from->shape[0] / rows);
}

void transpose_each(float* values, Index count, Index rows, Index columns) {
  std::vector<float> matrix(rows * columns);
  for (Index first = 0; first < count; first += rows * columns) {
    std::copy_n(values + first, matrix.size(), matrix.data());
    for (Index column = 0; column < columns; ++column) {
      for (Index row = 0; row < rows; ++row)
        values[first + (column * rows) + row] = matrix[(row * columns) + column];
    }
  }
}

}  // namespace asr
