#pragma once

// The few kinds of option that subcommands have. Only command_line.cpp pays for compiling CLI11.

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

  /// A name without dashes is positional.
  void text(const std::string& name, const std::string& placeholder, std::string& value,
            const std::string& help);
  void required(const std::string& name, const std::string& placeholder, std::string& value,
                const std::string& help);
  void list(const std::string& name, const std::string& placeholder, std::vector<std::string>& values,
            const std::string& help);
  /// One value each time that it is given.
  void repeated(const std::string& name, const std::string& placeholder, std::vector<std::string>& values,
                const std::string& help);
  void choice(const std::string& name, std::string& value, const std::vector<std::string>& choices,
              const std::string& help);
  /// `take` is given the choice's index.
  void choice(const std::string& name, const std::vector<std::string>& choices, const std::string& help,
              const std::function<void(std::size_t)>& take);
  /// May be given several times, or with commas between paths.
  void manifests(const std::string& name, std::vector<std::string>& paths, const std::string& help);
  void flag(const std::string& name, bool& value, const std::string& help);
  void count(const std::string& name, std::optional<Index>& value, Index least, Index most,
             const std::string& help);
  void positive(const std::string& name, std::optional<double>& value, double most, const std::string& help);
  void number(const std::string& name, std::optional<double>& value, double least, double most,
              const std::string& help);
  /// A size sets `bytes`, and a percentage `fraction`.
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
  std::string name;  ///< "lm build" is a member of the group "lm", which comes before it and has no `define`.
  std::string summary;
  std::string example;
  Action (*define)(Options& options);
};

/// Parses and runs. Help and wrong usage are printed here, as is what `asr complete WORDS` tells a shell.
int dispatch(std::span<const Subcommand> subcommands, std::span<const std::string> arguments);

/// Only parses, into the options that `define` binds. Throws a UsageError.
void parse_options(std::span<const std::string> arguments, const std::function<void(Options&)>& define);

}  // namespace asr::app
