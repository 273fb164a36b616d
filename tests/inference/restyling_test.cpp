#include "asr/inference/restyling.h"

#include "support/catch.h"

namespace asr::test {

TEST_CASE("A bare transcript gets the draft's case and punctuation, and keeps its own words", "[text]") {
  Restyler restyler;
  for (const char* draft : {"Well, I met Anna.", "Then I left."}) restyler.learn_from(draft);
  for (const auto& [text, draft, wanted] : std::vector<std::array<std::string, 3>>{
           {"well i met anna did you", "Well, I met Anna. Did you?", "Well, I met Anna. Did you?"},
           {"WELL I MET ANNA", "Well, I met Anna.", "Well, I met Anna."},
           {"billy loves paris", "Really loves Harris.", "Billy loves Paris."},
           {"i saw mister smith", "I saw Mr. Smith.", "I saw mister Smith."},
           {"so i met anna", "", "So I met Anna."},
           {"so i met anna", "Quite, Unrelated: Words?", "So I met Anna."},
           {"it's 3.5 o'clock", "It's three o'clock!", "It's 3.5 o'clock!"},
           {"We use NumPy here", "We use numpy, here.", "We use NumPy, here."},
           {"yes; we do.", "Yes, we do!", "Yes; we do."},
           {"wir sehen den bären", "Wir sehen den Bären.", "Wir sehen den Bären."},
           {"then i left", "Then I left", "Then I left."},
           {"ça va ?", "Ça va?", "Ça va ?"},
           {"it rose by 50%", "It rose by 50%.", "It rose by 50%."},
           {"go to the gym we swim", "Go to the dream. We swim.", "Go to the gym. We swim."},
           {"ΚΑΛΟΣ ΦΙΛΟΣ", "", "Καλος φιλος."},
           {"qué pasa", "¿Qué pasa?", "¿Qué pasa?"},
           {"你好我很好", "你好，我很好。", "你好，我很好。"}}) {
    CHECK(restyler.restyle(text, draft, Restyler::lacks(text)) == wanted);
  }
  CHECK(Restyler(TextRules::Style::turkish).restyle("İKİNCİ KAPI", "Birinci kapı.", {true, true}) ==
        "İkinci kapı.");
  for (const char* text : {"Yes, we do.", "你好。"})
    CHECK_FALSE((Restyler::lacks(text).letter_case || Restyler::lacks(text).punctuation));
}

}  // namespace asr::test
