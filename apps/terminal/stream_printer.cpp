#include "terminal/stream_printer.h"

#include <algorithm>
#include <iostream>

#include "asr/core/terminal.h"
#include "asr/core/words.h"
#include "asr/inference/transcript_formats.h"
#include "output/output.h"
#include "terminal/console.h"

namespace asr::app {

StreamPrinter::StreamPrinter(const std::string& input, std::string format, bool json_partials)
    : input_{.audio = input},
      format_(std::move(format)),
      json_partials_(json_partials),
      on_terminal_(!json_partials && stderr_is_terminal()) {}

void StreamPrinter::show(const std::string& text) {
  constexpr std::size_t most_characters = 70;
  if (on_terminal_ && text != partial_) {
    const std::string shown = printable(text);
    const std::vector<std::string_view> characters = characters_of(shown);
    const char* tail = characters.size() > most_characters
                           ? characters[characters.size() - most_characters].data()
                           : shown.c_str();
    // Line wrapping is turned off, so that the next partial result can erase this one.
    std::cerr << "\r\033[K\033[?7l" << tail << "\033[?7h" << std::flush;
  }
  partial_ = text;
}

// A subtitle that has been printed cannot be cut short, so the next one waits for it.
std::vector<Cue> StreamPrinter::next_cues(const Transcript& transcript, double seconds) {
  std::vector<Word> words = transcript.words;
  for (Word& word : words) {
    word.start = std::max(word.start, last_cue_end_);
    word.end = std::max(word.end, word.start);
  }
  std::vector<Cue> cues = cues_of(words, seconds);
  if (!cues.empty()) last_cue_end_ = cues.back().end;
  return cues;
}

void StreamPrinter::print_partial(const Transcript& transcript, double seconds) {
  if (json_partials_ && transcript.text != partial_)
    print_text(to_json_line(input_, seconds, transcript, false));
  show(transcript.text);
}

void StreamPrinter::print_final(const Transcript& transcript, double seconds) {
  show("");
  if (format_ == "text") print_result(printable(transcript.text));
  if (format_ == "json") print_text(to_json_line(input_, seconds, transcript, true));
  if (format_ == "srt") print_text(to_srt(next_cues(transcript, seconds), cues_));
  if (format_ == "vtt")
    print_text((utterances_ == 0 ? vtt_header : "") + to_vtt_cues(next_cues(transcript, seconds)));
  if (format_ == "ctm") print_text(to_ctm(output_name(input_), "1", transcript));
  ++utterances_;
}

void StreamPrinter::print_last(const Transcript& transcript, double seconds) {
  if (utterances_ == 0 || !transcript.words.empty() || !partial_.empty()) print_final(transcript, seconds);
}

}  // namespace asr::app
