#include "asr/core/units.h"
#include "lm/kenlm.h"

namespace asr::kenlm {
namespace {

// Returns the expected start of a KenLM binary: the version, and test values that reveal the writer's byte
// order and type sizes.
std::string signature() {
  std::string bytes = std::string(magic) + " format version 5\n";
  bytes.resize(56);
  for (const float value : {0.0F, 1.0F, -0.5F}) append_bytes(bytes, value);
  for (const std::uint32_t value : {1U, ~0U, 0U, 1U, 0U}) append_bytes(bytes, value);
  return bytes;
}

std::uint32_t layout_version(Type type) { return type >= Type::trie ? 1 : 0; }

}  // namespace

Header Header::read(const MappedBytes& file) {
  const std::string expected = signature();
  require(file.view(0, expected.size()) == expected, ErrorKind::unsupported,
          "{}: this KenLM binary is unfinished, or of another version or kind of machine; give its ARPA file",
          file.name());
  const auto order = file.read<std::uint8_t>(88);
  const auto type = file.read<std::uint32_t>(96);
  Header header{static_cast<Type>(type), file.read<std::uint8_t>(100) != 0, file.read<float>(92)};
  file.require_intact(order >= 2 && type <= static_cast<std::uint32_t>(Type::quantized_array_trie) &&
                          file.read<std::uint32_t>(104) == layout_version(header.type),
                      "header");
  require(order <= highest_order, ErrorKind::unsupported,
          "{}: has {}-grams; build a model of order {} or lower", file.name(), order, highest_order);
  require(header.type != Type::rest_probing, ErrorKind::unsupported,
          "{}: has rest costs; run KenLM's build_binary without -r, or give its ARPA file", file.name());
  for (std::uint64_t i = 0; i < order; ++i) {
    header.counts.push_back(file.read<std::uint64_t>(108 + (8 * i)));
    // The n-gram counts are bounded, so that no size computed from them can overflow.
    file.require_intact(header.counts[i] < std::uint64_t{1} << (i == 0 ? 32U : 48U) && header.counts[0] > 0,
                        "counts");
  }
  return header;
}

std::string Header::bytes() const {
  std::string bytes = signature();
  append_bytes(bytes, static_cast<std::uint32_t>(counts.size()));
  append_bytes(bytes, buckets_per_entry);
  for (const std::uint32_t value :
       {static_cast<std::uint32_t>(type), has_words ? 1U : 0U, layout_version(type)})
    append_bytes(bytes, value);
  for (const std::uint64_t count : counts) append_bytes(bytes, count);
  bytes.resize(round_up<std::size_t>(bytes.size(), 8));
  return bytes;
}

}  // namespace asr::kenlm
