#include "streaming/word_join.h"

#include "asr/core/words.h"
#include "support/catch.h"

namespace asr::test::word_join {
namespace {

// Each word takes 0.3 s.
std::vector<Word> said_at(double start, std::string_view sentence) {
  std::vector<Word> words;
  for (const std::string_view word : words_of(sentence)) {
    words.push_back({std::string(word), start, start + 0.3});
    start += 0.3;
  }
  return words;
}

// The committed words end at 10 s.
std::string new_text(std::string_view committed, std::string_view pending, double start,
                     std::string_view heard) {
  const double first = 10 - (0.3 * static_cast<double>(words_of(committed).size()));
  std::string text;
  for (const Word& word :
       words_after(said_at(first, committed), said_at(10, pending), said_at(start, heard))) {
    CHECK(word.start >= 9.999);
    text += (text.empty() ? "" : " ") + word.text;
  }
  return text;
}

}  // namespace

TEST_CASE("A window's words join the committed ones, though their times drift", "[streaming]") {
  const double drift = GENERATE(-0.25, 0.0, 0.25);
  CHECK(new_text("we saw the", "old house", 9.1 + drift, "We saw the old house today") == "old house today");
  CHECK(new_text("she said that", "that was all", 9.1 + drift, "she said that that was all") ==
        "that was all");
  CHECK(new_text("hello every one", "come in", 9.4 + drift, "Hello, everyone. Come in") == "Come in");
  CHECK(new_text("ça va ?", "", 9.1 + drift, "ça va ?").empty());
}

TEST_CASE("A window that respells or omits the committed words loses no new one", "[streaming]") {
  CHECK(new_text("ask Siobhan", "about it", 9.1, "ask she von about it") == "about it");
  CHECK(new_text("it was over", "and over again", 10, "and over again") == "and over again");
  CHECK(new_text("thank", "", 9.7, "thank you") == "you");
  CHECK(new_text("yes", "", 11.5, "yes") == "yes");
}

}  // namespace asr::test::word_join
