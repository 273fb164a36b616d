#include "commands.h"

#include <array>

#include "deepspeech/command.h"

namespace asr::app {

// NOLINTNEXTLINE(misc-no-recursion): asr deepspeech runs native commands, never itself
int run_command(std::span<const std::string> arguments) {
  // Its flags are spelt in ways that no other subcommand's are.
  if (!arguments.empty() && arguments[0] == "deepspeech") return run_as_deepspeech(arguments.subspan(1));
  const std::array subcommands{
      Subcommand{"check", "Describe a corpus, and list the rows that training would skip.",
                 "asr check train.csv --test test.csv --write-alphabet alphabet.txt", define_check},
      Subcommand{"train", "Train or fine-tune a model; the same command again resumes.",
                 "asr train --train train.csv --dev dev.csv --out runs/first", define_train},
      Subcommand{"decode", "Transcribe recordings.", "asr decode --model runs/first --format json hello.wav",
                 define_decode},
      Subcommand{"eval", "Measure a model's word and character error rates.",
                 "asr eval --model runs/first --manifest test.csv", define_eval},
      Subcommand{"report", "Show a run's curves and its worst utterances, as one HTML page.",
                 "asr report runs/first", define_report},
      Subcommand{"align", "Find the times of a known transcript's words.",
                 "asr align --model runs/first --transcript talk.txt --format srt talk.wav", define_align},
      Subcommand{"splice", "Make more training data, by joining a corpus's words in new orders.",
                 "asr splice --model runs/first --manifest train.csv --out spliced", define_splice},
      Subcommand{"lm", "Build, score and tune language models.", "asr lm build text.txt --out words.lm",
                 nullptr},
      Subcommand{"lm build", "Make a language model from text.",
                 "asr lm build train.csv more.txt --out words.lm", define_lm_build},
      Subcommand{"lm score", "Give sentences' log10 probabilities, and their perplexity.",
                 "asr lm score --lm words.lm < held-out.txt", define_lm_score},
      Subcommand{"lm tune", "Find a language model's best weight and word bonus, and store them with it.",
                 "asr lm tune --model runs/first --lm words.lm --manifest dev.csv", define_lm_tune},
      Subcommand{"info", "Describe a model.", "asr info runs/first", define_info},
      Subcommand{"convert", "Write any model, DeepSpeech's too, as one file of ours.",
                 "asr convert output_graph.pbmm --out model.safetensors", define_convert},
      Subcommand{"deepspeech", "Stand in for DeepSpeech.py, or for the deepspeech client, with their flags.",
                 "", nullptr},
      Subcommand{"doctor", "Check the processor, the GPUs and their libraries.", "asr doctor --self-test",
                 define_doctor},
  };
  return dispatch(subcommands, arguments);
}

}  // namespace asr::app
