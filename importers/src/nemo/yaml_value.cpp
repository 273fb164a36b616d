#include "nemo/yaml_value.h"

#include <fmt/ranges.h>
#include <yaml.h>

#include <cmath>
#include <deque>
#include <map>

#include "asr/core/limits.h"
#include "asr/core/parse.h"
#include "unpack.h"

namespace asr::nemo {

struct YamlValue::Node {
  enum class Kind : std::uint8_t { null, scalar, sequence, mapping };

  Kind kind;
  std::size_t line;
  std::string text;
  std::vector<const Node*> items;  // A mapping's keys and values alternate.
};

// An alias is another pointer to its anchor's node, so it is never expanded.
struct YamlValue::Document {
  std::string origin;
  std::deque<Node> nodes;  // The first is the root.
};

namespace {

using Node = YamlValue::Node;

// Builds the nodes from libyaml's events. libyaml's own loader has no limit on nesting, and takes quadratic
// time on a file of opening brackets.
class YamlLoader {
 public:
  YamlLoader(std::string_view text, YamlValue::Document& document) : document_(&document) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  }
  YamlLoader(const YamlLoader&) = delete;
  YamlLoader& operator=(const YamlLoader&) = delete;
  ~YamlLoader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  void load() {
    for (std::size_t count = 0;
         event_.type != YAML_DOCUMENT_END_EVENT && event_.type != YAML_STREAM_END_EVENT; ++count) {
      yaml_event_delete(&event_);
      if (yaml_parser_parse(&parser_, &event_) == 0) {
        fail("{}:{}: is not YAML from here on ({}); copy the model again", document_->origin,
             parser_.problem_mark.line + 1, parser_.problem != nullptr ? parser_.problem : "no memory");
      }
      check(count < most_events, "has too many values");
      take_event();
    }
  }

 private:
  static constexpr std::size_t most_events = 1'000'000;
  static constexpr std::size_t most_depth = 64;

  void check(bool holds, std::string_view fault) const {
    require(holds, "{}:{}: {}; copy the model again", document_->origin, event_.start_mark.line + 1, fault);
  }

  void take_event() {
    switch (event_.type) {
      case YAML_SCALAR_EVENT: add_scalar(); break;
      case YAML_SEQUENCE_START_EVENT: open(Node::Kind::sequence, event_.data.sequence_start.anchor); break;
      case YAML_MAPPING_START_EVENT: open(Node::Kind::mapping, event_.data.mapping_start.anchor); break;
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT: open_.pop_back(); break;
      case YAML_ALIAS_EVENT: add_alias(); break;
      default: break;
    }
  }

  Node& add(Node::Kind kind, const yaml_char_t* anchor) {
    Node& node = document_->nodes.emplace_back(Node{.kind = kind, .line = event_.start_mark.line + 1});
    if (!open_.empty()) open_.back()->items.push_back(&node);
    if (anchor != nullptr) anchors_[reinterpret_cast<const char*>(anchor)] = &node;
    return node;
  }

  void open(Node::Kind kind, const yaml_char_t* anchor) {
    check(open_.size() < most_depth, "is nested too deeply");
    open_.push_back(&add(kind, anchor));
  }

  void add_scalar() {
    const auto& scalar = event_.data.scalar;
    const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    const bool is_null = scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                         (text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL");
    add(is_null ? Node::Kind::null : Node::Kind::scalar, scalar.anchor).text = text;
  }

  void add_alias() {
    const auto found = anchors_.find(reinterpret_cast<const char*>(event_.data.alias.anchor));
    check(found != anchors_.end() && !open_.empty(), "has an alias without an anchor");
    open_.back()->items.push_back(found->second);
  }

  YamlValue::Document* document_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::vector<Node*> open_;  // The collections that have started and not ended.
  std::map<std::string, const Node*> anchors_;
};

std::string short_spelling(const Node* node) {
  if (node == nullptr || node->kind == Node::Kind::null) return "null";
  if (node->kind != Node::Kind::scalar) return node->kind == Node::Kind::sequence ? "[...]" : "{...}";
  const std::string text = ascii_excerpt(node->text);
  if (text == "True" || text == "TRUE") return "true";
  if (text == "False" || text == "FALSE") return "false";
  const double number = to_number(text);
  return std::isnan(number) ? text : fmt::format("{}", number);
}

}  // namespace

YamlValue YamlValue::parse(std::string_view text, const std::string& origin) {
  require(!text.empty(), "{}: is empty; copy the model again", origin);
  require(text.size() <= limits::small_file_bytes, "{}: is over the limit of {} MiB; copy the model again",
          origin, limits::small_file_bytes / limits::mib);
  // libyaml takes quadratic time in the number of these, before it reports any event.
  require(text.find("%TAG") == std::string_view::npos,
          "{}: has a %TAG directive, which NeMo never writes; copy the model again", origin);
  const auto document = std::make_shared<Document>();
  document->origin = origin;
  YamlLoader(text, *document).load();
  require(!document->nodes.empty() && document->nodes.front().kind == Node::Kind::mapping,
          "{}: must hold one YAML mapping; copy the model again", origin);
  YamlValue root;
  root.document_ = document;
  root.node_ = &document->nodes.front();
  return root;
}

YamlValue::operator bool() const { return node_ != nullptr && node_->kind != Node::Kind::null; }

YamlValue YamlValue::child(const Node* node, std::string_view key) const {
  YamlValue value;
  value.document_ = document_;
  value.node_ = node;
  value.key_ = ascii_excerpt(key);
  value.path_ = path_ + (path_.empty() || key.empty() ? "" : ".") + value.key_;
  return value;
}

YamlValue YamlValue::operator[](std::string_view key) const {
  if (!*this) return child(nullptr, key);
  if (node_->kind != Node::Kind::mapping) reject("must be a mapping");
  const Node* found = nullptr;
  for (std::size_t i = 0; i < node_->items.size(); i += 2) {
    if (node_->items[i]->text == key) found = node_->items[i + 1];
  }
  return child(found, key);
}

std::vector<YamlValue> YamlValue::items() const {
  std::vector<YamlValue> values;
  if (!*this) return values;
  if (node_->kind == Node::Kind::scalar) reject("must be a list");
  const bool has_keys = node_->kind == Node::Kind::mapping;
  for (std::size_t i = has_keys ? 1 : 0; i < node_->items.size(); i += has_keys ? 2 : 1)
    values.push_back(child(node_->items[i], has_keys ? node_->items[i - 1]->text : std::string_view()));
  return values;
}

std::string YamlValue::spelling() const {
  constexpr std::size_t most_shown = 20;
  if (!*this || node_->kind != Node::Kind::sequence || node_->items.size() > most_shown)
    return short_spelling(node_);
  std::vector<std::string> parts(node_->items.size());
  std::ranges::transform(node_->items, parts.begin(), short_spelling);
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

bool YamlValue::flag(bool otherwise) const {
  if (!*this) return otherwise;
  const std::string word = spelling();
  if (word != "true" && word != "false") reject("must be true or false");
  return word == "true";
}

std::string YamlValue::text(const std::string& otherwise) const {
  if (!*this) return otherwise;
  if (node_->kind != Node::Kind::scalar) reject("must be text");
  return node_->text;
}

double YamlValue::number(Range range, double otherwise) const {
  if (!*this) return otherwise;
  const double value = to_number(node_->text);
  if (!(value >= range.low && value <= range.high))
    reject(fmt::format("must be a number from {:g} to {:g}", range.low, range.high));
  return value;
}

Index YamlValue::whole(Range range, Index otherwise) const {
  const double value = number(range, static_cast<double>(otherwise));
  if (value != std::floor(value)) reject("must be a whole number");
  return static_cast<Index>(value);
}

Index YamlValue::whole(Range range) const {
  if (!*this) reject("is missing", "give a model that NeMo has saved");
  return whole(range, 0);
}

void YamlValue::reject(std::string_view problem, const std::string& hint, ErrorKind kind) const {
  const std::string line = node_ != nullptr ? fmt::format(":{}", node_->line) : "";
  throw Error(kind, fmt::format("{}{}: {} {}", document_->origin, line, path_, problem), hint);
}

}  // namespace asr::nemo
