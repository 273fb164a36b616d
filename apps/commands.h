#pragma once

#include "command_line.h"

namespace asr::app {

Action define_check(Options& options);
Action define_train(Options& options);
Action define_decode(Options& options);
Action define_eval(Options& options);
Action define_align(Options& options);
Action define_lm_build(Options& options);
Action define_lm_score(Options& options);
Action define_lm_tune(Options& options);
Action define_info(Options& options);
Action define_doctor(Options& options);

}  // namespace asr::app
