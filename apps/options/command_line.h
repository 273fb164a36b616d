#pragma once

// A thin wrapper around the CLI11 argument parser, so that only command_line.cpp has to compile CLI11.

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "asr/core/shape.h"
#include "options/usage_error.h"

namespace CLI {
class App;
}

namespace asr::app {

/// Binds a subcommand's options to variables, which keep their values when an option is not given.
class Options {
 public:
  explicit Options(CLI::App& command) : command_(&command) {}

  /// Lists the options that are defined from now on under this heading in --help. Groups with the same title
  /// are merged, and appear in the order of their first options.
  void group(std::string title) { group_ = std::move(title); }
  /// Returns a copy that defines options under this heading, and leaves this object's heading unchanged. Sets
  /// of options that several subcommands share use it.
  Options in_group(std::string title) const;

  /// Defines an option that takes one string. A name without leading dashes defines a positional argument.
  void text(const std::string& name, const std::string& placeholder, std::string& value,
            const std::string& help);
  void required(const std::string& name, const std::string& placeholder, std::string& value,
                const std::string& help);
  void list(const std::string& name, const std::string& placeholder, std::vector<std::string>& values,
            const std::string& help);
  /// Defines an option that may be repeated, and takes exactly one value each time.
  void repeated(const std::string& name, const std::string& placeholder, std::vector<std::string>& values,
                const std::string& help);
  void choice(const std::string& name, std::string& value, const std::vector<std::string>& choices,
              const std::string& help);
  /// Defines an option with fixed choices, and calls `take` with the index of the one that was given.
  void choice(const std::string& name, const std::vector<std::string>& choices, const std::string& help,
              const std::function<void(std::size_t)>& take);
  /// Defines an option that takes manifest paths. It may be repeated, and commas may separate paths.
  void manifests(const std::string& name, std::vector<std::string>& paths, const std::string& help);
  void flag(const std::string& name, bool& value, const std::string& help);
  void count(const std::string& name, std::optional<Index>& value, Index least, Index most,
             const std::string& help);
  void positive(const std::string& name, std::optional<double>& value, double most, const std::string& help);
  void number(const std::string& name, std::optional<double>& value, double least, double most,
              const std::string& help);
  /// Defines an option that takes a size such as 2G, which sets `bytes`, or a percentage, which sets
  /// `fraction`.
  void amount(const std::string& name, std::size_t& bytes, double& fraction, const std::string& help);

 private:
  /// Returns the subcommand, set up to add its next option to the current group.
  CLI::App& command();

  CLI::App* command_;
  std::string group_ = "Options";
};

/// Runs a parsed subcommand, and returns its exit status.
using Action = std::function<int()>;

struct Subcommand {
  /// A nested subcommand has a name such as "lm build". Its parent, "lm", must come earlier in the list and
  /// have a null `define`.
  std::string name;
  std::string group;  ///< The heading under which the parent command's --help lists it.
  std::string summary;
  std::string example;
  Action (*define)(Options& options);
};

/// Parses a command line, runs the chosen subcommand, and returns its exit status. It also prints help, usage
/// errors, and the shell completions for `asr complete WORDS`.
int dispatch(std::span<const Subcommand> subcommands, std::span<const std::string> arguments);

/// Parses arguments into the variables that `define` binds, without running anything. Throws UsageError.
void parse_options(std::span<const std::string> arguments, const std::function<void(Options&)>& define);

}  // namespace asr::app
