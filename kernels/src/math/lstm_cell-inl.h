// The equations of one LSTM unit at one frame. Include it after activations-inl.h; see README.md.

struct Gates {
  Real input;
  Real forget;
  Real candidate;
  Real output;
};

ASR_MATH Gates activate(Gates sums) {
  return {Sigmoid::value(sums.input), Sigmoid::value(sums.forget), Tanh::value(sums.candidate),
          Sigmoid::value(sums.output)};
}

ASR_MATH Real next_cell(Gates gates, Real cell) {
  return mul_add(gates.forget, cell, gates.input * gates.candidate);
}

ASR_MATH Real cell_output(Gates gates, Real cell) { return gates.output * Tanh::value(cell); }

/// The gradient of the gates' pre-activations. `dcell` holds the new cell state's gradient on entry, and the
/// previous one's on return.
ASR_MATH Gates gate_gradients(Gates gates, Real previous_cell, Real doutput, Real& dcell) {
  const Real squashed = Tanh::value(next_cell(gates, previous_cell));
  const Real total = mul_add(doutput * gates.output, Tanh::slope_at_value(squashed), dcell);
  dcell = total * gates.forget;
  return {total * gates.candidate * Sigmoid::slope_at_value(gates.input),
          total * previous_cell * Sigmoid::slope_at_value(gates.forget),
          total * gates.input * Tanh::slope_at_value(gates.candidate),
          doutput * squashed * Sigmoid::slope_at_value(gates.output)};
}
