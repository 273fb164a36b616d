#include "deepspeech/flags.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <optional>
#include <utility>

#include "asr/core/parse.h"
#include "asr/core/text_lines.h"
#include "options/usage_error.h"

namespace asr::app {
namespace {

using Type = Flag::Type;
using Use = Flag::Use;

// The flag name in "--name=value" or "-name". Empty if the word is not a flag.
std::string_view name_in(std::string_view word) {
  if (!word.starts_with('-')) return {};
  word.remove_prefix(word.starts_with("--") ? 2 : 1);
  return word.substr(0, word.find('='));
}

std::optional<std::string> value_in(const std::string& word) {
  const std::size_t equals = word.find('=');
  return equals == std::string::npos ? std::nullopt : std::optional(word.substr(equals + 1));
}

std::optional<bool> to_boolean(std::string word) {
  for (char& letter : word) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (word == "true" || word == "t" || word == "1") return true;
  if (word == "false" || word == "f" || word == "0") return false;
  return std::nullopt;
}

}  // namespace

Flags::Flags(std::span<const Flag> table, std::span<const std::string> arguments) : table_(table) {
  for (const Flag& flag : table) values_[flag.name];
  std::vector<Word> typed(arguments.size());
  std::ranges::transform(arguments, typed.begin(), [](const std::string& text) { return Word{text}; });
  std::vector<Word> words;
  expand(typed, 0, words);

  std::vector<Word> unknown;
  bool ended = false;
  for (std::span<const Word> rest = words; !rest.empty();) {
    const Word& word = rest.front();
    ended = ended || word.text == "--";
    if (!ended && !name_in(word.text).empty()) {
      if (!take_flag(rest)) unknown.push_back(word);
      continue;
    }
    if (word.text != "--")
      notes_.push_back(fmt::format("{}\"{}\" belongs to no flag, and is ignored", word.where, word.text));
    rest = rest.subspan(1);
  }
  const std::vector<std::string> allowed_unknown = list("undefok");
  for (const auto& [text, where] : unknown) {
    const std::string_view name = name_in(text);
    if (std::ranges::count(allowed_unknown, name) > 0 ||
        (name.starts_with("no") && std::ranges::count(allowed_unknown, name.substr(2)) > 0))
      continue;
    throw UsageError(
        fmt::format("{}unknown flag --{}{}", where, name,
                    name.find(' ') == std::string::npos ? "" : "; join a flag and its value with ="));
  }
  check_uses();
}

// Replaces each --flagfile with the file's contents. A flag file has one argument on each line, unquoted.
// NOLINTNEXTLINE(misc-no-recursion)
void Flags::expand(std::span<const Word> words, int depth, std::vector<Word>& expanded) {
  constexpr int deepest = 8;
  constexpr std::size_t most_words = 100'000;
  for (; !words.empty(); words = words.subspan(1)) {
    const Word& word = words.front();
    if (name_in(word.text) != "flagfile") {
      expanded.push_back(word);
      continue;
    }
    if (depth == deepest || expanded.size() > most_words)
      throw UsageError(word.where + "flag files include each other in a cycle; remove this line");
    std::optional<std::string> file = value_in(word.text);
    if (!file && words.size() > 1) file = (words = words.subspan(1)).front().text;
    if (file.value_or("").empty()) throw UsageError(word.where + "--flagfile needs a file");
    std::vector<Word> own;
    TextLines lines(file.value_or(""));
    while (const std::optional<std::string_view> line = lines.next()) {
      const std::string_view text = trimmed(*line);
      if (!text.empty() && !text.starts_with('#') && !text.starts_with("//"))
        own.push_back({std::string(text), lines.where() + ": "});
    }
    expand(own, depth + 1, expanded);
  }
}

const Flag* Flags::find(std::string_view name) const {
  const auto found =
      std::ranges::find_if(table_, [&](const Flag& flag) { return flag.name == name || flag.alias == name; });
  return name.empty() || found == table_.end() ? nullptr : &*found;
}

bool Flags::take_flag(std::span<const Word>& words) {
  const auto take = [&]() -> const Word& { return std::exchange(words, words.subspan(1)).front(); };
  const Word& word = take();
  const std::string_view name = name_in(word.text);
  std::optional<std::string> value = value_in(word.text);
  const Flag* flag = find(name);
  if (flag == nullptr) {
    flag = name.starts_with("no") && !value ? find(name.substr(2)) : nullptr;
    if (flag == nullptr || flag->type != Type::boolean) return false;
    value = "false";
  }
  const bool boolean = flag->type == Type::boolean;
  if (!value && !words.empty() && (!boolean || to_boolean(words.front().text).has_value())) {
    value = take().text;
    if (boolean && to_boolean(*value) == false)
      notes_.push_back(
          fmt::format("--{} {} turns it off; DeepSpeech ignored that word, and turned it on", name, *value));
  }
  if (!value && !boolean) throw UsageError(fmt::format("{}--{} needs a value", word.where, name));
  set(*flag, value.value_or("true"), word.where);
  return true;
}

void Flags::set(const Flag& flag, std::string value, const std::string& where) {
  const auto refuse = [&](const std::string& wanted) {
    throw UsageError(fmt::format("{}--{} takes {}, not \"{}\"", where, flag.name, wanted, value));
  };
  if (flag.type == Type::boolean) {
    const std::optional<bool> truth = to_boolean(value);
    if (!truth) refuse("true or false");
    value = truth == true ? "true" : "false";
  } else if (flag.type != Type::text) {
    const double number = to_number(value);
    const bool whole = flag.type == Type::integer;
    if (std::isnan(number) || number < flag.lowest || number > flag.highest ||
        (whole && number != std::floor(number)))
      refuse(fmt::format("a {}number from {:g} to {:g}", whole ? "whole " : "", flag.lowest, flag.highest));
    value = fmt::format("{}", number);
  }
  values_.at(flag.name).push_back(std::move(value));
}

void Flags::check_uses() {
  std::map<std::string_view, std::vector<std::string_view>>
      ignored;  // Flags with one explanation share a note.
  for (const Flag& flag : table_) {
    if (flag.use == Use::refused && text(flag.name) != flag.default_value)
      throw UsageError(fmt::format("--{} is not supported: {}", flag.name, flag.explanation));
    if (flag.use == Use::ignored && given(flag.name)) ignored[flag.explanation].push_back(flag.name);
  }
  for (const auto& [explanation, names] : ignored)
    notes_.push_back(fmt::format("ignoring --{}: {}", fmt::join(names, ", --"), explanation));
}

const std::vector<std::string>& Flags::all(std::string_view name) const { return values_.at(name); }

std::string Flags::text(std::string_view name) const {
  return given(name) ? all(name).back()
                     : std::string(std::ranges::find(table_, name, &Flag::name)->default_value);
}

double Flags::number(std::string_view name) const { return to_number(text(name)); }

std::vector<std::string> Flags::list(std::string_view name) const {
  const std::string joined = text(name);
  std::vector<std::string> parts;
  for (std::size_t begin = 0, end = 0; begin < joined.size(); begin = end + 1) {
    end = std::min(joined.find(',', begin), joined.size());
    if (end > begin) parts.push_back(joined.substr(begin, end - begin));
  }
  return parts;
}

std::string describe(std::span<const Flag> table) {
  std::string lines;
  for (const Flag& flag : table) {
    if (flag.use == Use::works)
      lines +=
          fmt::format("  --{}{}{}\n", flag.name, flag.default_value.empty() ? "" : "=", flag.default_value);
  }
  return lines;
}

}  // namespace asr::app
