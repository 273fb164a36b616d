#pragma once

// Connects the rows of a manifest to a `Recognizer`.

#include "asr/core/error.h"
#include "asr/core/function_ref.h"
#include "asr/data/manifest.h"
#include "asr/models/recognizer.h"

namespace asr {

/// Is told of a row whose audio could not be read or decoded. The other rows go on.
using RowErrorHandler = FunctionRef<void(const Utterance& row, const Error& error)>;

/// The file to open for a row. The name "-" means standard input.
std::string audio_file(const Utterance& row);
AudioInput audio_of(const Utterance& row);
std::vector<AudioInput> audio_of(const Manifest& rows);

/// Transcribes the rows in order, calling either `on_result` or `on_error` for each.
void transcribe_rows(const Recognizer& recognizer, const Manifest& rows,
                     FunctionRef<void(const Utterance& row, const Recognition& result)> on_result,
                     RowErrorHandler on_error, const TranscribeOptions& options = {});

/// Passes the `Error` that `error` holds to the handler.
void report_row_error(const Utterance& row, const std::exception_ptr& error, RowErrorHandler on_error);

/// Lists recordings as a manifest with no transcripts. A folder stands for the audio files in it and its
/// subfolders.
Manifest list_recordings(std::span<const std::string> paths);

}  // namespace asr
