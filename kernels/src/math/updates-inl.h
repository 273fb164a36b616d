// The AdamW and SGD update rules for one weight. Include it after asr/kernels/optimizer.h; see README.md.

ASR_MATH Real adamw_step(const AdamWUpdate& args, Real weight, Real gradient, Real& mean, Real& variance) {
  const Update& update = args.update;
  gradient = gradient * update.gradient_scale;
  mean = mul_add(mean, args.beta1, gradient * (1 - args.beta1));
  variance = mul_add(variance, args.beta2, gradient * gradient * (1 - args.beta2));
  const Real direction = mean / (sqrt(variance * args.variance_correction) + args.epsilon);
  return mul_add(direction, -update.rate * args.mean_correction,
                 weight * (1 - (update.rate * update.weight_decay)));
}

ASR_MATH Real sgd_step(const SgdUpdate& args, Real weight, Real gradient, Real& velocity) {
  const Update& update = args.update;
  velocity = mul_add(velocity, args.momentum,
                     mul_add(weight, update.weight_decay, gradient * update.gradient_scale));
  return mul_add(velocity, -update.rate, weight);
}
