#pragma once

#include <span>
#include <string>

namespace asr::app {

/// `asr deepspeech`: the flags of DeepSpeech.py or of its client, translated into our subcommands' options.
int run_as_deepspeech(std::span<const std::string> arguments);

}  // namespace asr::app
