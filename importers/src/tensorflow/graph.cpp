// Reads the constants of a frozen TensorFlow graph. A GraphDef is a list of nodes, and a constant's value is
// an attribute of its node. A memory-mapped package (.pbmm) keeps each large constant in a region of its own,
// and ends with a directory of the regions.

#include <algorithm>

#include "asr/models/safetensors.h"
#include "tensorflow/tensor_set.h"

namespace asr::tensorflow {
namespace {

constexpr std::string_view graph_region = "memmapped_package://.";

bool is_package(std::string_view bytes) {
  constexpr std::size_t reach = 256;  // The graph is the directory's last entry, so it is near the end.
  return bytes.substr(bytes.size() - std::min(bytes.size(), reach)).find(graph_region) !=
         std::string_view::npos;
}

std::map<std::string_view, std::string_view> regions_of(std::string_view package) {
  std::string_view end = package.substr(package.size() - sizeof(std::uint64_t));
  std::string_view directory = package.substr(0, package.size() - end.size());
  const std::string_view body = take_bytes(directory, take_fixed<std::uint64_t>(end));
  const std::vector<std::string_view> entries = Message(directory).all(1);
  std::map<std::string_view, std::string_view> regions;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const Message entry(entries[i]);
    std::string_view rest = body;
    take_bytes(rest, entry.number(1));
    const std::uint64_t next = i + 1 < entries.size() ? Message(entries[i + 1]).number(1) : body.size();
    regions[entry.bytes(2)] =
        take_bytes(rest, entry.number(3) > 0 ? entry.number(3) : next - entry.number(1));
  }
  return regions;
}

Message attribute(const Message& node, std::string_view key) {
  for (const std::string_view bytes : node.all(5)) {
    if (const Message pair(bytes); pair.bytes(1) == key) return pair.message(2);
  }
  throw Malformed("a constant has no " + std::string(key));
}

// Trims a region to its tensor's size. A region with no stored length includes the padding that follows it.
std::string_view without_padding(std::string_view region, std::span<const Index> shape) {
  double bytes = sizeof(float);
  for (const Index extent : shape) bytes *= static_cast<double>(extent);
  return bytes >= 0 && bytes < static_cast<double>(region.size())
             ? region.substr(0, static_cast<std::size_t>(bytes))
             : region;
}

}  // namespace

bool TensorSet::is_graph(std::string_view bytes) {
  constexpr std::size_t reach = 4096;
  return is_package(bytes) ||
         (bytes.starts_with('\n') && bytes.substr(0, reach).find("\n\5dtype") != std::string_view::npos);
}

// The fields of a TensorProto are 1: dtype, 2: tensor_shape, 4: tensor_content, 5: float_val, 7: int_val and
// 8: string_val.
TensorSet::Entry TensorSet::constant_in(const Message& tensor) {
  Entry entry{tensor.number(1), shape_in(tensor.message(2)), tensor.bytes(4)};
  for (const std::string_view floats : tensor.all(5)) entry.listed += floats;
  for (std::string_view numbers : tensor.all(7)) {
    while (!numbers.empty()) {
      const auto number = static_cast<std::int32_t>(take_varint(numbers));
      entry.listed.append(reinterpret_cast<const char*>(&number), sizeof number);
    }
  }
  entry.listed += tensor.bytes(8);
  return entry;
}

// Field 1 of a GraphDef lists its nodes. The fields of a NodeDef are 1: name, 2: op and 5: attr.
void TensorSet::add_constants(std::string_view graph,
                              const std::map<std::string_view, std::string_view>& regions) {
  for (const std::string_view bytes : Message(graph).all(1)) {
    const Message node(bytes);
    const std::string name(node.bytes(1));
    if (node.bytes(2) == "Const") entries_[name] = constant_in(attribute(node, "value").message(8));
    if (node.bytes(2) != "ImmutableConst") continue;
    const auto region = regions.find(attribute(node, "memory_region_name").bytes(2));
    if (region == regions.end() || region->second.empty())
      throw Malformed("tensor " + name + " has no values");
    const std::vector<Index> shape = shape_in(attribute(node, "shape").message(7));
    entries_[name] = {attribute(node, "dtype").number(6), shape, without_padding(region->second, shape)};
  }
}

TensorSet TensorSet::read_graph(const std::filesystem::path& path, const MappedFile& contents) {
  TensorSet set;
  set.file_ = path.string();
  const std::string_view bytes = set.mappings_.emplace_back(contents).bytes();
  try {
    if (is_package(bytes)) {
      std::map<std::string_view, std::string_view> regions = regions_of(bytes);
      set.add_constants(regions[graph_region], regions);
    } else {
      set.add_constants(bytes, {});
    }
    if (set.entries_.empty()) throw Malformed("it has no tensors");
  } catch (const Malformed& error) {
    fail_damaged(set.file_, error.what());
  }
  return set;
}

}  // namespace asr::tensorflow
