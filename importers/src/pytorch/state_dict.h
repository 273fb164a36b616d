#pragma once

#include <string>

#include "asr/models/safetensors.h"

namespace asr::pytorch {

/// Reads a dict of tensors that torch.save wrote, as a zip archive or in the format from before PyTorch 1.6.
/// No code in the file is run. Contiguous tensors share the file's memory, and others are copied. Errors call
/// the file `file_name`.
StoredTensors read_state_dict(const std::string& file_name, const MappedFile& file);

}  // namespace asr::pytorch
