#pragma once

#include <map>
#include <mutex>

#include "asr/models/recognizer.h"

namespace asr::server {

/// The search options that a request may set.
struct SearchRequest {
  std::string language;
  std::string prompt;
  bool translate = false;
  std::vector<std::string> hot_words;

  auto operator<=>(const SearchRequest&) const = default;
};

/// The one model of a server. Any thread may use it.
class ServedModel {
 public:
  /// `beam` is the one that the user gave, or 0. `languages` has the codes of all that a model knows if it
  /// cannot be told one, and is empty if they are unknown.
  ServedModel(std::string name, Recognizer recognizer, int beam = 0, std::vector<std::string> languages = {});

  const std::string& name() const { return name_; }
  bool can_stream() const { return recognizer_->can_stream(); }
  /// Whether it can be given a language and a prompt.
  bool is_whisper() const { return recognizer_->info().family == "attention_decoder"; }
  bool may_know(const std::string& language) const;

  /// Requests that ask for the same at the same time get one recogniser, and so share batches.
  std::shared_ptr<const Recognizer> recognizer_for(const SearchRequest& request);

 private:
  std::string name_;
  std::shared_ptr<const Recognizer> recognizer_;
  int beam_;
  std::vector<std::string> languages_;
  std::mutex mutex_;
  std::map<SearchRequest, std::weak_ptr<const Recognizer>> in_use_;
};

}  // namespace asr::server
