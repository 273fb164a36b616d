#include "deepspeech/native.h"

#include "asr/core/shell.h"
#include "asr/inference/recognizer_access.h"
#include "terminal/console.h"

namespace asr::app {

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Words passed_on(const Flags& flags, std::initializer_list<std::string_view> names) {
  Words words;
  for (const std::string_view name : names) {
    if (flags.given(name)) words.insert(words.end(), {"--" + std::string(name), flags.text(name)});
  }
  return words;
}

Words compute_words(const Flags& flags) {
  Words words = passed_on(flags, {"device", "threads", "precision", "pool", "memory-limit"});
  if (!flags.given("precision") && !flags.on("automatic_mixed_precision"))
    words = words + Words{"--precision", "f32"};
  if (!flags.given("pool") && flags.given("use_allow_growth"))
    words = words + Words{"--pool", flags.on("use_allow_growth") ? "grow" : "preallocate"};
  return words;
}

Index limit_of(const Flags& flags, const std::string& set) {
  return std::max<Index>(flags.integer("limit_" + set), 0) * (flags.on("reverse_" + set) ? -1 : 1);
}

void print_native(const Words& command) {
  std::string line = "native command: asr";
  for (const std::string& word : command) line.append(" ").append(shell_quoted(word));
  print_note(line);
}

NativeDecoding::NativeDecoding(Words given) : words(std::move(given)) {
  parse_options(words, [this](Options& options) {
    search.define(options);
    search.define_n_best(options);
    compute.define(options);
  });
}

Recognizer NativeDecoding::open(const StoredModel& model) const {
  Recognizer recognizer = RecognizerAccess::open(compute.open(), model, search.options());
  for (const std::string& note : recognizer.notes()) print_note(note);
  return recognizer;
}

}  // namespace asr::app
