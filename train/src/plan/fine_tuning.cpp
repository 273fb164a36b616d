#include "asr/train/fine_tuning.h"

#include <utility>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/core/limits.h"
#include "asr/importers/load_model.h"
#include "asr/train/defaults.h"
#include "asr/train/option_rules.h"
#include "plan/transfer.h"

namespace asr {

std::optional<StoredModel> open_initial_model(const TrainingOptions& options,
                                              const DownloadObserver& progress) {
  if (options.init.empty()) {
    require(
        options.into.empty() && options.reset.empty() && options.freeze.empty() && !options.keep_optimizer &&
            options.lora.value_or(0) == 0,
        for_setting("init"),
        "into, freeze, reset, lora and keep_optimizer apply only to fine-tuning; give a model to start from");
    return std::nullopt;
  }
  return load_model(options.init, {.alphabet = options.init_alphabet,
                                   .likely_alphabet = options.alphabet,
                                   .new_vocabulary = vocabulary_sources(options) > 0,
                                   .moments = options.keep_optimizer,
                                   .progress = progress});
}

ModelDescription describe_model(const TrainingOptions& options, const std::optional<StoredModel>& initial) {
  ModelDescription description =
      initial ? initial->description : ModelDescription{Architecture::find(architecture_name(options))};
  if (!options.into.empty()) {
    description.architecture = Architecture::find(options.into);
    description.fine_tuning.reset();  // The defaults count the layers of the old architecture.
  }
  // An imported vocabulary's special tokens, such as <unk>, never occur in transcripts, so they are dropped.
  if (const Tokens* tokens = description.vocabulary.tokens(); tokens != nullptr && !options.keep_vocabulary) {
    if (const std::optional<Alphabet> alphabet = tokens->as_alphabet()) description.vocabulary = *alphabet;
  }
  if (options.bytes) description.vocabulary = Bytes();
  // The importer has already read this alphabet file, by DeepSpeech's rules, which allow lines that ours
  // reject.
  if (initial && !options.alphabet.empty() && initial->file.has_metadata("alphabet_file") &&
      initial->file.metadata("alphabet_file") == options.alphabet)
    return description;
  const bool as_written = options.normalize == Normalize::automatic
                              ? description.text_rules.style == TextRules::Style::off
                              : options.normalize == Normalize::off;
  if (!options.alphabet.empty()) description.vocabulary = Alphabet::read(options.alphabet, as_written);
  if (!options.piece_model.empty())
    description.vocabulary =
        WordPieces(read_file(options.piece_model, limits::small_file_bytes), options.piece_model);
  if (!options.alphabet.empty() || !options.piece_model.empty()) {
    const TextRules::Style style = description.text_rules.style;
    description.text_rules = TextRules::for_symbols(description.vocabulary.characters());
    description.text_rules.style = style;
  }
  return description;
}

// A model that gets a new vocabulary or output layer is being taught a language that it cannot transcribe.
bool can_draft(const TrainingOptions& options, const std::optional<StoredModel>& initial) {
  if (!initial || initial->description.vocabulary.blank() == 0) return false;
  return initial->description.architecture.head->attends_to_frames() ||
         (initial->description.fine_tuning && vocabulary_sources(options) == 0 &&
          !any_selects(options.reset, "output.weight"));
}

bool keeps_head(const TrainingOptions& options, const Vocabulary& known, const Vocabulary& wanted,
                std::span<const Labels> transcripts) {
  if (known.byte_level_bpe() != nullptr && known.spellings() == wanted.spellings())
    return !any_selects(options.reset, "decoder.embedding");
  std::vector<Index> uses(wanted.classes());
  Index total = 0;
  for (const Labels& labels : transcripts) {
    for (const std::int32_t label : labels) ++uses[label];
    total += std::ssize(labels);
  }
  Index unknown_uses = total;
  const std::vector<std::pair<Index, Index>> shared = shared_rows(known, wanted);
  for (const auto& [from, to] : shared) unknown_uses -= std::exchange(uses[to], 0);
  Index unknown = 0;
  for (Index unit = 0; unit < wanted.blank(); ++unit) {
    const bool is_digit = wanted.spellings()[unit].find_first_not_of("0123456789") == std::string::npos;
    unknown += !is_digit && 2000 * uses[unit] > total ? 1 : 0;
  }
  return 9 * unknown <= std::ssize(shared) - 1 && 4 * unknown_uses < total &&
         !any_selects(options.reset, "output.weight");
}

}  // namespace asr
