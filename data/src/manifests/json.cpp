// NeMo's manifests.

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "asr/core/check.h"
#include "manifests/readers.h"

namespace asr {
namespace {

using Json = nlohmann::json;

const Json* member(const Json& object, std::span<const std::string_view> names) {
  for (const std::string_view name : names) {
    if (const auto found = object.find(name); found != object.end()) return &*found;
  }
  return nullptr;
}

// Nothing if it is absent or null. Some writers quote their numbers.
std::optional<double> seconds_of(const Json& object, std::string_view name) {
  const Json* value = member(object, {&name, 1});
  if (value == nullptr || value->is_null()) return std::nullopt;
  if (value->is_string()) return to_number(value->get_ref<const std::string&>());
  return value->is_number() ? value->get<double>() : std::nan("");
}

class ObjectReader {
 public:
  explicit ObjectReader(Rows& rows) : rows_(rows) {}

  void read(Index line, std::string_view text) {
    rows_.require_fit(line, text.size());
    const Json object = Json::parse(text, nullptr, false);
    const Json* audio = member(object, audio_names);
    const Json* words = member(object, text_keys);
    const auto is_text = [](const Json* value) { return value != nullptr && value->is_string(); };
    if (!object.is_object()) {
      rows_.skip(line, "this is not a whole JSON object; complete or remove it");
    } else if (rows_.wants_audio() && !is_text(audio)) {
      rows_.skip(line, "the object has no string \"audio_filepath\"; add it");
    } else if (rows_.wants_text() && !is_text(words)) {
      rows_.skip(line, "the object has no string \"text\" for its transcript; add it");
    } else {
      const auto text_of = [&](const Json* value) { return is_text(value) ? value->get<std::string>() : ""; };
      add(line, {text_of(audio), text_of(words)}, object);
    }
  }

  // A duration alone is only a rounded note of the file's length, unless other rows take other parts of it.
  void finish() {
    for (Utterance& utterance : rows_.added()) {
      if (!parted_.contains(utterance.audio)) utterance.excerpt = {};
    }
  }

 private:
  static constexpr std::array text_keys{text_names[2], text_names[0], text_names[1], text_names[3]};

  void add(Index line, Utterance utterance, const Json& object) {
    const std::optional<double> offset = seconds_of(object, "offset");
    const std::optional<double> duration = seconds_of(object, "duration");
    if (offset) parted_.insert(utterance.audio);
    utterance.excerpt.start = offset.value_or(0);
    // To NeMo, a duration of 0 is the rest of the file.
    if (duration && (offset ? *duration != 0 : *duration > 0))
      utterance.excerpt.end = utterance.excerpt.start + *duration;
    rows_.add(line, std::move(utterance));
  }

  Rows& rows_;
  std::unordered_set<std::string> parted_;
};

// Cuts the objects out of an array, or out of a series that is indented, so that each has its line and
// the whole is never held.
class ObjectSplitter {
 public:
  ObjectSplitter(const Rows& rows, ObjectReader& reader) : rows_(rows), reader_(reader) {}

  void take(Index line, std::string_view text) {
    for (const char byte : text) {
      if (depth_ > 0 || starts_object(line, byte)) take_inside(byte);
    }
    require(
        !in_string_,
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
    if (in_string_) {
      in_string_ = escaped_ || byte != '"';
      escaped_ = !escaped_ && byte == '\\';
      return;
    }
    in_string_ = byte == '"';
    if (byte == '{') ++depth_;
    if (byte != '}' || --depth_ > 0) return;
    reader_.read(first_line_, object_);
    object_.clear();
  }

  const Rows& rows_;
  ObjectReader& reader_;
  std::string object_;
  Index first_line_ = 0;
  Index depth_ = 0;
  bool in_array_ = false;
  bool in_string_ = false;
  bool escaped_ = false;
};

// The first two characters that are not white space.
std::string opening_of(std::string_view line) {
  std::string opening;
  for (std::size_t at = 0; at < line.size() && opening.size() < 2; ++at) {
    if (line[at] != ' ' && line[at] != '\t') opening += line[at];
  }
  return opening;
}

}  // namespace

bool starts_json(std::string_view line) {
  constexpr std::array openings{"{", "{\"", "{'", "{}", "[", "[{", "[]"};
  return std::ranges::count(openings, opening_of(line)) > 0;
}

void read_json(Lookahead& lines, Rows rows) {
  const std::string opening = opening_of(lines.first_text());
  const bool a_line_each = opening.starts_with('{') && opening != "{";
  ObjectReader reader(rows);
  ObjectSplitter splitter(rows, reader);
  while (const std::optional<std::string_view> line = lines.next()) {
    if (!a_line_each) {
      splitter.take(lines.number(), *line);
    } else if (!opening_of(*line).empty()) {
      reader.read(lines.number(), line->substr(0, line->find_last_not_of(", \t") + 1));
    }
  }
  splitter.finish(lines.number());
  reader.finish();
  rows.locate(rows.usual_bases());
}

}  // namespace asr
