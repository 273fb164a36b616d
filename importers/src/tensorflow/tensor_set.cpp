#include "tensorflow/tensor_set.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "asr/core/check.h"

namespace asr::tensorflow {

std::vector<Index> TensorSet::shape_in(const Message& shape) {
  std::vector<Index> extents;
  for (const std::string_view axis : shape.all(2))
    extents.push_back(static_cast<Index>(Message(axis).number(1)));
  return extents;
}

const TensorSet::Entry& TensorSet::find(const std::string& name) const {
  const auto found = entries_.find(name);
  require(found != entries_.end(), "{}: has no tensor {}; give a model of DeepSpeech 0.7 to 0.9", file_,
          name);
  return found->second;
}

const std::vector<Index>& TensorSet::shape(const std::string& name) const { return find(name).shape; }

std::string_view TensorSet::floats(const std::string& name, const Shape& shape) {
  require(
      std::ranges::equal(find(name).shape, shape),
      "{}: tensor {} has the shape [{}], but the other tensors imply {}; give a model of DeepSpeech's own "
      "network",
      file_, name, fmt::format("{}", fmt::join(find(name).shape, ", ")), shape);
  Entry& entry = entries_.at(name);
  const std::size_t bytes = shape.elements() * sizeof(float);
  // TensorFlow shortens a constant that ends in equal values. Only a bias can be like that, so it is small.
  constexpr std::size_t most_repeated = 1U << 22U;
  if (entry.raw.empty() && bytes <= most_repeated && entry.listed.size() % sizeof(float) == 0) {
    if (entry.listed.empty()) entry.listed.assign(sizeof(float), '\0');
    while (entry.listed.size() < bytes)
      entry.listed += entry.listed.substr(entry.listed.size() - sizeof(float));
  }
  const std::string_view values = entry.raw.empty() ? entry.listed : entry.raw;
  require(entry.type == float32 && values.size() == bytes, ErrorKind::unsupported,
          "{}: tensor {} does not hold {} 32-bit floats; give a model that is not quantised", file_, name,
          shape.elements());
  return values;
}

std::string_view TensorSet::text(const std::string& name) const {
  require(find(name).type == string, "{}: tensor {} is not text; export the model again", file_, name);
  return find(name).listed;
}

std::optional<double> TensorSet::number(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  const Entry& entry = find(name);
  std::string_view bytes = entry.raw.empty() ? entry.listed : entry.raw;
  if (bytes.empty()) return 0;
  if (entry.type == float32 && bytes.size() == sizeof(float)) return take_fixed<float>(bytes);
  if (entry.type == int32 && bytes.size() == sizeof(std::int32_t)) return take_fixed<std::int32_t>(bytes);
  require(entry.type == int64 && bytes.size() == sizeof(std::int64_t),
          "{}: tensor {} is not one number; give a model of DeepSpeech 0.7 to 0.9", file_, name);
  return static_cast<double>(take_fixed<std::int64_t>(bytes));
}

}  // namespace asr::tensorflow
