#pragma once

namespace asr {

/// Returns whether the other end of a TCP socket has closed it, or its sending half, even if bytes are still
/// unread.
bool has_peer_closed(int socket);

}  // namespace asr
