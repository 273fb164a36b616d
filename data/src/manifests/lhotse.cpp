// Reads Lhotse cuts. A cut is a segment of a recording, and the times of its supervisions are relative to the
// cut's start.

#include "manifests/lhotse.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "asr/core/check.h"

namespace asr {
namespace {

// Lhotse writes one channel as a number, and several as a list.
std::vector<int> channels_in(const nlohmann::json& value) {
  return value.is_array() ? value.get<std::vector<int>>() : std::vector{value.get<int>()};
}

// Builds the utterance for `part`, which is either the cut itself or one of its supervisions.
Utterance lhotse_utterance(const nlohmann::json& cut, const nlohmann::json& part, const Rows& rows) {
  Utterance utterance{.id = part.value("id", "")};
  if (rows.wants_text()) {
    require(part.contains("text") && part["text"].is_string(),
            "the cut has no supervision with a text; add one");
    utterance.text = part["text"];
  }
  if (part.contains("speaker") && part["speaker"].is_string()) utterance.speaker = part["speaker"];
  if (!rows.wants_audio()) return utterance;

  require(cut.contains("recording"),
          "the cut has no recording of its own; give cuts from before any mixing or padding");
  const nlohmann::json& recording = cut["recording"];
  require(recording.value("transforms", nlohmann::json()).empty(),
          "the cut's recording is transformed, as by a change of speed; give cuts from before that");
  const std::vector<int> wanted = channels_in(part.value("channel", cut.value("channel", nlohmann::json(0))));
  for (const nlohmann::json& source : recording.at("sources")) {
    const std::vector<int> held = channels_in(source.at("channels"));
    const auto found = std::ranges::find(held, wanted.at(0));
    if (found == held.end()) continue;
    require(source.at("type") == "file", "the cut's audio is not a file; write it out with save_audios");
    require(wanted.size() == 1 || wanted == held,
            "the cut has some of its recording's channels; give it one, or all");
    utterance.audio = source.at("source");
    if (wanted.size() < held.size()) utterance.excerpt.channel = static_cast<int>(found - held.begin()) + 1;
  }
  Excerpt& excerpt = utterance.excerpt;
  excerpt.start = cut.at("start").get<double>() + (&part == &cut ? 0 : part.at("start").get<double>());
  const double end = excerpt.start + part.at("duration").get<double>();
  if (std::abs(excerpt.start) < 1e-6) excerpt.start = 0;  // A start this close to 0 is a rounding error.
  if (excerpt.start > 0 || end < recording.at("duration").get<double>() - 1e-3) excerpt.end = end;
  return utterance;
}

}  // namespace

bool is_lhotse_cut(const nlohmann::json& object) {
  return object.is_object() && (object.contains("supervisions") || object.contains("tracks"));
}

void read_lhotse_cut(Rows& rows, Index line, const nlohmann::json& cut) {
  const auto read = [&](const nlohmann::json& part) {
    try {
      rows.add(line, lhotse_utterance(cut, part, rows));
    } catch (const Error& error) {
      rows.skip(line, error.what());
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      rows.skip(line,
                fmt::format("this is not a cut as Lhotse writes one ({}); write it again", error.what()));
    }
  };
  const auto supervisions = cut.find("supervisions");
  if (supervisions == cut.end() || supervisions->empty()) {
    read(cut);
  } else {
    std::for_each(supervisions->begin(), supervisions->end(), read);
  }
}

}  // namespace asr
