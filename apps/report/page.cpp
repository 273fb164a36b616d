#include "report/page.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "asr/core/error.h"
#include "asr/data/audio_stream.h"
#include "report/html.h"
#include "report/spectrogram.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

constexpr std::string_view page_head = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --faint: #8884; --quiet: #6b7280; --said: #009e7333; --got: #d55e0033 }
@media (prefers-color-scheme: dark) { :root { --quiet: #9ca3af; --said: #009e7366; --got: #d55e0066 } }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 76em; margin: 1.5em auto; padding: 0 1em; overflow-wrap: anywhere }
h1, h2, h3, p, figure { margin: 0 0 .4em }
h2 { margin-top: 1.2em }
h3 { font-size: 1em }
.charts, .rows { display: grid; gap: 1em; grid-template-columns: repeat(auto-fill, minmax(min(22em, 100%), 1fr)) }
.rows { grid-template-columns: repeat(auto-fill, minmax(min(32em, 100%), 1fr)); margin-top: 1em }
figure, article { border: 1px solid var(--faint); border-radius: 6px; padding: .7em .9em; margin: 0; min-width: 0 }
svg text { font-size: 11px; fill: var(--quiet) }
polyline { fill: none; stroke-width: 1.5; stroke-linejoin: round }
.grid { stroke: var(--faint) }
figcaption span { margin-right: 1em }
figcaption i { display: inline-block; width: 1em; height: 3px; margin-right: .35em; vertical-align: middle }
small, th { color: var(--quiet); font-weight: normal; text-align: left; white-space: nowrap }
th, td { padding: 0 .8em 0 0; vertical-align: top }
del, ins { text-decoration: none; border-radius: 3px; padding: 0 .15em }
del { background: var(--said); border-bottom: 2px solid #009e73 }
ins { background: var(--got); border-bottom: 2px dotted #d55e00 }
.scroll { overflow-x: auto; margin-top: .5em }
.sound { position: relative; height: 148px }
.sound img { display: block; width: 100%; height: 112px }
.sound span { position: absolute; top: 0; height: 112px; box-sizing: border-box; border: solid #fffc; border-width: 0 1px }
.sound bdi { position: absolute; top: 114px; font-size: 12px; white-space: nowrap }
.sound span:nth-of-type(even) bdi { top: 129px }
details { margin-top: 1.5em }
pre { overflow-x: auto }
</style>
)";

// Returns the words of the reference or of the hypothesis as HTML, with the errors highlighted.
std::string marked_words(std::span<const WordPair> pairs, bool of_reference) {
  std::string html;
  for (const auto& [reference, hypothesis] : pairs) {
    const std::string& word = of_reference ? reference : hypothesis;
    if (word.empty()) continue;
    html += reference == hypothesis
                ? escaped(word) + " "
                : fmt::format("<{0}>{1}</{0}> ", of_reference ? "del" : "ins", escaped(word));
  }
  return html;
}

std::string spectrogram_html(const Evaluation::Row& row) {
  constexpr Index most_seconds = 30;
  constexpr double pixels_a_second = 70;  // This minimum scale keeps word labels from overlapping.
  constexpr Index most_samples = most_seconds * spectrogram_rate;
  std::vector<float> samples;
  try {
    AudioStream audio(audio_file(row.input), spectrogram_rate, row.input.excerpt);
    for (auto block = audio.next(); !block.empty() && std::ssize(samples) <= most_samples;
         block = audio.next())
      samples.insert(samples.end(), block.begin(), block.end());
  } catch (const Error& error) {
    return "<p>" + escaped(describe(error)) + "</p>";
  }
  const bool is_cut = std::ssize(samples) > most_samples;
  if (is_cut) samples.resize(most_samples);
  const double seconds = static_cast<double>(samples.size()) / spectrogram_rate;
  std::string words;
  for (const Word& word : row.timed) {
    if (word.start >= seconds) break;
    words += fmt::format(
        R"(<span style="left:{:.2f}%;width:{:.2f}%" title="{:.2f} to {:.2f} s, confidence {:.2f}"><bdi>{}</bdi></span>)",
        100 * word.start / seconds, 100 * (std::min(word.end, seconds) - word.start) / seconds, word.start,
        word.end, word.confidence, escaped(word.text));
  }
  return fmt::format(
      R"(<div class="scroll"><div class="sound" style="min-width:{:.0f}px"><img alt="Spectrogram" src="{}">{}</div></div>)"
      "<small>{}{:.1f} s</small>",
      pixels_a_second * seconds, png_data_url(spectrogram_png(samples)), words, is_cut ? "The first " : "",
      seconds);
}

std::string row_html(const Evaluation::Row& row) {
  const std::vector<WordPair> pairs = paired_words(row.input.text, row.hypothesis);
  const std::string from =
      row.input.excerpt.is_whole() ? "" : fmt::format(" from {:g} s", row.input.excerpt.start);
  return fmt::format(
      R"(<article><h3><bdi>{}</bdi>{} <small>errors: {}, words: {}</small></h3><table><tr><th>reference<td dir="auto">{})"
      R"(<tr><th>hypothesis<td dir="auto">{}</table>{}</article>)"
      "\n",
      escaped(row.input.audio), from, row.words.total(), row.words.reference_length,
      marked_words(pairs, true), marked_words(pairs, false), spectrogram_html(row));
}

}  // namespace

std::string evaluation_html(const std::string& name, const Evaluation& evaluation, Index worst) {
  std::string rows;
  for (const Evaluation::Row& row : evaluation.worst(worst)) rows += row_html(row);
  return fmt::format("<h2>{} <bdi>{}</bdi></h2>\n<p>{}.</p>\n<div class=\"rows\">\n{}</div>\n",
                     rows.empty() ? "No word errors in" : "Worst utterances of", escaped(name),
                     escaped(evaluation.summary()), rows);
}

bool is_report_page(const std::filesystem::path& path) {
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return false;
  std::string start(std::string_view(page_head).size(), '\0');
  std::ifstream(path).read(start.data(), std::ssize(start));
  return start == page_head;
}

std::string report_page(const std::string& title, const History& history, const std::string& more,
                        const std::string& settings) {
  std::string html =
      fmt::format("{0}<title>{1}</title>\n<h1><bdi>{1}</bdi></h1>\n<p>{2}</p>\n<div class=\"charts\">\n",
                  page_head, escaped(title), escaped(history.summary));
  for (const Chart& chart : history.charts) html += to_html(chart, history.last_step);
  html += "</div>\n" + more;
  if (settings.empty()) return html;
  html += "<details><summary>Settings</summary><pre>";
  std::istringstream lines(settings);
  for (std::string line; std::getline(lines, line);) html += escaped(line) + "\n";
  return html + "</pre></details>\n";
}

}  // namespace asr::app
