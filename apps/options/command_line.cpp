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
#include "options/help_page.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

// Parses the number at the start of `text`, and removes it from `text`. Returns NaN if there is none.
double take_number(std::string_view& text) {
  double number = std::nan("");
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), number).ptr - text.data());
  return number;
}

// Adds an option with a custom parser. `accept` must store a valid value and return true; if it returns
// false, the error says that the option takes `wanted`.
void add_parsed(CLI::App& command, const std::string& name, const std::string& placeholder,
                const std::string& help, const std::string& wanted,
                const std::function<bool(std::string_view)>& accept) {
  const auto parse = [=](const std::string& text) {
    if (!accept(text)) throw CLI::ValidationError(fmt::format("{} takes {}, not \"{}\"", name, wanted, text));
  };
  command.add_option_function<std::string>(name, parse, help)->type_name(placeholder);
}

// Returns an option's values for shell completion, taken from a placeholder such as "auto|cpu|cuda[:0,1]".
// Upper-case parts stand for a file or a number, and are left out.
std::vector<std::string> choices_of(const CLI::Option& option) {
  if (option.get_name() == "--arch" && option.get_expected_min() > 0) return Architecture::presets();
  std::vector<std::string> choices;
  std::istringstream placeholder(option.get_type_name());
  for (std::string choice; std::getline(placeholder, choice, '|');) {
    if (choice[0] >= 'a' && choice[0] <= 'z') choices.push_back(choice.substr(0, choice.find('[')));
  }
  return choices;
}

// Returns a command's long option names, such as "--max-seconds".
std::vector<std::string> flags_of(const CLI::App& command) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  return flags;
}

// Shell completion: prints the possible completions of the last word, one per line. It prints nothing where a
// file name is expected.
void print_completions(const CLI::App* command, std::span<const std::string> words) {
  if (words.empty()) return;
  // bash splits --option=value into three words.
  const std::string begun = words.back() == "=" ? "" : words.back();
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
    candidates = flags_of(*command);
  } else {
    for (const CLI::App* each : command->get_subcommands({})) candidates.push_back(each->get_name());
  }
  for (const std::string& candidate : candidates) {
    if (candidate.starts_with(begun)) print_result(candidate);
  }
}

// Returns an option's entry in --help, such as "--train MANIFEST..." with its description.
HelpPage::Entry help_entry(const CLI::Option& option) {
  const bool is_positional = !option.nonpositional();
  std::string name = is_positional ? option.get_name(true) : option.get_name(false, true);
  if (!is_positional && option.get_expected_max() > 0) name += " " + option.get_type_name();
  if (option.get_expected_max() > 1) name += "...";
  return {is_positional ? "Arguments" : option.get_group(), name,
          option.get_description() + (option.get_required() && !is_positional ? " (required)" : "")};
}

// Collects a command's help. `name` is its full name, such as "asr lm build". The footer of a subcommand
// holds its example.
HelpPage help_page_of(const CLI::App& command, const std::string& name) {
  HelpPage page{.summary = command.get_description(), .usage = name};
  (command.get_parent() == nullptr ? page.footer : page.example) = command.get_footer();
  for (const CLI::App* subcommand : command.get_subcommands({}))
    page.entries.push_back({subcommand->get_group(), subcommand->get_name(), subcommand->get_description()});
  page.usage += page.entries.empty() ? " [OPTIONS]" : " SUBCOMMAND [OPTIONS]";
  for (const CLI::Option* option : command.get_options()) {
    if (option->nonpositional()) continue;
    const std::string& argument = page.entries.emplace_back(help_entry(*option)).name;
    page.usage += option->get_required() ? " " + argument : " [" + argument + "]";
  }
  for (const CLI::Option* option : command.get_options()) {
    if (option->nonpositional() && option != command.get_help_ptr())
      page.entries.push_back(help_entry(*option));
  }
  page.entries.push_back({"Options", "-h, --help", "Print this help and exit"});
  return page;
}

// If the action throws, its flags stay current, so that whoever catches the error can still describe it.
int run_action(const CLI::App& command, const Action& action) {
  std::vector<std::string> outer = exchange_current_flags(flags_of(command));
  const int status = action();
  exchange_current_flags(std::move(outer));
  return status;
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
  CLI::App app("Train, fine-tune and run speech recognition (speech-to-text) models.", "asr");
  app.set_version_flag("--version", "asr " ASR_VERSION)->description("Print the version and exit");
  app.require_subcommand(0, 1);
  app.footer("Run asr SUBCOMMAND --help to see a subcommand's options and an example.");
  std::map<const CLI::App*, Action> actions;
  for (const Subcommand& subcommand : subcommands) {
    const std::size_t space = subcommand.name.find(' ');
    CLI::App* parent =
        space == std::string::npos ? &app : app.get_subcommand(subcommand.name.substr(0, space));
    CLI::App* command = parent->add_subcommand(subcommand.name.substr(space + 1), subcommand.summary);
    command->group(subcommand.group)->footer(subcommand.example);
    Options options(*command);
    if (subcommand.define != nullptr) actions[command] = subcommand.define(options);
  }

  if (!arguments.empty() && arguments[0] == "complete") {
    print_completions(&app, arguments.subspan(1));
    return 0;
  }

  // Returns the innermost subcommand that was given, and its full name, such as "asr lm build".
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
    return action == actions.end() ? wrong_usage("no subcommand was given")
                                   : run_action(*action->first, action->second);
  } catch (const CLI::CallForHelp&) {
    print_text(format_help(help_page_of(*chosen().first, chosen().second)));
    return 0;
  } catch (const CLI::CallForVersion& version) {
    print_result(version.what());
    return 0;
  } catch (const CLI::ParseError& error) {
    // A misspelt option can also make a required option look missing, so report the misspelling first.
    const std::vector<std::string> unknown = app.remaining(true);
    return wrong_usage(unknown.empty() ? error.what() : "unknown argument " + unknown[0]);
  } catch (const UsageError& error) {
    return wrong_usage(error.what());
  }
}

}  // namespace asr::app
