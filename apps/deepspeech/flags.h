#pragma once

// Command lines as DeepSpeech's programs read them.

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
    idle,     ///< Accepted with a note.
    library,  ///< Of a Python library, which flags.txt lists too. Accepted silently.
    refused,  ///< Unless it has its default.
  };

  std::string_view name;
  Type type;
  std::string_view usual;
  double lowest = 0;
  double highest = 0;
  Use use = Use::works;
  std::string_view remark;  ///< Why it is idle, or what to do in place of it.
  std::string_view alias;
};

/// DeepSpeech.py's, and the client's. Each ends with some options of ours.
std::span<const Flag> training_flags();
std::span<const Flag> client_flags();

class Flags {
 public:
  /// Throws a UsageError, which names the line if it is in a flag file.
  Flags(std::span<const Flag> table, std::span<const std::string> arguments);

  bool given(std::string_view name) const { return !all(name).empty(); }
  /// The last value given, or the default.
  std::string text(std::string_view name) const;
  bool on(std::string_view name) const { return text(name) == "true"; }
  double number(std::string_view name) const;
  Index integer(std::string_view name) const { return static_cast<Index>(number(name)); }
  /// The parts between its commas.
  std::vector<std::string> list(std::string_view name) const;
  /// Every value given.
  const std::vector<std::string>& all(std::string_view name) const;

  /// What a user should be told of the command line.
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  struct Word {
    std::string text;
    std::string where;  // "flags.txt:5: ", or nothing
  };

  static void expand(std::span<const Word> words, int depth, std::vector<Word>& expanded);
  const Flag* find(std::string_view name) const;
  /// Takes the flag at the start of `words`, and any value. False, with only that word taken, if it is
  /// unknown.
  bool take_flag(std::span<const Word>& words);
  void set(const Flag& flag, std::string value, const std::string& where);
  void check_uses();

  std::span<const Flag> table_;
  std::map<std::string_view, std::vector<std::string>> values_;
  std::vector<std::string> notes_;
};

/// A line for each flag that works.
std::string describe(std::span<const Flag> table);

}  // namespace asr::app
