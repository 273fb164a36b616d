#include "pytorch/pickle.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "asr/core/check.h"
#include "asr/models/safetensors.h"
#include "unpack.h"

namespace asr::pytorch {
namespace {

// The opcodes of the binary protocols, 2 to 5, that a state dict needs. The names are those of pickletools.
enum class Opcode : std::uint8_t {
  mark = '(',
  empty_tuple = ')',
  stop = '.',
  binbytes = 'B',
  short_binbytes = 'C',
  binfloat = 'G',
  binint = 'J',
  binint1 = 'K',
  binint2 = 'M',
  none = 'N',
  binpersid = 'Q',
  reduce = 'R',
  binstring = 'T',
  short_binstring = 'U',
  binunicode = 'X',
  empty_list = ']',
  append = 'a',
  build = 'b',
  global = 'c',
  appends = 'e',
  binget = 'h',
  long_binget = 'j',
  binput = 'q',
  long_binput = 'r',
  setitem = 's',
  tuple = 't',
  setitems = 'u',
  empty_dict = '}',
  proto = 0x80,
  tuple1 = 0x85,
  tuple2 = 0x86,
  tuple3 = 0x87,
  newtrue = 0x88,
  newfalse = 0x89,
  long1 = 0x8A,
  short_binunicode = 0x8C,
  stack_global = 0x93,
  memoize = 0x94,
  frame = 0x95,
};

constexpr std::array storage_types{
    StorageType{"torch.FloatStorage", "F32", 4},     StorageType{"torch.HalfStorage", "F16", 2},
    StorageType{"torch.BFloat16Storage", "BF16", 2}, StorageType{"torch.DoubleStorage", "F64", 8},
    StorageType{"torch.LongStorage", "I64", 8},      StorageType{"torch.IntStorage", "I32", 4},
    StorageType{"torch.ShortStorage", "I16", 2},     StorageType{"torch.CharStorage", "I8", 1},
    StorageType{"torch.ByteStorage", "U8", 1},       StorageType{"torch.BoolStorage", "BOOL", 1},
};

constexpr std::string_view ordered_dict = "collections.OrderedDict";
constexpr std::string_view rebuild_tensor = "torch._utils._rebuild_tensor_v2";
constexpr std::string_view rebuild_parameter = "torch._utils._rebuild_parameter";

class PickleParser {
 public:
  PickleParser(std::string file_name, std::string_view bytes, std::deque<Object>& objects)
      : file_name_(std::move(file_name)), bytes_(bytes), objects_(&objects) {}

  // Returns the pickled value, and sets `rest` to the bytes that follow it.
  const Object* parse(std::string_view& rest) {
    for (std::size_t count = 0; count < most_opcodes; ++count) {
      const auto opcode = static_cast<Opcode>(read_unsigned(1));
      if (opcode == Opcode::stop) {
        check(stack_.size() == 1 && marks_.empty(), "does not end with one value");
        rest = bytes_;
        return stack_.back();
      }
      step(opcode);
    }
    fail("{}: its pickle is over the limit of {} instructions; save the weights as safetensors", file_name_,
         most_opcodes);
  }

 private:
  using Kind = Object::Kind;

  // An opcode adds at most one value, stack entry and memo entry, so this limits all three. A tensor takes
  // about 40 opcodes.
  static constexpr std::size_t most_opcodes = 2'000'000;
  static constexpr std::size_t most_depth = 64;

  void step(Opcode opcode) {
    switch (opcode) {
      case Opcode::proto: check(read_unsigned(1) <= 5, "has an unknown protocol"); break;
      case Opcode::frame: take(8); break;
      case Opcode::mark:
        check(marks_.size() < most_depth, "is nested too deeply");
        marks_.push_back(stack_.size());
        break;

      case Opcode::none: push({}); break;
      case Opcode::newfalse: push_integer(0); break;
      case Opcode::newtrue: push_integer(1); break;
      case Opcode::binint1: push_integer(static_cast<std::int64_t>(read_unsigned(1))); break;
      case Opcode::binint2: push_integer(static_cast<std::int64_t>(read_unsigned(2))); break;
      case Opcode::binint: push_signed(4); break;
      case Opcode::long1: push_signed(read_unsigned(1)); break;
      case Opcode::binfloat: push({.kind = Kind::other_number, .text = take(8)}); break;
      case Opcode::short_binbytes:
      case Opcode::short_binstring:
      case Opcode::short_binunicode: push({.kind = Kind::text, .text = take(read_unsigned(1))}); break;
      case Opcode::binbytes:
      case Opcode::binstring:
      case Opcode::binunicode: push({.kind = Kind::text, .text = take(read_unsigned(4))}); break;

      case Opcode::empty_tuple: push({.kind = Kind::tuple}); break;
      case Opcode::tuple1: push({.kind = Kind::tuple, .items = pop(1)}); break;
      case Opcode::tuple2: push({.kind = Kind::tuple, .items = pop(2)}); break;
      case Opcode::tuple3: push({.kind = Kind::tuple, .items = pop(3)}); break;
      case Opcode::tuple: push({.kind = Kind::tuple, .items = pop_to_mark()}); break;
      case Opcode::empty_list: push({.kind = Kind::list}); break;
      case Opcode::append: extend(Kind::list, pop(1)); break;
      case Opcode::appends: extend(Kind::list, pop_to_mark()); break;
      case Opcode::empty_dict: push({.kind = Kind::dict}); break;
      case Opcode::setitem: extend(Kind::dict, pop(2)); break;
      case Opcode::setitems: extend(Kind::dict, pop_to_mark()); break;

      case Opcode::binput: remember(read_unsigned(1)); break;
      case Opcode::long_binput: remember(read_unsigned(4)); break;
      case Opcode::memoize: remember(memo_.size()); break;
      case Opcode::binget: recall(read_unsigned(1)); break;
      case Opcode::long_binget: recall(read_unsigned(4)); break;

      case Opcode::global: read_global(); break;
      case Opcode::stack_global: pop_global(); break;
      case Opcode::reduce: record_call(); break;
      case Opcode::binpersid: push({.kind = Kind::storage, .items = pop(1)}); break;
      case Opcode::build:  // Sets a state dict's _metadata attribute, which holds only module versions.
        pop(1);
        check(top()->kind == Kind::dict, "sets attributes of something that has none");
        break;
      default:
        fail_not_tensors(file_name_, fmt::format("the pickle opcode 0x{:02x}", static_cast<int>(opcode)));
    }
  }

  void check(bool holds, std::string_view fault) const {
    if (!holds) fail_damaged(file_name_, fmt::format("its pickle {}", fault));
  }

  std::string_view take(std::size_t count) {
    check(count <= bytes_.size(), "ends too soon");
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return taken;
  }

  std::string_view take_line() {
    const std::string_view line = take(bytes_.substr(0, 1000).find('\n'));
    take(1);
    return line;
  }

  // Reads a little-endian number of one to eight bytes.
  std::uint64_t read_unsigned(std::size_t count) {
    std::uint64_t value = 0;
    std::memcpy(&value, take(count).data(), count);
    return value;
  }

  void push(Object object) { stack_.push_back(&objects_->emplace_back(std::move(object))); }
  void push_integer(std::int64_t value) { push({.kind = Kind::integer, .integer = value}); }

  void push_signed(std::size_t count) {
    if (count > sizeof(std::int64_t)) {
      push({.kind = Kind::other_number, .text = take(count)});
    } else if (count == 0) {
      push_integer(0);
    } else {
      const std::size_t unused_bits = 64 - (8 * count);
      push_integer(static_cast<std::int64_t>(read_unsigned(count) << unused_bits) >> unused_bits);
    }
  }

  // Only the values above the last mark can be reached.
  void require_values(std::size_t count) const {
    check(count <= stack_.size() - (marks_.empty() ? 0 : marks_.back()), "lacks a value");
  }

  Object* top() const {
    require_values(1);
    return stack_.back();
  }

  std::vector<const Object*> pop(std::size_t count) {
    require_values(count);
    std::vector<const Object*> values(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return values;
  }

  std::vector<const Object*> pop_to_mark() {
    check(!marks_.empty(), "lacks a mark");
    std::vector<const Object*> values = pop(stack_.size() - marks_.back());
    marks_.pop_back();
    return values;
  }

  void extend(Kind kind, const std::vector<const Object*>& values) {
    Object& container = *top();
    check(container.kind == kind && (kind == Kind::list || values.size() % 2 == 0),
          "adds to something that is not a list or a dict");
    container.items.insert(container.items.end(), values.begin(), values.end());
  }

  void remember(std::uint64_t key) { memo_[key] = top(); }

  void recall(std::uint64_t key) {
    const auto found = memo_.find(key);
    check(found != memo_.end(), "refers to a value that it never stored");
    stack_.push_back(found->second);
  }

  void read_global() {
    const std::string_view module_name = take_line();
    push_global(module_name, take_line());
  }

  void pop_global() {
    const std::vector<const Object*> parts = pop(2);
    check(parts[0]->kind == Kind::text && parts[1]->kind == Kind::text, "has a name that is not text");
    push_global(parts[0]->text, parts[1]->text);
  }

  void push_global(std::string_view module_name, std::string_view member) {
    const std::string name = ascii_excerpt(module_name) + "." + ascii_excerpt(member);
    for (const std::string_view allowed : {ordered_dict, rebuild_tensor, rebuild_parameter}) {
      if (name != allowed) continue;
      push({.kind = Kind::function, .text = allowed});
      return;
    }
    const auto* type = std::ranges::find(storage_types, name, &StorageType::python_name);
    if (type == storage_types.end()) fail_not_tensors(file_name_, "the Python object " + name);
    push({.kind = Kind::storage_class, .storage_type = type});
  }

  void record_call() {
    const std::vector<const Object*> call = pop(2);
    check(call[0]->kind == Kind::function && call[1]->kind == Kind::tuple, "has a malformed call");
    const std::vector<const Object*>& arguments = call[1]->items;
    if (call[0]->text == ordered_dict) {
      check(arguments.empty(), "gives arguments to OrderedDict");
      push({.kind = Kind::dict});
    } else if (call[0]->text == rebuild_tensor) {
      push({.kind = Kind::tensor, .items = {call[1]}});
    } else {
      check(!arguments.empty() && arguments[0]->kind == Kind::tensor, "has a parameter without a tensor");
      push(*arguments[0]);
    }
  }

  std::string file_name_;
  std::string_view bytes_;
  std::deque<Object>* objects_;
  std::vector<Object*> stack_;
  std::vector<std::size_t> marks_;  // The size of the stack at each open mark.
  std::map<std::uint64_t, Object*> memo_;
};

}  // namespace

Pickle::Pickle(const std::string& file_name, std::string_view& bytes)
    : root_(PickleParser(file_name, bytes, objects_).parse(bytes)) {}

void fail_not_tensors(const std::string& file_name, std::string_view what) {
  fail(ErrorKind::unsupported,
       "{}: holds {}, and only a dict of plain tensors is read from a pickle; if you trust the file, load it "
       "in PyTorch and save the weights alone, with torch.save(model.state_dict(), FILE)",
       file_name, what);
}

}  // namespace asr::pytorch
