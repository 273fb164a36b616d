#include "lm/scorer_package.h"

#include <array>
#include <cmath>
#include <vector>

#include "asr/core/units.h"

namespace asr {
namespace {

// A state of OpenFst's ConstFst, as it is stored in the file.
struct FstState {
  float final_weight;  // The weight is infinite unless a word ends in this state.
  std::uint32_t first_arc;
  std::uint32_t arcs;
  std::array<std::uint32_t, 2> unused;
};

struct Arc {
  std::uint32_t symbol;  // The arc's symbol is the model's label plus one.
  std::array<std::uint32_t, 2> unused;
  std::uint32_t target;
};

std::string automaton_signature() {
  std::string bytes;
  append_bytes(bytes, std::uint32_t{2125659606});
  for (const std::string_view name : {"const", "standard"}) {
    append_bytes(bytes, static_cast<std::uint32_t>(name.size()));
    bytes += name;
  }
  // These are the FST's version, and its flag for aligned sections.
  append_bytes(bytes, std::array<std::uint32_t, 2>{1, 4});
  return bytes;
}

}  // namespace

ScorerPackage::ScorerPackage(MappedBytes file, std::uint64_t offset)
    : file_(std::move(file)),
      bytes_mode_(file_.read<std::uint8_t>(offset + 8) != 0),
      weight_(file_.read<double>(offset + 9)),
      word_bonus_(file_.read<double>(offset + 17)) {
  const auto version = file_.read<std::int32_t>(offset + 4);
  require(version == 6, ErrorKind::unsupported,
          "{}: is a scorer of version {}; give one of version 6, from DeepSpeech 0.7 or later", file_.name(),
          version);
  const std::string signature = automaton_signature();
  offset += 25;
  file_.require_intact(std::abs(weight_) < 1e3 && std::abs(word_bonus_) < 1e3, "weights");
  file_.require_intact(file_.view(offset, signature.size()) == signature, "vocabulary");
  offset += signature.size();

  // The four values are the FST's properties, start state, number of states and number of arcs.
  const auto sizes = file_.read<std::array<std::uint64_t, 4>>(offset);
  start_ = sizes[1];
  state_count_ = sizes[2];
  arc_count_ = sizes[3];
  file_.require_intact(start_ < state_count_ && std::max(state_count_, arc_count_) >> 32U == 0, "vocabulary");
  states_ = round_up<std::uint64_t>(offset + sizeof sizes, 16);
  arcs_ = round_up<std::uint64_t>(states_ + (state_count_ * sizeof(FstState)), 16);
  file_.view(arcs_, arc_count_ * sizeof(Arc));
}

void ScorerPackage::for_each_word(FunctionRef<bool(std::span<const std::uint32_t>)> visit) const {
  // The traversal is bounded, because a damaged FST can contain a cycle or any number of words.
  constexpr std::size_t longest_word = 4096;
  std::uint64_t steps_left = 64 * file_.size();
  std::vector<std::uint32_t> labels;
  // The depth-first stack of arcs to follow, each with its depth.
  std::vector<std::pair<Arc, std::size_t>> waiting{{{.target = static_cast<std::uint32_t>(start_)}, 0}};
  while (!waiting.empty()) {
    const auto [arc, depth] = waiting.back();
    waiting.pop_back();
    file_.require_intact(arc.target < state_count_ && depth < longest_word && --steps_left > 0, "vocabulary");
    labels.resize(depth);
    if (depth > 0) labels.back() = arc.symbol - 1;
    const auto state = file_.read<FstState>(states_ + (arc.target * sizeof(FstState)));
    if (std::isfinite(state.final_weight) && !visit(labels)) return;
    file_.require_intact(
        std::uint64_t{state.first_arc} + state.arcs <= arc_count_ && waiting.size() < 1U << 20U,
        "vocabulary");
    for (std::uint64_t each = 0; each < state.arcs; ++each)
      waiting.emplace_back(file_.read<Arc>(arcs_ + ((state.first_arc + each) * sizeof(Arc))), depth + 1);
  }
}

}  // namespace asr
