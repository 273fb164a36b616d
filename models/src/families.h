#pragma once

#include "asr/models/head.h"

namespace asr {

/// The family that an architecture file chooses by having its table, such as [transducer].
struct FamilyTable {
  std::shared_ptr<HeadConfig> config;  ///< Its settings have not been read yet.
  SettingsReader table;
};

/// Returns CTC, with an empty table, if the file has no family's table.
FamilyTable find_family(SettingsReader& root);

}  // namespace asr
