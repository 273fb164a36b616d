#pragma once

// Parses command lines with the syntax of absl.flags, which DeepSpeech's Python programs used.

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "asr/core/shape.h"

namespace asr::app {

struct Flag {
  enum class Type : std::uint8_t { boolean, integer, number, text };
  enum class Use : std::uint8_t {
    works,
    ignored,  ///< The flag is accepted, and a note says that it has no effect.
    library,  ///< A Python library's flag, which DeepSpeech saved in flags.txt too. It is silently ignored.
    refused,  ///< Any value other than the default is a usage error.
  };

  std::string_view name;
  Type type;
  std::string_view default_value;
  double lowest = 0;
  double highest = 0;
  Use use = Use::works;
  std::string_view explanation;  ///< Why the flag is ignored, or what to do instead if it is refused.
  std::string_view alias;
};

/// The flags of DeepSpeech.py, followed by some of asr's own options.
std::span<const Flag> training_flags();
/// The flags of the `deepspeech` inference client, followed by some of asr's own options.
std::span<const Flag> client_flags();

class Flags {
 public:
  /// Throws a UsageError for a bad flag. If the flag is in a flag file, the error names the file and line.
  Flags(std::span<const Flag> table, std::span<const std::string> arguments);

  bool given(std::string_view name) const { return !all(name).empty(); }
  /// The last value given for the flag, or its default if it was not given.
  std::string text(std::string_view name) const;
  bool on(std::string_view name) const { return text(name) == "true"; }
  double number(std::string_view name) const;
  Index integer(std::string_view name) const { return static_cast<Index>(number(name)); }
  /// The flag's value split at commas, without empty parts.
  std::vector<std::string> list(std::string_view name) const;
  /// Every value given for a flag that may be repeated, in order.
  const std::vector<std::string>& all(std::string_view name) const;

  /// Warnings for the user about the command line, such as which flags were ignored.
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  struct Word {
    std::string text;
    std::string where;  // A prefix for messages, such as "flags.txt:5: ". Empty outside a flag file.
  };

  static void expand(std::span<const Word> words, int depth, std::vector<Word>& expanded);
  const Flag* find(std::string_view name) const;
  /// Consumes the flag at the start of `words`, and its value. For an unknown flag, it consumes only that one
  /// word and returns false.
  bool take_flag(std::span<const Word>& words);
  void set(const Flag& flag, std::string value, const std::string& where);
  void check_uses();

  std::span<const Flag> table_;
  std::map<std::string_view, std::vector<std::string>> values_;
  std::vector<std::string> notes_;
};

/// Help text with a line for each supported flag and its default.
std::string describe(std::span<const Flag> table);

}  // namespace asr::app
