#include "asr/inference/subtitles.h"

#include <fmt/ranges.h>

#include "asr/core/random.h"
#include "asr/core/words.h"
#include "support/catch.h"

namespace asr::test {
namespace {

// Times the words at an even pace. The word "_" is a pause of a second.
std::vector<Word> spoken_evenly(std::string_view text, double seconds_a_character = 0.06) {
  std::vector<Word> words;
  double now = 0;
  for (const std::string_view word : words_of(text)) {
    const double start = now;
    now += word == "_" ? 1 : seconds_a_character * static_cast<double>(characters_of(word).size() + 1);
    if (word != "_") words.push_back({std::string(word), start, now - seconds_a_character});
  }
  return words;
}

// Shows a line break as "/", and the end of a subtitle as "|".
std::string breaks_in(std::string_view text, double seconds_a_character = 0.06) {
  std::string shown;
  for (const Cue& cue : cues_of(spoken_evenly(text, seconds_a_character), 1000))
    shown += fmt::format("{}|", fmt::join(cue.lines, "/"));
  return shown;
}

// Checks the rules that hold for any text, in which every character of three bytes is wide.
void check_subtitle_rules(const std::vector<Word>& words) {
  std::string expected;
  for (const Word& word : words) expected += word.text;
  std::string shown;
  double last_end = 0;
  for (const Cue& cue : cues_of(words, 1e6)) {
    CAPTURE(cue.lines);
    CHECK(
        (cue.start >= last_end && cue.end > cue.start && cue.end - cue.start <= 7 && cue.lines.size() <= 2));
    last_end = cue.end;
    for (const std::string& line : cue.lines) {
      const std::vector<std::string_view> characters = characters_of(line);
      CHECK((line.size() + characters.size()) / 2 <= 42);
      CHECK(std::string_view("。、」ーっ").find(characters.front()) == std::string_view::npos);
      CHECK(characters.back() != "「");
      shown += line;
    }
  }
  std::erase(shown, ' ');
  CHECK(shown == expected);
}

}  // namespace

TEST_CASE("Subtitles break at sentences and clauses, into lines of like width", "[subtitles]") {
  CHECK(breaks_in("We met Mr. Smith at noon. \"Is it far?\" he asked us both.", 0.1) ==
        "We met Mr. Smith at noon.|\"Is it far?\"|he asked us both.|");
  CHECK(breaks_in("When the rain had finally stopped that evening, we walked down to the harbour and watched "
                  "the boats come in.") ==
        "When the rain had finally/stopped that evening,|we walked down to the harbour/and watched the boats "
        "come in.|");
  CHECK(breaks_in("Il est déjà bien tard, non ? Oui, il faut rentrer.") ==
        "Il est déjà bien tard, non ?|Oui, il faut rentrer.|");
  CHECK(breaks_in("").empty());
}

TEST_CASE("No word is left alone in a subtitle or on a line", "[subtitles]") {
  for (std::string text = "Word"; text.size() < 200;) {
    for (const Cue& cue : cues_of(spoken_evenly((text += " word") + " end."), 1000)) {
      for (const std::string& line : cue.lines) CHECK(words_of(line).size() > 2);
    }
  }
  CHECK(breaks_in("I think that we should _ go.") == "I think that we should go.|");
  CHECK(breaks_in("i think that we should _ go") == "i think that we should|go|");
}

TEST_CASE("A short subtitle stays for a second, or shares one with its neighbour", "[subtitles]") {
  const std::vector<Word> answers{{"YES", 0.5, 0.75}, {"NO", 3, 3.125}, {"YES", 5, 5.25}};
  const std::vector<Cue> cues = cues_of(answers, 5.5);
  REQUIRE(cues.size() == 3);
  CHECK(std::vector{cues[0].end, cues[1].end, cues[2].end} == std::vector{1.5, 4.0, 5.5});
  CHECK(breaks_in("No. I never said that. You must be mistaken.") ==
        "No. I never said that.|You must be mistaken.|");
}

TEST_CASE("Chinese and Japanese fit their lines, and punctuation stays with its text", "[subtitles]") {
  CHECK(breaks_in("今天下午我们先去公园散步，然后到河边的小店喝茶。吃完以后大家一起看电影。", 0.2) ==
        "今天下午我们先去公园散步，/然后到河边的小店喝茶。|吃完以后大家一起看电影。|");
  CHECK(breaks_in("私は毎朝駅前のカフェで新聞を読みながらコーヒーを飲みます。", 0.15) ==
        "私は毎朝駅前のカフェで新聞を/読みながらコーヒーを飲みます。|");
  Random random(1);
  const std::vector<std::string> parts{"天",   "気",     "の",    "コー", "行っ", "た。",
                                       "は、", "「本」", "GPU版", "日 ",  "word "};
  for (int trial = 0; trial < 20; ++trial) {
    std::string text;
    for (int i = 0; i < 80; ++i) text += parts[random.below(trial % 2 == 0 ? std::ssize(parts) : 5)];
    check_subtitle_rules(spoken_evenly(text, 0.05 + (0.02 * trial)));
  }
}

}  // namespace asr::test
