#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "asr/train/options.h"

namespace asr::app {

/// Binds command-line options to fields of `TrainingOptions`. Each function returns the variable to give to
/// the parser. `apply` then copies the variables that were given over the values from a settings file.
class TrainingOverrides {
 public:
  /// Binds a number or an enum.
  template <class Value>
  std::optional<Value>& value(Value TrainingOptions::* field) {
    return bind<std::optional<Value>>([field](TrainingOptions& options, const std::optional<Value>& given) {
      options.*field = given.value_or(Value());
    });
  }
  template <class Value>
  std::optional<Value>& value(std::optional<Value> TrainingOptions::* field) {
    return unless_empty(field);
  }
  /// Binds a string, a list or a flag, which counts as given unless it is empty or false.
  template <class Value>
  Value& unless_empty(Value TrainingOptions::* field) {
    return bind<Value>([field](TrainingOptions& options, const Value& given) { options.*field = given; });
  }
  /// Binds a variable that needs converting. `store` is called only if the option was given.
  template <class Variable>
  Variable& bind(std::function<void(TrainingOptions&, const Variable&)> store) {
    const auto variable = std::make_shared<Variable>();
    overrides_.emplace_back([variable, store = std::move(store)](TrainingOptions& options) {
      if (*variable != Variable()) store(options, *variable);
    });
    return *variable;
  }

  TrainingOptions apply(TrainingOptions options) const {
    for (const auto& override_field : overrides_) override_field(options);
    return options;
  }

 private:
  std::vector<std::function<void(TrainingOptions&)>> overrides_;
};

}  // namespace asr::app
