#include "asr/core/check.h"
#include "background.h"
#include "options/usage_error.h"
#include "program.h"

namespace asr::python {
namespace {

PyObject* exception_type(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::invalid_input: return PyExc_ValueError;
    case ErrorKind::not_found: return PyExc_FileNotFoundError;
    case ErrorKind::unsupported: return PyExc_NotImplementedError;
    case ErrorKind::io: return PyExc_OSError;
    case ErrorKind::network: return PyExc_ConnectionError;
    case ErrorKind::out_of_memory: return PyExc_MemoryError;
    case ErrorKind::numerical: return PyExc_FloatingPointError;
    default: return PyExc_RuntimeError;
  }
}

void translate_exception(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const app::UsageError& error) {
    PyErr_SetObject(PyExc_ValueError, to_str(error.what()).ptr());
  } catch (const Error& error) {
    PyErr_SetObject(exception_type(error.kind()), to_exception(error).ptr());
  }
}

int run_program(const std::vector<nb::bytes>& arguments) {
  std::vector<std::string> texts;
  texts.reserve(arguments.size());
  for (const nb::bytes& argument : arguments) texts.emplace_back(argument.c_str(), argument.size());
  return app::run_program(texts);
}

}  // namespace

nb::str to_str(std::string_view text) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

nb::object to_exception(const Error& error) {
  return nb::handle(exception_type(error.kind()))(to_str(error.what()));
}

Device named_device(const std::string& name) {
  const std::optional<Device> device = parse_device(name);
  if (!device) fail("the device must be auto, cpu, cuda or such as cuda:1, not \"{}\"", name);
  return *device;
}

}  // namespace asr::python

NB_MODULE(_native, module) {  // NOLINT: nanobind's macro
  using namespace asr::python;
  nb::set_leak_warnings(false);  // A daemon thread keeps its objects until the process ends.
  nb::register_exception_translator(translate_exception);
  module.attr("version") = ASR_VERSION;
  module.def("run_program", run_program);
  module.def("end_background_calls", Background::end_all);
  bind_recognizer(module);
  bind_training(module);
  bind_losses(module);
}
