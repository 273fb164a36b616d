#pragma once

// The extension module asr._native. It is private: the Python files beside it are the interface.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "asr/core/context.h"
#include "asr/core/error.h"

namespace asr::python {

namespace nb = nanobind;

void bind_recognizer(nb::module_& module);
void bind_training(nb::module_& module);
void bind_losses(nb::module_& module);

/// Decodes UTF-8. Any other byte, as in a file's name, is kept as Python keeps those.
nb::str to_str(std::string_view text);
/// Makes the built-in exception that fits the error's kind.
nb::object to_exception(const Error& error);
/// Throws unless the name is that of one device.
Device named_device(const std::string& name);

}  // namespace asr::python
