#pragma once

namespace asr {

/// The affinity mask, cut to a container's CPU quota: threads beyond that spend it spinning at barriers.
int usable_cores();

}  // namespace asr
