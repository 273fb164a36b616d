#pragma once

#include "command_line.h"

namespace asr::app {

Action define_train(Options& options);
Action define_decode(Options& options);
Action define_eval(Options& options);
Action define_info(Options& options);
Action define_doctor(Options& options);

}  // namespace asr::app
