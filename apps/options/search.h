#pragma once

#include "asr/decoder/search_options.h"
#include "asr/inference/transcriber.h"
#include "options/command_line.h"
#include "output/output_guard.h"

namespace asr::app {

/// The options of every subcommand that searches.
class SearchArguments {
 public:
  enum class Weights : std::uint8_t { given, found };

  void define(Options& parent, Weights weights = Weights::given);
  void define_n_best(Options& options);
  /// Opens the language model. `has_bundled` says that the model comes with one.
  SearchOptions options(bool for_transducer, bool has_bundled = false) const;
  /// Also says what there is to say about the language model.
  std::unique_ptr<Transcriber> open(Context& ctx, const std::string& model) const;
  std::unique_ptr<Transcriber> open(Context& ctx, const StoredModel& stored) const;

  void add_inputs_to(OutputGuard& guard) const;
  /// Text that changes when the search's results might.
  std::string stamp() const;

  const std::string& language_model() const { return language_model_; }
  const std::string& alphabet() const { return alphabet_; }
  bool lists_alternatives() const { return n_best_.value_or(1) > 1; }

 private:
  std::optional<Index> beam_;
  std::optional<Index> n_best_;
  std::string language_model_;
  std::optional<double> weight_;
  std::optional<double> word_bonus_;
  std::string vocabulary_;
  std::string alphabet_;
  std::vector<std::string> hot_words_;
  std::optional<double> margin_;
  std::optional<Index> most_labels_;
  std::optional<double> blank_skip_;
  std::optional<double> label_mass_;
};

}  // namespace asr::app
