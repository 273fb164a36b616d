#pragma once

#include "asr/core/error.h"
#include "asr/models/recognizer.h"
#include "options/command_line.h"
#include "options/hot_words.h"
#include "output/output_guard.h"

namespace asr::app {

/// The flags of every subcommand that runs a search, and the `Recognizer` that they describe.
class SearchArguments {
 public:
  /// Whether the user gives the language model's weights, or the subcommand tunes them.
  enum class Weights : std::uint8_t { given, tuned };

  void define(Options& parent, Weights weights = Weights::given);
  void define_n_best(Options& options);
  /// Opens the language model. Whatever was not given is left for the library to resolve.
  SearchOptions options() const;
  /// The model that was given, or else the default one that can honour these options.
  std::string model_for(const std::string& given) const;
  /// Opens the model with these options, and prints its notes.
  Recognizer open(const std::shared_ptr<Context>& ctx, const std::string& model,
                  const RecognizerOptions& more = {}) const;
  /// Call this in a catch block. It throws the error again, in terms of the flag or the file that caused it.
  [[noreturn]] void rethrow(const Error& error) const;

  void add_inputs_to(OutputGuard& guard) const;
  /// A fingerprint of these options, to tell whether results on disk were made with the same ones.
  std::string stamp() const;

  const std::string& language_model() const { return language_model_; }
  const std::string& alphabet() const { return alphabet_; }
  /// The beam size that was given, or 0.
  int beam() const { return static_cast<int>(beam_.value_or(0)); }
  bool lists_alternatives() const { return n_best_.value_or(1) > 1; }

 private:
  std::optional<Index> beam_;
  std::optional<Index> n_best_;
  std::string language_model_;
  std::optional<double> weight_;
  std::optional<double> word_bonus_;
  std::string vocabulary_;
  std::string alphabet_;
  HotWordOptions hot_words_;
  std::optional<double> margin_;
  std::optional<Index> most_labels_;
  std::optional<double> blank_skip_;
  std::optional<double> label_mass_;
  std::string language_;
  bool translate_ = false;
  std::string prompt_;
  bool no_guards_ = false;
};

/// Opens a model, showing the progress of any download, and prints its notes.
Recognizer open_recognizer(const std::shared_ptr<Context>& ctx, const std::string& model,
                           const SearchOptions& search, RecognizerOptions options = {});
/// Opens a model for forced alignment, which uses no language model.
Recognizer open_aligner(const std::shared_ptr<Context>& ctx, const std::string& model,
                        const std::string& alphabet);

/// A fingerprint of the model, to tell whether results on disk were made with it. `name` is as the user gave
/// it.
std::string model_stamp(const std::string& name, const ModelInfo& model);

}  // namespace asr::app
