#include "plan/transfer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "asr/core/check.h"
#include "asr/core/utf8.h"
#include "asr/kernels/widen.h"
#include "asr/models/lora.h"

namespace asr {
namespace {

// Removes the number at the start of `text` and returns it, or returns -1 if there is none.
Index take_number(std::string_view& text) {
  Index number = -1;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), number).ptr - text.data());
  return number;
}

// A pattern is a prefix of a parameter name, such as "layers", "layers.3" or "layers.3.bias", or a range of
// layers, such as "layers.0-2".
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

// Returns a parameter's layer: "layers.3" for "layers.3.norm.scale", and "output" for "output.bias".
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
    if (option == "freeze" && pattern == no_layers) continue;
    require(std::ranges::any_of(model.parameters(),
                                [&](const Parameter& each) { return selects(pattern, each.name); }),
            for_setting(option), "cannot {} {}: the model has no such weights; its layers are {}", option,
            pattern, fmt::format("{}", fmt::join(layers, ", ")));
  }
}

class WeightLoader {
 public:
  WeightLoader(Context& ctx, const StoredModel& initial, const TrainingOptions& options,
               const Vocabulary& vocabulary)
      : ctx_(ctx),
        initial_(initial),
        options_(options),
        class_rows_(shared_rows(initial.description.vocabulary, vocabulary)),
        classes_(vocabulary.classes()) {}

  // Fills `target`, a parameter or an optimiser moment. Returns false if the initial model's file lacks it.
  bool load(const Parameter& target) const {
    const std::string_view name = std::string_view(target.name).substr(target.name.find('/') + 1);
    if (name.starts_with(Model::training_prefix) || any_selects(options_.reset, name)) return true;
    const Tensor stored = initial_.file.find(target.name);
    if (!stored.defined()) return false;
    std::vector<Index> extents(target.value.shape().begin(), target.value.shape().end());
    const Index stored_classes = initial_.description.vocabulary.classes();
    if (initial_.description.architecture.head->has_row_per_class(name))
      extents[0] += stored_classes - classes_;
    require(
        stored.shape() == Shape(extents), for_setting("reset"),
        "{}: tensor {} is {}, but this architecture needs {}; use the model's own architecture, or reset {}",
        initial_.file.path().string(), target.name, stored.shape(), Shape(extents), layer_of(name));
    if (!initial_.description.architecture.head->has_row_per_class(name)) {
      target.value.copy_from(ctx_, stored);
      return true;
    }
    for (const auto& [from, to] : class_rows_)
      target.value.slice(to, to + 1).copy_from(ctx_, stored.slice(from, from + 1));
    // Rows after the classes, such as a TDT's durations, do not depend on the vocabulary.
    if (extents[0] > stored_classes)
      target.value.slice(classes_, target.value.dim(0))
          .copy_from(ctx_, stored.slice(stored_classes, extents[0]));
    return true;
  }

 private:
  Context& ctx_;
  const StoredModel& initial_;
  const TrainingOptions& options_;
  std::vector<std::pair<Index, Index>> class_rows_;
  Index classes_;
};

bool is_kept_block_matrix(const StoredModel& initial, const TrainingOptions& options, const std::string& name,
                          const Shape& shape) {
  const auto stored = initial.file.tensors().find(name);
  return shape.rank() == 2 && name.ends_with(".weight") && stored != initial.file.tensors().end() &&
         stored->second.shape() == shape && is_in_block(initial.description.architecture, name) &&
         !any_selects(options.reset, name);
}

}  // namespace

bool any_selects(std::span<const std::string> patterns, std::string_view name) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return selects(pattern, name); });
}

std::vector<std::pair<Index, Index>> shared_rows(const Vocabulary& known, const Vocabulary& wanted) {
  std::map<std::string, Index> known_rows;
  for (Index row = 0; row < known.blank(); ++row) known_rows.emplace(known.spellings()[row], row);
  for (Index row = 0; !known.spells_any_text() && row < known.blank(); ++row) {
    for (const TextRules::Case other : {TextRules::Case::lower, TextRules::Case::upper})
      known_rows.emplace(TextRules().in_case(known.spellings()[row], other), row);
  }
  std::vector<std::pair<Index, Index>> rows{{known.blank(), wanted.blank()}};
  for (Index row = 0; row < wanted.blank(); ++row) {
    // Control tags all have an empty spelling, so a unit that has not moved keeps its own row.
    if (row < known.blank() && known.spellings()[row] == wanted.spellings()[row]) {
      rows.emplace_back(row, row);
    } else if (const auto found = known_rows.find(wanted.spellings()[row]); found != known_rows.end()) {
      rows.emplace_back(found->second, row);
    }
  }
  return rows;
}

void load_initial_weights(Context& ctx, const StoredModel& initial, const TrainingOptions& options,
                          Model& model) {
  require_layers("freeze", options.freeze, model);
  require_layers("reset", options.reset, model);
  const WeightLoader loader(ctx, initial, options, model.description().vocabulary);
  bool any_trains = false;
  for (const Parameter& parameter : model.parameters()) {
    require(loader.load(parameter), for_setting("reset"),
            "{}: has no tensor {}; use the model's own architecture, or reset {}",
            initial.file.path().string(), parameter.name, parameter.name);
    if (any_selects(options.freeze, parameter.name)) {
      model.parameters().freeze(parameter.name);
    } else if (!model.parameters().is_frozen(parameter.name)) {
      any_trains = true;
    }
  }
  require(any_trains, for_setting("freeze"),
          "every layer is frozen, so there is nothing to train; freeze fewer layers");
}

Metadata describe_lora_base(const StoredModel& initial, const TrainingOptions& options) {
  require(!initial.file.has_metadata("format") || initial.file.metadata("format") != lora_format.name,
          for_setting("init"),
          "{}: holds the adapters of an unfinished run; finish that, or first merge them with asr convert",
          initial.file.path().string());
  // In the hub's cache, a .nemo file is a link to a name that no longer says what it is.
  const std::filesystem::path path = std::filesystem::absolute(initial.file.path());
  const bool is_nemo = path.extension() == ".nemo";
  const std::filesystem::path base = is_nemo
                                         ? std::filesystem::canonical(path.parent_path()) / path.filename()
                                         : std::filesystem::canonical(path);
  const std::size_t colon = options.init.rfind(':');
  const bool has_suffix = colon != std::string::npos && !std::filesystem::exists(options.init) &&
                          (is_nemo || std::filesystem::is_directory(path));
  return {{lora_keys::base_path, as_utf8(base.string())},
          {lora_keys::base_suffix, has_suffix ? options.init.substr(colon) : ""},
          {lora_keys::base_checksum, checksum_of_blocks(initial)},
          {lora_keys::scale, fmt::format("{}", options.lora_scale.value_or(1))}};
}

Parameters::Source block_matrices_of(const StoredModel& initial, const TrainingOptions& options) {
  // It holds references, so that the model does not keep the whole file mapped.
  return [&](const std::string& name, const Shape& shape) {
    if (name.starts_with(Model::training_prefix) || !is_kept_block_matrix(initial, options, name, shape))
      return Tensor();
    const Tensor& stored = initial.file.as_stored(name, shape);
    return stored.dtype() == DType::int8 ? kernels::widened(stored) : stored;
  };
}

void load_lora_base(Context& ctx, const StoredModel& initial, const TrainingOptions& options, Model& model) {
  require_layers("freeze", options.freeze, model);
  require_layers("reset", options.reset, model);
  const Vocabulary& vocabulary = model.description().vocabulary;
  const bool has_same_classes = vocabulary.spellings() == initial.description.vocabulary.spellings();
  const WeightLoader loader(ctx, initial, options, vocabulary);
  Parameters& parameters = model.parameters();
  const std::vector<std::string> linear = WeightAccess::linear_weights(parameters);
  Index adapters = 0;
  // The loop adds parameters, so it goes by index.
  for (Index i = 0, count = parameters.end() - parameters.begin(); i < count; ++i) {
    const Parameter& parameter = parameters.begin()[i];
    const std::string& name = parameter.name;
    const bool is_stored = is_kept_block_matrix(initial, options, name, parameter.value.shape());
    require(is_stored || loader.load(parameter), for_setting("reset"),
            "{}: has no tensor {}; use the model's own architecture, or reset {}",
            initial.file.path().string(), name, name);
    const bool is_new = any_selects(options.reset, name) ||
                        (!has_same_classes && model.architecture().head->has_row_per_class(name));
    const bool may_train = !any_selects(options.freeze, name);
    if (!is_new) model.leave_to_base(name);
    if (is_stored && std::ranges::count(linear, name) > 0) {
      WeightAccess::freeze_read_only(parameters, name);
      if (may_train) WeightAccess::add_adapter(parameters, name, options.lora.value_or(0));
      adapters += may_train ? 1 : 0;
    } else if (!is_new || !may_train) {
      parameters.freeze(name);
    }
  }
  require(adapters > 0, for_setting("lora"),
          "LoRA adapts Transformer and Conformer blocks, and {} has none that is not frozen or reset; set "
          "lora to 0",
          options.init);
}

std::string load_initial_moments(Context& ctx, const StoredModel& initial, const TrainingOptions& options,
                                 const Model& model, Optimizer& optimizer) {
  const WeightLoader loader(ctx, initial, options, model.description().vocabulary);
  const std::vector<Parameter> moments = optimizer.moments();
  std::vector<std::string_view> lacking;
  for (const Parameter& moment : moments) {
    if (!loader.load(moment)) lacking.push_back(moment.name);
  }
  const std::string file = initial.file.path().string();
  if (lacking.size() == moments.size()) return file + ": has no state of this optimiser, which starts afresh";
  optimizer.set_steps(static_cast<Index>(initial.number("optimizer_steps").value_or(0)));
  return lacking.empty()
             ? ""
             : fmt::format("{}: has no usable {}; these start at 0", file, fmt::join(lacking, ", "));
}

}  // namespace asr
