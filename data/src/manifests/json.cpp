// Reads JSON and JSON Lines manifests, in NeMo's format or as Lhotse cuts.

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "asr/core/check.h"
#include "manifests/lhotse.h"

namespace asr {
namespace {

using Json = nlohmann::json;

// Returns the value of the first of these keys that holds a string.
std::optional<std::string> string_of(const Json& object, std::span<const std::string_view> names) {
  for (const std::string_view name : names) {
    const auto found = object.find(name);
    if (found != object.end() && found->is_string()) return found->get<std::string>();
  }
  return std::nullopt;
}

// Returns a key's value as seconds, or nullopt if it is absent or null. Numbers in quotes are accepted.
std::optional<double> seconds_of(const Json& object, std::string_view name) {
  const auto value = object.find(name);
  if (value == object.end() || value->is_null()) return std::nullopt;
  if (value->is_string()) return to_number(value->get_ref<const std::string&>());
  return value->is_number() ? value->get<double>() : std::nan("");
}

// Returns a key's scalar value as text, or an empty string if it is absent or null.
std::string as_written(const Json& object, std::string_view name) {
  const auto value = object.find(name);
  if (value == object.end() || value->is_null() || value->is_structured()) return {};
  return value->is_string() ? value->get<std::string>() : value->dump();
}

// Tracks, one byte at a time, whether a position in JSON text is inside a string.
class StringTracker {
 public:
  bool inside() const { return inside_; }
  void take(char byte) {
    inside_ = inside_ ? escaped_ || byte != '"' : byte == '"';
    escaped_ = inside_ && !escaped_ && byte == '\\';
  }

 private:
  bool inside_ = false;
  bool escaped_ = false;
};

// Replaces NaN and Infinity with null. Python writes them, but they are not valid JSON.
std::string with_nulls(std::string_view text) {
  static constexpr std::array<std::string_view, 3> non_finite{"NaN", "Infinity", "-Infinity"};
  const std::span<const std::string_view> words = non_finite;
  std::string valid_json;
  for (StringTracker strings; !text.empty();) {
    const auto word = std::ranges::find_if(
        words, [&](std::string_view each) { return !strings.inside() && text.starts_with(each); });
    strings.take(text[0]);
    valid_json += word != words.end() ? "null" : text.substr(0, 1);
    text.remove_prefix(word != words.end() ? word->size() : 1);
  }
  return valid_json;
}

void read_object(Rows& rows, Index line, std::string_view text) {
  constexpr std::array text_keys{text_names[2], text_names[0], text_names[1], text_names[3]};
  rows.require_fit(line, text.size());
  Json object = Json::parse(text, nullptr, false);
  if (object.is_discarded()) object = Json::parse(with_nulls(text), nullptr, false);
  std::optional<std::string> audio = string_of(object, audio_names);
  std::optional<std::string> words = string_of(object, text_keys);
  if (object.is_object() && !is_lhotse_cut(object)) rows.set_split(as_written(object, "split"));
  if (!object.is_object()) {
    rows.skip(line, "this is not a whole JSON object; complete it, and double any backslash in a path");
  } else if (!audio && is_lhotse_cut(object)) {
    read_lhotse_cut(rows, line, object);
  } else if (rows.wants_audio() && !audio) {
    rows.skip(line,
              "the object has no string \"audio_filepath\"; write an object with one for each utterance");
  } else if (rows.wants_text() && !words) {
    rows.skip(line, "the object has no string \"text\" for its transcript; add it");
  } else {
    Utterance utterance{std::move(audio).value_or(""), std::move(words).value_or("")};
    for (const std::string_view name : speaker_names) {
      if (utterance.speaker.empty()) utterance.speaker = as_written(object, name);
    }
    rows.add(
        line, std::move(utterance), [&](std::string_view name) { return seconds_of(object, name); },
        as_written(object, "channel"), true);
  }
}

// Extracts the objects one by one from a JSON array or a pretty-printed sequence, so that each has a line
// number and the whole file is never held in memory.
class ObjectSplitter {
 public:
  explicit ObjectSplitter(Rows& rows) : rows_(rows) {}

  void take(Index line, std::string_view text) {
    for (const char byte : text) {
      if (depth_ > 0 || starts_object(line, byte)) take_inside(byte);
    }
    require(
        !strings_.inside(),
        "{}:{}: a JSON string is not closed; close its quote, or if the file is cut short, write it again",
        rows_.name(), line);
    rows_.require_fit(first_line_, object_.size());
  }

  void finish(Index line) const {
    require(depth_ == 0 && !in_array_, "{}:{}: the JSON is cut short; complete it, or write it again",
            rows_.name(), depth_ > 0 ? first_line_ : line);
  }

 private:
  bool starts_object(Index line, char byte) {
    require(std::string_view("{[], \t").find(byte) != std::string_view::npos,
            "{}:{}: this is not a JSON object; list an object for each utterance", rows_.name(), line);
    if (byte == '[' || byte == ']') in_array_ = byte == '[';
    first_line_ = line;
    return byte == '{';
  }

  void take_inside(char byte) {
    object_ += byte;
    strings_.take(byte);
    if (strings_.inside()) return;
    if (byte == '{') ++depth_;
    if (byte != '}' || --depth_ > 0) return;
    read_object(rows_, first_line_, object_);
    object_.clear();
  }

  Rows& rows_;
  std::string object_;
  Index first_line_ = 0;
  Index depth_ = 0;
  bool in_array_ = false;
  StringTracker strings_;
};

// Returns the first two characters of the line that are not white space.
std::string opening_of(std::string_view line) {
  std::string opening;
  for (std::size_t at = 0; at < line.size() && opening.size() < 2; ++at) {
    if (line[at] != ' ' && line[at] != '\t') opening += line[at];
  }
  return opening;
}

// True for a comment line or a Markdown fence. JSON allows neither, but people leave them in manifests.
bool is_comment(std::string_view opening) {
  return opening.starts_with('#') || opening == "//" || opening == "``";
}

std::string first_opening(const Lookahead& lines) {
  for (const std::string& line : lines.head()) {
    if (std::string opening = opening_of(line); !opening.empty() && !is_comment(opening)) return opening;
  }
  return {};
}

}  // namespace

bool is_json(const Lookahead& lines) { return starts_json(first_opening(lines)); }

bool starts_json(std::string_view line) {
  constexpr std::array openings{"{", "{\"", "{'", "{}", "[", "[{", "[]"};
  return std::ranges::count(openings, opening_of(line)) > 0;
}

void read_json(Lookahead& lines, Rows rows) {
  const std::string opening = first_opening(lines);
  const bool a_line_each = opening.starts_with('{') && opening != "{";
  ObjectSplitter splitter(rows);
  while (const std::optional<std::string_view> line = lines.next()) {
    if (const std::string own = opening_of(*line); own.empty() || is_comment(own)) continue;
    if (!a_line_each) {
      splitter.take(lines.number(), *line);
    } else {
      read_object(rows, lines.number(), line->substr(0, line->find_last_not_of(", \t") + 1));
    }
  }
  splitter.finish(lines.number());
  rows.finish(rows.usual_bases());
}

}  // namespace asr
