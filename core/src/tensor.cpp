#include "asr/core/tensor.h"

#include "asr/core/check.h"
#include "asr/core/context_access.h"
#include "asr/core/pool.h"
#include "asr/core/profile.h"
#include "asr/core/tape_access.h"

namespace asr {
namespace {

Memory& memory_holding(Context& ctx, const Tensor& tensor) {
  require(tensor.device() == ctx.device(), "a tensor on {} was given to a context on {}",
          to_string(tensor.device()), to_string(ctx.device()));
  return ContextAccess::pool(ctx).memory();
}

void require_bytes(const Tensor& tensor, std::size_t bytes) {
  require(bytes == tensor.bytes(), "copy: a {} tensor of shape {} holds {} bytes, not {}",
          to_string(tensor.dtype()), tensor.shape(), tensor.bytes(), bytes);
}

}  // namespace

struct Gradient::Slot {
  Index elements;
  DType type;
  Tensor buffer;  // The gradient as a one-dimensional tensor. It is undefined until first use.
};

bool Gradient::reached() const { return slot_ && slot_->buffer.defined(); }

void TapeAccess::set_buffer(const Gradient& gradient, const Tensor& buffer) {
  buffer.require_type(gradient.slot_->type);
  gradient.slot_->buffer = buffer.reshape({gradient.slot_->elements});
}

Tensor Gradient::tensor(Context& ctx) const {
  require(slot_ != nullptr, "this tensor has no gradient: it is not tracked, or was computed without a tape");
  if (!reached()) slot_->buffer = Tensor::zeros(ctx, {slot_->elements}, slot_->type);
  return slot_->buffer.slice(offset_, offset_ + shape_.elements()).reshape(shape_);
}

float* Gradient::data(Context& ctx) const { return slot_ ? tensor(ctx).data() : nullptr; }

Tensor TapeAccess::claim(Context& ctx, const Gradient& gradient) {
  Gradient::Slot& slot = *gradient.slot_;
  if (gradient.reached() || gradient.shape_.elements() != slot.elements) return {};
  slot.buffer = Tensor::empty(ctx, {slot.elements}, slot.type);
  return slot.buffer;
}

void TapeAccess::share_gradient(Tensor& copy, const Tensor& original) {
  copy.gradient_slot_ = original.gradient_slot_;
  copy.gradient_offset_ = original.gradient_offset_;
}

Tensor Tensor::empty(Context& ctx, const Shape& shape, DType type) {
  const std::size_t bytes = static_cast<std::size_t>(shape.elements()) * size_of(type);
  return borrow(ContextAccess::pool(ctx).allocate(bytes), shape, type, ctx.device());
}

Tensor Tensor::zeros(Context& ctx, const Shape& shape, DType type) {
  Tensor tensor = empty(ctx, shape, type);
  tensor.zero(ctx);
  return tensor;
}

Tensor Tensor::borrow(std::shared_ptr<void> data, const Shape& shape, DType type, Device device) {
  Tensor tensor;
  tensor.data_ = std::move(data);
  tensor.shape_ = shape;
  tensor.type_ = type;
  tensor.device_ = device;
  return tensor;
}

void Tensor::upload(Context& ctx, const void* host, std::size_t host_bytes) const {
  require_bytes(*this, host_bytes);
  memory_holding(ctx, *this).upload(raw(), host, host_bytes);
}

void Tensor::download(Context& ctx, void* host, std::size_t host_bytes) const {
  require_bytes(*this, host_bytes);
  memory_holding(ctx, *this).download(host, raw(), host_bytes);
}

void Tensor::copy_from(Context& ctx, const Tensor& source) const {
  require_type(source.dtype());
  require_bytes(*this, source.bytes());
  if (source.device() == device_) {
    memory_holding(ctx, *this).copy(raw(), source.raw(), bytes());
  } else if (source.device() == Device::cpu()) {
    upload(ctx, source.raw(), bytes());
  } else {
    fail("copy: cannot go from {} to {} directly; use to_host", to_string(source.device()),
         to_string(device_));
  }
}

void Tensor::zero(Context& ctx) const {
  const Profile::Span span(ctx, "clearing tensors");
  memory_holding(ctx, *this).zero(raw(), bytes());
}

Tensor Tensor::reshape(const Shape& shape) const {
  require(shape.elements() == elements(), "reshape: cannot view {} as {}", shape_, shape);
  Tensor view = *this;
  view.shape_ = shape;
  return view;
}

Tensor Tensor::slice(Index begin, Index end) const {
  require(0 <= begin && begin <= end && end <= dim(0), "slice: rows [{}, {}) are outside {}", begin, end,
          shape_);
  std::vector<Index> extents(shape_.begin(), shape_.end());
  extents[0] = end - begin;
  const Index offset = begin == 0 ? 0 : begin * (elements() / dim(0));
  Tensor view = *this;
  view.shape_ = Shape(extents);
  view.data_ = {data_, static_cast<std::byte*>(raw()) + (static_cast<std::size_t>(offset) * size_of(type_))};
  view.gradient_offset_ += offset;
  return view;
}

Gradient Tensor::track() { return track(Tensor()); }

Gradient Tensor::track(const Tensor& buffer) {
  require(defined() && (type_ == DType::f32 || type_ == DType::bf16),
          "only f32 and bf16 tensors have gradients");
  buffer.require_type(type_);
  gradient_slot_ = std::make_shared<Gradient::Slot>(
      Gradient::Slot{elements(), type_, buffer.defined() ? buffer.reshape({elements()}) : Tensor()});
  gradient_offset_ = 0;
  return gradient();
}

Gradient Tensor::gradient() const {
  Gradient gradient;
  gradient.slot_ = gradient_slot_;
  gradient.offset_ = gradient_offset_;
  gradient.shape_ = shape_;
  return gradient;
}

void Tensor::require_type(DType type) const {
  require(!defined() || type == type_, "a {} tensor of shape {} was used as {}", to_string(type_), shape_,
          to_string(type));
}

void require_tensor(const Context& ctx, std::string_view op, std::string_view name, const Tensor& tensor,
                    const Shape& shape, DType type) {
  require(tensor.defined(), "{}: {} is missing", op, name);
  require(tensor.dtype() == type && tensor.shape() == shape, "{}: {} must be {} {}, not {} {}", op, name,
          to_string(type), shape, to_string(tensor.dtype()), tensor.shape());
  require(tensor.device() == ctx.device(), "{}: {} is on {}, but the context is on {}", op, name,
          to_string(tensor.device()), to_string(ctx.device()));
}

}  // namespace asr
