#include "manifests/converter_command.h"

#include <algorithm>
#include <array>
#include <optional>

#include "asr/core/parse.h"
#include "asr/core/words.h"

namespace asr {
namespace {

// A conversion program, with its arguments that change only the encoding of the audio. An argument that ends
// in a colon takes a value.
struct Converter {
  std::string_view program;
  std::string_view harmless;
};

constexpr std::array converters{
    Converter{"cat", ""},
    Converter{"flac", "-c -d -s -cd -dc -cds -dcs --decode --stdout --silent"},
    Converter{"sph2pipe", "-f: -p -u -c:"},
    Converter{"sox",
              "- -q -R -D -G -t: -b: -e: -r: -c: --type: --bits: --encoding: --rate: --channels: rate: "
              "channels: dither remix:"},
    Converter{"ffmpeg",
              "- pipe:1 -i -y -vn -nostdin -hide_banner -f: -ar: -ac: -ab: -acodec: -c:a: -v: -loglevel: "
              "-threads: -map_channel:"},
};

// Splits a shell command into words and removes quotes. Returns nullopt if it uses any other shell syntax.
std::optional<std::vector<std::string>> split_command(std::string_view command) {
  if (command.find_first_of("|;&<>$`\\*?") != std::string_view::npos) return std::nullopt;
  std::vector<std::string> words(1);
  char quote = 0;
  for (const char byte : command) {
    if (quote == 0 && (byte == '"' || byte == '\'')) {
      quote = byte;
    } else if (byte == quote) {
      quote = 0;
    } else if (quote == 0 && (byte == ' ' || byte == '\t')) {
      words.emplace_back();
    } else {
      words.back() += byte;
    }
  }
  std::erase(words, "");
  return quote == 0 && !words.empty() ? std::optional(words) : std::nullopt;
}

// Stores a command's channel selection in `excerpt`. Returns false if it mixes channels or a channel is
// already selected. ffmpeg writes FILE.STREAM.CHANNEL, and counts from 0.
bool take_channel(std::string_view value, Excerpt& excerpt) {
  const double number = value.starts_with("0.0.") ? to_number(value.substr(4)) + 1 : to_number(value);
  if (excerpt.channel != 0 || !(number >= 1 && number < 256)) return false;
  excerpt.channel = static_cast<int>(number);
  return true;
}

}  // namespace

bool read_converter_command(std::string_view command, Utterance& utterance) {
  std::string bare(command.substr(0, command.size() - 1));
  for (const std::string_view quiet : {"2>/dev/null", "2> /dev/null"}) {
    if (const std::size_t at = bare.find(quiet); at != std::string::npos) bare.erase(at, quiet.size());
  }
  const std::optional<std::vector<std::string>> split = split_command(bare);
  if (!split) return false;
  const std::vector<std::string>& words = *split;
  const std::string program = std::filesystem::path(words[0]).filename().string();
  const std::span<const Converter> known = converters;
  const auto converter = std::ranges::find(known, program, &Converter::program);
  if (converter == known.end()) return false;

  const std::vector<std::string_view> harmless = words_of(converter->harmless);
  std::vector<std::string> files;
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (std::ranges::count(harmless, words[i] + ":") == 0 || i + 1 == words.size()) {
      if (std::ranges::count(harmless, words[i]) == 0) files.push_back(words[i]);
      continue;
    }
    const std::string& option = words[i];
    const std::string& value = words[++i];
    if ((program == "sph2pipe" && option == "-c") || option == "remix" || option == "-map_channel") {
      if (!take_channel(value, utterance.excerpt)) return false;
    }
    // A rate given before sox's input file overrides the file's own rate, and so changes the audio.
    if (files.empty() && (option == "-r" || option == "--rate")) return false;
  }
  if (files.size() != 1 || files[0].starts_with('-')) return false;
  utterance.audio = files[0];
  return true;
}

}  // namespace asr
