// The dropout mask. See README.md.

/// 1 / (1 - rate) for a kept column and 0 for a dropped one, from two multiply-xorshift rounds.
ASR_MATH Real dropout_factor(std::uint64_t frame_key, Word column, float rate) {
  Word hash = column + static_cast<std::uint32_t>(frame_key);
  hash = (hash ^ shift_right<16>(hash)) * 0x7FEB352DU;
  hash = hash ^ static_cast<std::uint32_t>(frame_key >> 32U);
  hash = (hash ^ shift_right<15>(hash)) * 0x846CA68BU;
  return select(to_real(shift_right<8>(hash)) < rate * 0x1p24F, 0.0F, 1 / (1 - rate));
}
