#include "protocol/transcription_request.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "asr/core/parse.h"
#include "asr/core/utf8.h"
#include "asr/data/language_codes.h"
#include "asr/inference/escaping.h"
#include "protocol/message.h"

namespace asr::server {
namespace {

constexpr std::size_t longest_quotation = 200;

Refusal invalid_field(const std::string& name, const std::string& problem) {
  return {400, "invalid_value", name + ": " + problem, name};
}

class Fields {
 public:
  explicit Fields(std::span<const FormField> fields) : fields_(fields) {}

  // Clients write a list as repeated fields, with or without "[]" after the name. Empty values are left out.
  std::vector<std::string> list(const std::string& name) const {
    constexpr std::size_t max_bytes = 65536;
    std::vector<std::string> values;
    for (std::size_t bytes = 0; const FormField& field : fields_) {
      if (field.name != name && !field.name.starts_with(name + "[")) continue;
      bytes += field.value.size();
      if (bytes > max_bytes) throw invalid_field(name, "is over 64 KiB; shorten it");
      if (!is_utf8(field.value)) throw invalid_field(name, "is not UTF-8; convert it");
      if (!trimmed(field.value).empty()) values.emplace_back(trimmed(field.value));
    }
    return values;
  }

  std::string text(const std::string& name) const {
    const std::vector<std::string> values = list(name);
    if (values.size() > 1) throw invalid_field(name, "is given more than once; give one value");
    return values.empty() ? "" : values[0];
  }

  const FormField& file() const {
    const auto count = std::ranges::count(fields_, "file", &FormField::name);
    if (count != 1)
      throw invalid_field("file", count == 0 ? "is missing; send the recording as curl -F file=@FILE does"
                                             : "is given more than once; send each in a request of its own");
    return *std::ranges::find(fields_, "file", &FormField::name);
  }

  bool has_any(std::string_view prefix) const {
    return std::ranges::any_of(fields_,
                               [&](const FormField& field) { return field.name.starts_with(prefix); });
  }

 private:
  std::span<const FormField> fields_;
};

std::size_t index_among(const std::string& name, const std::string& value,
                        std::initializer_list<std::string_view> choices) {
  const auto* const found = std::ranges::find(choices, ascii_lower_case(value));
  if (found != choices.end()) return found - choices.begin();
  throw invalid_field(name, fmt::format("cannot be \"{}\"; give one of {}",
                                        value.substr(0, longest_quotation), fmt::join(choices, ", ")));
}

void read_format(const Fields& fields, TranscriptionRequest& request) {
  const std::string format = fields.text("response_format");
  if (format == "diarized_json" || fields.has_any("known_speaker_")) {
    throw Refusal(400, "unsupported_value",
                  "speaker labels (diarized_json) are not supported; ask for json or verbose_json, with no "
                  "known speakers",
                  "response_format");
  }
  if (!format.empty())
    request.format = static_cast<ResponseFormat>(
        index_among("response_format", format, {"json", "text", "srt", "vtt", "verbose_json"}));
  for (const std::string& level : fields.list("timestamp_granularities")) {
    request.wants_words |= index_among("timestamp_granularities", level, {"word", "segment"}) == 0;
    if (request.wants_words && request.format != ResponseFormat::verbose_json)
      throw invalid_field("timestamp_granularities", "needs response_format=verbose_json");
  }
  for (const std::string& extra : fields.list("include")) {
    request.wants_logprobs = index_among("include", extra, {"logprobs"}) == 0;
    if (request.format != ResponseFormat::json)
      throw invalid_field("include", "logprobs needs response_format=json");
  }
  if (const std::string stream = fields.text("stream"); !stream.empty())
    request.streams = index_among("stream", stream, {"false", "true", "0", "1"}) % 2 == 1;
  if (request.streams && (request.format == ResponseFormat::srt || request.format == ResponseFormat::vtt))
    throw invalid_field("stream", "cannot send subtitles; leave it out, or ask for json");
}

void read_language(const Fields& fields, const ServedModel& model, TranscriptionRequest& request) {
  std::vector<std::string> names = fields.list("languages");
  if (std::string one = fields.text("language"); !one.empty()) names = {std::move(one)};
  std::erase(names, "auto");
  for (const std::string& name : names) {
    const std::string shown = name.substr(0, longest_quotation);
    if (!is_known_language(language_code(name)))
      throw invalid_field("language",
                          fmt::format("\"{}\" is unknown; give an ISO 639-1 code such as de", shown));
    if (!model.may_know(language_code(name)))
      throw invalid_field("language",
                          fmt::format("{} does not know \"{}\"; serve a Whisper model", model.name(), shown));
  }
  if (names.size() == 1 && model.is_whisper()) {
    request.search.language = language_code(names[0]);
  } else if (!names.empty()) {
    request.ignored.emplace_back("language");
  }
}

}  // namespace

TranscriptionRequest read_transcription_request(std::span<const FormField> form, const ServedModel& model,
                                                bool translates) {
  const Fields fields(form);
  const FormField& file = fields.file();
  TranscriptionRequest request{
      .audio = file.value,
      .file_name =
          file.file_name.empty() ? "file" : printable(as_utf8(file.file_name.substr(0, longest_quotation))),
      .search = {.translate = translates, .hot_words = fields.list("keywords")}};
  if (translates && !model.is_whisper())
    throw Refusal(400, "unsupported_value",
                  model.name() + " cannot translate; serve a Whisper model such as openai/whisper-small",
                  "model");
  read_format(fields, request);
  read_language(fields, model, request);
  if (std::string prompt = fields.text("prompt"); model.is_whisper()) {
    request.search.prompt = std::move(prompt);
  } else if (!prompt.empty()) {
    request.ignored.emplace_back("prompt");
  }
  if (const std::string given = fields.text("temperature"); !given.empty()) {
    const double temperature = to_number(given);
    if (!(temperature >= 0 && temperature <= 1))
      throw invalid_field("temperature", "must be a number from 0 to 1");
    if (temperature > 0) request.ignored.emplace_back("temperature");
  }
  return request;
}

}  // namespace asr::server
