// Tests models whose weights are stored in int8 or bf16, on the device under test.

#include "asr/core/file.h"
#include "asr/models/recognizer.h"
#include "support/catch.h"
#include "support/files.h"
#include "support/machine.h"
#include "support/process.h"
#include "support/tones.h"

namespace asr::test {

TEST_CASE("Models of format version 2 transcribe at every precision", "[narrow-weights]") {
  for (const Precision precision : {Precision::automatic, Precision::int8, Precision::f32, Precision::bf16}) {
    for (const std::string type : {"int8", "bf16"}) {
      CAPTURE(precision, type);
      Context ctx(tested_device(), strict(precision));
      const Recognizer recognizer(ctx, stored_file(type + "-v2.safetensors"));
      CHECK(recognizer.transcribe(speak("cab bba c")).text == "cab bba c");
      const bool is_cpu = ctx.device() == Device::cpu();
      const bool wants_int8 =
          precision == Precision::int8 || (precision == Precision::automatic && type == "int8");
      CHECK((recognizer.info().precision == Precision::int8) == (is_cpu && wants_int8));
      if (!is_cpu && wants_int8) CHECK(recognizer.info().precision == Precision::bf16);
      if (type == "int8") CHECK(recognizer.notes().at(0) == Mentions{"stored", "int8"});
    }
  }
}

TEST_CASE("Training refuses the int8 precision, but starts from an int8 file", "[narrow-weights]") {
  const Scratch folder;
  folder.write("a.wav", wav_bytes(speak("cab")));
  const Arguments train{"train",
                        "--init",
                        stored_file("int8-v2.safetensors"),
                        "--epochs=1",
                        "--best-by=last",
                        "--device",
                        to_string(tested_device()),
                        "--train",
                        folder.write("train.csv", "wav_filename,transcript\na.wav,cab\n")};
  const Outcome refused = run_asr(train + Arguments{"--precision=int8", "--out", folder / "refused"});
  CHECK(refused.status != 0);
  CHECK(refused.err == Mentions{"int8 is only for decoding"});
  REQUIRE(run_asr(train + Arguments{"--out", folder / "run"}).status == 0);
  CHECK(run_asr({"decode", "--model", folder / "run", folder / "a.wav"}).out == "cab\n");
}

}  // namespace asr::test
