#include "asr/inference/manifest_audio.h"

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/data/audio_names.h"

namespace asr {
namespace {

std::vector<std::string> files_in(const std::string& folder) {
  std::vector<std::string> files = files_under(folder, &is_recording);
  require(!files.empty(), "{}: there are no audio files in this folder", folder);
  return files;
}

}  // namespace

std::string audio_file(const Utterance& row) { return row.audio == "-" ? standard_input_path() : row.audio; }

AudioInput audio_of(const Utterance& row) { return AudioInput::file(audio_file(row), row.excerpt); }

std::vector<AudioInput> audio_of(const Manifest& rows) {
  std::vector<AudioInput> inputs;
  inputs.reserve(rows.utterances.size());
  for (const Utterance& row : rows.utterances) inputs.push_back(audio_of(row));
  return inputs;
}

void report_row_error(const Utterance& row, const std::exception_ptr& error, RowErrorHandler on_error) {
  try {
    std::rethrow_exception(error);
  } catch (const Error& held) {
    on_error(row, held);
  }
}

void transcribe_rows(const Recognizer& recognizer, const Manifest& rows,
                     FunctionRef<void(const Utterance&, const Recognition&)> on_result,
                     RowErrorHandler on_error, const TranscribeOptions& options) {
  const auto deliver = [&](std::size_t index, const Recognition& result) {
    if (result.error) {
      report_row_error(rows.utterances[index], result.error, on_error);
    } else {
      on_result(rows.utterances[index], result);
    }
  };
  recognizer.transcribe_each(audio_of(rows), deliver, options);
}

Manifest list_recordings(std::span<const std::string> paths) {
  Manifest inputs;
  for (const std::string& path : paths) {
    for (const std::string& file : is_folder(path) ? files_in(path) : std::vector{path}) {
      // Opening a pipe would wait for a writer, so one that is merely found in a folder is skipped.
      if (std::error_code absent; file != path && std::filesystem::is_other(file, absent)) {
        inputs.skipped.push_back(
            {{}, file + ": is a pipe or a device, not a file; to read it, name it by itself"});
      } else {
        inputs.utterances.push_back({.audio = file});
      }
    }
  }
  return inputs;
}

}  // namespace asr
