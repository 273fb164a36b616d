#pragma once

// The environment variables that asr shares with the huggingface_hub Python library.

#include <filesystem>
#include <initializer_list>
#include <string>

namespace asr::hub {

/// The value of the first of these environment variables that is set and not empty.
std::string setting(std::initializer_list<const char*> variables);
bool is_on(std::initializer_list<const char*> variables);
std::filesystem::path path_setting(std::initializer_list<const char*> variables,
                                   const std::filesystem::path& otherwise);

bool is_offline();
/// The folder that holds the caches and the token.
std::filesystem::path home_folder();
/// The path of the CA bundle. Empty for the system's certificates.
std::string certificates();

}  // namespace asr::hub
