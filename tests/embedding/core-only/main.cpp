#include <asr/core/tensor.h>

#include <iostream>

int main() {
  asr::Context ctx;
  std::cout << asr::Tensor::zeros(ctx, {2, 3}).to_host(ctx).size() << " elements\n";
}
