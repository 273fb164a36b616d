#include "program.h"

#include <new>
#include <system_error>

#include "asr/core/process.h"
#include "commands.h"
#include "terminal/console.h"

namespace asr::app {

int run_program(std::span<const std::string> arguments) {
  // Makes NCCL allocate all its memory at start-up, before a memory pool can preallocate the whole GPU.
  set_environment_default("NCCL_RUNTIME_CONNECT", "0");
  ignore_file_size_signal();
  try {
    return run_command(arguments);
  } catch (const std::bad_alloc&) {
    print_error(
        "out of memory; give the command more memory, or use a smaller model, batch, text or recording");
  } catch (const std::system_error& error) {
    print_error(
        error.code() == std::errc::resource_unavailable_try_again
            ? "cannot start another thread; use fewer --threads or --towers, or raise ulimit -v and -u"
            : error.what());
  } catch (const Error& error) {
    print_error(describe(error));
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return 1;
}

}  // namespace asr::app
