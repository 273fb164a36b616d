#include "commands.h"

#include <array>

#include "deepspeech/command.h"

namespace asr::app {

// NOLINTNEXTLINE(misc-no-recursion): asr deepspeech runs native commands, never itself
int run_command(std::span<const std::string> arguments) {
  // `asr deepspeech` has its own parser, because DeepSpeech's flags follow other syntax rules.
  if (!arguments.empty() && arguments[0] == "deepspeech") return run_as_deepspeech(arguments.subspan(1));
  const std::array subcommands{
      Subcommand{"decode", "Inference", "Transcribe audio files or a live stream (speech-to-text).",
                 "asr decode --format srt talk.mp4", define_decode},
      Subcommand{"align", "Inference", "Forced alignment: find the word timestamps of a known transcript.",
                 "asr align --model runs/first --transcript talk.txt --format srt talk.wav", define_align},
      Subcommand{"eval", "Inference", "Measure a model's word and character error rates (WER and CER).",
                 "asr eval --model runs/first --manifest test.csv", define_eval},
      Subcommand{"serve", "Inference",
                 "Run a server with OpenAI's transcription API, live captions and a web page.",
                 "asr serve --port 8000", define_serve},
      Subcommand{"check", "Training",
                 "Validate a data set: print statistics, and list the rows that training would skip.",
                 "asr check train.csv --test test.csv --write-alphabet alphabet.txt", define_check},
      Subcommand{"segment", "Training",
                 "Cut long recordings into a manifest of short spans, with their text or a draft of it.",
                 "asr segment talk.mp3 --transcript talk.srt --out talk.jsonl", define_segment},
      Subcommand{"train", "Training", "Train or fine-tune a model. Repeating the command resumes the run.",
                 "asr train --train train.csv --dev dev.csv --out runs/first", define_train},
      Subcommand{"report", "Training",
                 "Write an HTML page with a run's training curves and worst utterances.",
                 "asr report runs/first", define_report},
      Subcommand{"splice", "Training",
                 "Augment a data set by concatenating its recorded words in new orders.",
                 "asr splice --model runs/first --manifest train.csv --out spliced", define_splice},
      Subcommand{"info", "Models", "Print a model's architecture, features, vocabulary and tensors.",
                 "asr info runs/first", define_info},
      Subcommand{"convert", "Models",
                 "Convert any supported model, such as DeepSpeech's, to one .safetensors file, or export one "
                 "for transformers.",
                 "asr convert output_graph.pbmm --out model.safetensors", define_convert},
      Subcommand{"lm", "Models", "Build, score and tune n-gram language models.",
                 "asr lm build text.txt --out words.lm", nullptr},
      Subcommand{"lm build", "Subcommands", "Estimate an n-gram language model from text.",
                 "asr lm build train.csv more.txt --out words.lm", define_lm_build},
      Subcommand{"lm score", "Subcommands",
                 "Print each sentence's log10 probability, and the overall perplexity.",
                 "asr lm score --lm words.lm < held-out.txt", define_lm_score},
      Subcommand{"lm tune", "Subcommands",
                 "Search for the language model weight and word insertion bonus with the lowest WER, and "
                 "save them with the language model.",
                 "asr lm tune --model runs/first --lm words.lm --manifest dev.csv", define_lm_tune},
      Subcommand{"deepspeech", "Other",
                 "Run with the flags of Mozilla's DeepSpeech.py or of its deepspeech client.", "", nullptr},
      Subcommand{"doctor", "Other", "Check that the CPU, the GPUs and their libraries work.",
                 "asr doctor --self-test", define_doctor},
  };
  return dispatch(subcommands, arguments);
}

}  // namespace asr::app
