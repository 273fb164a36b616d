#include <array>
#include <csignal>
#include <cstdlib>
#include <new>

#include "commands.h"
#include "console.h"

int main(int argc, char** argv) {
  using namespace asr::app;
  // cuDNN's LSTM repeats its results only with this, which cuBLAS reads when it starts.
  setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:2", 0);
  // NCCL then takes all its memory as it starts, before a pool can preallocate the card.
  setenv("NCCL_RUNTIME_CONNECT", "0", 0);
  // A write past ulimit -f then fails with a message, as on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const std::array subcommands{
        Subcommand{"check", "Describe a corpus, and list the rows that training would skip.",
                   "asr check train.csv --test test.csv --write-alphabet alphabet.txt", define_check},
        Subcommand{"train", "Train or fine-tune a model; the same command again resumes.",
                   "asr train --train train.csv --dev dev.csv --out runs/first", define_train},
        Subcommand{"decode", "Transcribe recordings.",
                   "asr decode --model runs/first --format json hello.wav", define_decode},
        Subcommand{"eval", "Measure a model's word and character error rates.",
                   "asr eval --model runs/first --manifest test.csv", define_eval},
        Subcommand{"align", "Find the times of a known transcript's words.",
                   "asr align --model runs/first --transcript talk.txt --format srt talk.wav", define_align},
        Subcommand{"lm", "Build, score and tune language models.", "asr lm build text.txt --out words.lm",
                   nullptr},
        Subcommand{"lm build", "Make a language model from text.",
                   "asr lm build train.csv more.txt --out words.lm", define_lm_build},
        Subcommand{"lm score", "Give sentences' log10 probabilities, and their perplexity.",
                   "asr lm score --lm words.lm < held-out.txt", define_lm_score},
        Subcommand{"lm tune", "Find a language model's best weight and word bonus, and store them with it.",
                   "asr lm tune --model runs/first --lm words.lm --manifest dev.csv", define_lm_tune},
        Subcommand{"info", "Describe a model.", "asr info runs/first", define_info},
        Subcommand{"doctor", "Check the processor, the GPUs and their libraries.", "asr doctor --self-test",
                   define_doctor},
    };
    return dispatch(subcommands, argc, argv);
  } catch (const std::bad_alloc&) {
    print_error("out of memory; use smaller batches or shorter recordings");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return 1;
}
