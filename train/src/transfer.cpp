#include "transfer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "asr/core/check.h"

namespace asr {
namespace {

// The number at the start of `text`, which is left holding the rest; -1 if there is none.
Index take_number(std::string_view& text) {
  Index number = -1;
  text = {std::from_chars(text.begin(), text.end(), number).ptr, text.end()};
  return number;
}

// "layers", "layers.3", "layers.0-2" or "layers.3.bias".
bool selects(std::string_view pattern, std::string_view name) {
  const std::size_t stem = pattern.rfind('.') + 1;
  std::string_view range = pattern.substr(stem);
  const Index first = take_number(range);
  if (first < 0 || !range.starts_with('-'))
    return name.starts_with(pattern) && (name.size() == pattern.size() || name[pattern.size()] == '.');
  if (!name.starts_with(pattern.substr(0, stem))) return false;
  range.remove_prefix(1);
  name.remove_prefix(stem);
  const Index number = take_number(name);
  return number >= first && number <= take_number(range) && range.empty();
}

// "layers.3" of "layers.3.norm.scale", and "output" of "output.bias".
std::string_view layer_of(std::string_view name) {
  const std::size_t digit = name.find_first_of("0123456789");
  return name.substr(0, digit == std::string_view::npos ? name.rfind('.') : name.find('.', digit));
}

void require_layers(std::string_view option, std::span<const std::string> patterns, const Model& model) {
  std::vector<std::string_view> layers;
  for (const Parameter& parameter : model.parameters()) {
    if (layers.empty() || layers.back() != layer_of(parameter.name))
      layers.push_back(layer_of(parameter.name));
  }
  for (const std::string& pattern : patterns) {
    if (option == "--freeze" && pattern == no_layers) continue;
    require(std::ranges::any_of(model.parameters(),
                                [&](const Parameter& each) { return selects(pattern, each.name); }),
            "{} {}: the model has no such weights; its layers are {}", option, pattern,
            fmt::format("{}", fmt::join(layers, ", ")));
  }
}

class Heir {
 public:
  Heir(Context& ctx, const StoredModel& start, const TrainingConfig& config, const Vocabulary& vocabulary)
      : ctx_(ctx),
        start_(start),
        config_(config),
        class_rows_(shared_rows(start.description.vocabulary, vocabulary)) {}

  // `target` is a parameter, or a moment of one. False if the file lacks it.
  bool take(const Parameter& target) const {
    const std::string_view name = std::string_view(target.name).substr(target.name.find('/') + 1);
    if (name.starts_with(Model::training_prefix) || any_selects(config_.reset, name)) return true;
    const Tensor stored = start_.file.find(target.name);
    if (!stored.defined()) return false;
    std::vector<Index> extents(target.value.shape().begin(), target.value.shape().end());
    if (start_.description.architecture.head->has_row_per_class(name))
      extents[0] = start_.description.vocabulary.classes();
    require(stored.shape() == Shape(extents),
            "{}: tensor {} is {}, but this architecture needs {}; give its own, or add --reset {}",
            start_.file.path().string(), target.name, stored.shape(), Shape(extents), layer_of(name));
    if (!start_.description.architecture.head->has_row_per_class(name)) {
      target.value.copy_from(ctx_, stored);
      return true;
    }
    for (const auto& [from, to] : class_rows_)
      target.value.slice(to, to + 1).copy_from(ctx_, stored.slice(from, from + 1));
    return true;
  }

 private:
  Context& ctx_;
  const StoredModel& start_;
  const TrainingConfig& config_;
  std::vector<std::pair<Index, Index>> class_rows_;
};

}  // namespace

bool any_selects(std::span<const std::string> patterns, std::string_view name) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return selects(pattern, name); });
}

std::vector<std::pair<Index, Index>> shared_rows(const Vocabulary& known, const Vocabulary& wanted) {
  std::map<std::string, Index> known_rows;
  for (Index row = 0; row < known.blank(); ++row) known_rows.emplace(known.spellings()[row], row);
  for (Index row = 0; !known.is_of_bytes() && row < known.blank(); ++row) {
    for (const TextRules::Case other : {TextRules::Case::lower, TextRules::Case::upper})
      known_rows.emplace(TextRules().in_case(known.spellings()[row], other), row);
  }
  std::vector<std::pair<Index, Index>> rows{{known.blank(), wanted.blank()}};
  for (Index row = 0; row < wanted.blank(); ++row) {
    if (const auto found = known_rows.find(wanted.spellings()[row]); found != known_rows.end())
      rows.emplace_back(found->second, row);
  }
  return rows;
}

void inherit_weights(Context& ctx, const StoredModel& start, const TrainingConfig& config, Model& model) {
  require_layers("--freeze", config.freeze, model);
  require_layers("--reset", config.reset, model);
  const Heir heir(ctx, start, config, model.description().vocabulary);
  bool any_trains = false;
  for (const Parameter& parameter : model.parameters()) {
    require(heir.take(parameter), "{}: has no tensor {}; give its own architecture, or add --reset {}",
            start.file.path().string(), parameter.name, parameter.name);
    if (any_selects(config.freeze, parameter.name)) {
      model.parameters().freeze(parameter.name);
    } else {
      any_trains = true;
    }
  }
  require(any_trains, "--freeze leaves nothing to train; name fewer layers");
}

std::string inherit_moments(Context& ctx, const StoredModel& start, const TrainingConfig& config,
                            const Model& model, Optimizer& optimizer) {
  const Heir heir(ctx, start, config, model.description().vocabulary);
  const std::vector<Parameter> moments = optimizer.moments();
  std::vector<std::string_view> lacking;
  for (const Parameter& moment : moments) {
    if (!heir.take(moment)) lacking.push_back(moment.name);
  }
  const std::string file = start.file.path().string();
  if (lacking.size() == moments.size()) return file + ": has no state of this optimiser, which starts afresh";
  optimizer.set_steps(static_cast<Index>(start.number("optimizer_steps").value_or(0)));
  return lacking.empty()
             ? ""
             : fmt::format("{}: has no usable {}; these start at 0", file, fmt::join(lacking, ", "));
}

}  // namespace asr
