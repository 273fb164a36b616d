#include "options/command_line.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <map>
#include <sstream>

#include "asr/models/architecture.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

// The number at the start of `text`, which is left holding the rest; NaN if there is none.
double take_number(std::string_view& text) {
  double number = std::nan("");
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), number).ptr - text.data());
  return number;
}

// `accept` stores a valid value and returns true.
void add_parsed(CLI::App& command, const std::string& name, const std::string& placeholder,
                const std::string& help, const std::string& wanted,
                const std::function<bool(std::string_view)>& accept) {
  const auto parse = [=](const std::string& text) {
    if (!accept(text)) throw CLI::ValidationError(fmt::format("{} takes {}, not \"{}\"", name, wanted, text));
  };
  command.add_option_function<std::string>(name, parse, help)->type_name(placeholder);
}

// Its placeholder's alternatives, as in "auto|cpu|cuda[:0,1]". Upper case stands for a file or a number.
std::vector<std::string> choices_of(const CLI::Option& option) {
  if (option.get_name() == "--arch" && option.get_expected_min() > 0) return Architecture::presets();
  std::vector<std::string> choices;
  std::istringstream placeholder(option.get_type_name());
  for (std::string choice; std::getline(placeholder, choice, '|');) {
    if (choice[0] >= 'a' && choice[0] <= 'z') choices.push_back(choice.substr(0, choice.find('[')));
  }
  return choices;
}

// For a shell: what the last word may become, a line each. Nothing where a file is wanted.
void print_completions(const CLI::App* command, std::span<const std::string> words) {
  if (words.empty()) return;
  const std::string begun = words.back() == "=" ? "" : words.back();  // bash cuts --option=value in three
  const CLI::Option* awaiting = nullptr;
  for (const std::string& word : words.first(words.size() - 1)) {
    const auto named =
        command->get_subcommands([&](const CLI::App* each) { return each->get_name() == word; });
    if (!named.empty()) command = named[0];
    if (word != "=") awaiting = word.starts_with("--") ? command->get_option_no_throw(word) : nullptr;
  }
  std::vector<std::string> candidates;
  if (awaiting != nullptr && awaiting->get_expected_min() > 0) {
    candidates = choices_of(*awaiting);
  } else if (begun.starts_with('-')) {
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& name : option->get_lnames()) candidates.push_back("--" + name);
    }
  } else {
    for (const CLI::App* each : command->get_subcommands({})) candidates.push_back(each->get_name());
  }
  for (const std::string& candidate : candidates) {
    if (candidate.starts_with(begun)) print_result(candidate);
  }
}

}  // namespace

Options Options::in_group(std::string title) const {
  Options copy = *this;
  copy.group(std::move(title));
  return copy;
}

CLI::App& Options::command() {
  command_->option_defaults()->group(group_);
  return *command_;
}

void Options::text(const std::string& name, const std::string& placeholder, std::string& value,
                   const std::string& help) {
  add_parsed(command(), name, placeholder, help, "a value", [&value](std::string_view text) {
    value = text;
    return !text.empty();
  });
}

void Options::required(const std::string& name, const std::string& placeholder, std::string& value,
                       const std::string& help) {
  text(name, placeholder, value, help);
  command_->get_option(name.substr(0, name.find(',')))->required();
}

void Options::list(const std::string& name, const std::string& placeholder, std::vector<std::string>& values,
                   const std::string& help) {
  command().add_option(name, values, help)->type_name(placeholder);
}

void Options::repeated(const std::string& name, const std::string& placeholder,
                       std::vector<std::string>& values, const std::string& help) {
  list(name, placeholder, values, help);
  command_->get_option(name)->allow_extra_args(false);
}

void Options::choice(const std::string& name, std::string& value, const std::vector<std::string>& choices,
                     const std::string& help) {
  const std::string all = fmt::format("{}", fmt::join(choices, "|"));
  add_parsed(command(), name, all, value.empty() ? help : fmt::format("{} (default: {})", help, value), all,
             [=, &value](std::string_view text) {
               value = text;
               return std::ranges::count(choices, value) > 0;
             });
}

void Options::choice(const std::string& name, const std::vector<std::string>& choices,
                     const std::string& help, const std::function<void(std::size_t)>& take) {
  const std::string all = fmt::format("{}", fmt::join(choices, "|"));
  add_parsed(command(), name, all, help, all, [=](std::string_view text) {
    const auto found = std::ranges::find(choices, text);
    if (found != choices.end()) take(found - choices.begin());
    return found != choices.end();
  });
}

void Options::manifests(const std::string& name, std::vector<std::string>& paths, const std::string& help) {
  const auto take = [name, &paths](const std::vector<std::string>& given) {
    for (const std::string& list : given) {
      std::error_code absent;
      const bool one = std::filesystem::exists(list, absent) || list.empty();
      for (const std::string& path : one ? std::vector{list} : CLI::detail::split(list, ',')) {
        if (path.empty()) throw CLI::ValidationError(fmt::format("{} takes paths, not \"{}\"", name, list));
        paths.push_back(path);
      }
    }
  };
  command().add_option_function<std::vector<std::string>>(name, take, help)->type_name("MANIFEST");
}

void Options::flag(const std::string& name, bool& value, const std::string& help) {
  command().add_flag(name, value, help);
}

void Options::count(const std::string& name, std::optional<Index>& value, Index least, Index most,
                    const std::string& help) {
  add_parsed(command(), name, "N", help, fmt::format("a whole number from {} to {}", least, most),
             [=, &value](std::string_view text) {
               const double number = take_number(text);
               if (!text.empty() || number != std::floor(number)) return false;
               if (number < static_cast<double>(least) || number > static_cast<double>(most)) return false;
               value = static_cast<Index>(number);
               return true;
             });
}

void Options::positive(const std::string& name, std::optional<double>& value, double most,
                       const std::string& help) {
  add_parsed(command(), name, "X", help, fmt::format("a number above 0, up to {:g}", most),
             [=, &value](std::string_view text) {
               const double number = take_number(text);
               value = number;
               return text.empty() && number > 0 && number <= most;
             });
}

void Options::number(const std::string& name, std::optional<double>& value, double least, double most,
                     const std::string& help) {
  add_parsed(command(), name, "X", help, fmt::format("a number from {:g} to {:g}", least, most),
             [=, &value](std::string_view text) {
               const double number = take_number(text);
               value = number;
               return text.empty() && number >= least && number <= most;
             });
}

void Options::amount(const std::string& name, std::size_t& bytes, double& fraction, const std::string& help) {
  add_parsed(command(), name, "SIZE", help, "a size such as 512M or 1.5G, or a share such as 80%",
             [&bytes, &fraction](std::string_view text) {
               double number = take_number(text);
               std::string unit = CLI::detail::to_lower(CLI::detail::trim_copy(std::string(text)));
               if (unit == "%") {
                 fraction = number / 100;
                 return number > 0 && number <= 100;
               }
               if (const std::size_t power = std::string_view("kmgt").find(unit[0]);
                   power != std::string_view::npos) {
                 number *= std::pow(1024, power + 1);
                 unit.erase(0, unit.substr(1) == "ib" ? 2 : 1);
               }
               if (!(number >= 1 && number < 0x1p60) || !(unit.empty() || unit == "b")) return false;
               bytes = static_cast<std::size_t>(number);
               return true;
             });
}

void parse_options(std::span<const std::string> arguments, const std::function<void(Options&)>& define) {
  CLI::App app;
  Options options(app);
  define(options);
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
}

int dispatch(std::span<const Subcommand> subcommands, std::span<const std::string> arguments) {
  CLI::App app("Trains and runs speech recognisers.", "asr");
  app.set_version_flag("--version", "asr " ASR_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Each subcommand's --help has an example.");
  std::map<const CLI::App*, Action> actions;
  for (const Subcommand& subcommand : subcommands) {
    const std::size_t space = subcommand.name.find(' ');
    CLI::App* parent =
        space == std::string::npos ? &app : app.get_subcommand(subcommand.name.substr(0, space));
    CLI::App* command = parent->add_subcommand(subcommand.name.substr(space + 1), subcommand.summary);
    command->footer("Example:\n  " + subcommand.example);
    Options options(*command);
    if (subcommand.define != nullptr) actions[command] = subcommand.define(options);
  }

  if (!arguments.empty() && arguments[0] == "complete") {
    print_completions(&app, arguments.subspan(1));
    return 0;
  }

  // The innermost, and its full name.
  const auto chosen = [&] {
    std::pair<const CLI::App*, std::string> found(&app, "asr");
    while (!found.first->get_subcommands().empty()) {
      found.first = found.first->get_subcommands()[0];
      found.second += " " + found.first->get_name();
    }
    return found;
  };
  const auto wrong_usage = [&](std::string_view problem) {
    print_error(fmt::format("{}; see {} --help", problem, chosen().second));
    return 2;
  };
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
    const auto action = actions.find(chosen().first);
    return action == actions.end() ? wrong_usage("no subcommand was given") : action->second();
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    print_text(text.str());
    return 0;
  } catch (const CLI::ParseError& error) {
    // A misspelt option also leaves a required one missing, and is the better thing to name.
    const std::vector<std::string> unknown = app.remaining(true);
    return wrong_usage(unknown.empty() ? error.what() : "unknown argument " + unknown[0]);
  } catch (const UsageError& error) {
    return wrong_usage(error.what());
  }
}

}  // namespace asr::app
