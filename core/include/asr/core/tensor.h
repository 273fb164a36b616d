#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "asr/core/context.h"
#include "asr/core/device.h"
#include "asr/core/dtype.h"
#include "asr/core/shape.h"

namespace asr {

class Tensor;

/// A handle to the buffer in which autograd accumulates a tracked tensor's gradient. It does not keep the
/// tensor's values alive.
class Gradient {
 public:
  /// Returns false if the tensor is not tracked, and so needs no gradient.
  explicit operator bool() const { return slot_ != nullptr; }
  /// Returns whether the gradient buffer has been allocated. Until it is, the gradient counts as zero.
  bool reached() const;
  /// Returns the gradient buffer, which is allocated and filled with zeros on first use.
  Tensor tensor(Context& ctx) const;
  /// Returns the gradient buffer's address, or null if the tensor is not tracked.
  float* data(Context& ctx) const;

 private:
  friend class Tape;
  friend class Tensor;
  friend struct TapeAccess;
  struct Slot;

  // Holds the gradient buffer, which is allocated on first use. All views of one tensor share it.
  std::shared_ptr<Slot> slot_;
  Index offset_ = 0;
  Shape shape_;
};

/// A cheap handle to a dense, row-major array. Copies and views share its memory and its gradient.
class Tensor {
 public:
  Tensor() = default;

  static Tensor empty(Context& ctx, const Shape& shape, DType type = DType::f32);
  static Tensor zeros(Context& ctx, const Shape& shape, DType type = DType::f32);
  template <class T>
  static Tensor from_host(Context& ctx, const Shape& shape, const std::vector<T>& values) {
    Tensor tensor = empty(ctx, shape, dtype_of(T{}));
    tensor.upload(ctx, values.data(), values.size() * sizeof(T));
    return tensor;
  }
  /// Wraps existing memory, such as a mapped file, without copying it. `data` keeps the memory alive.
  static Tensor borrow(std::shared_ptr<void> data, const Shape& shape, DType type, Device device);

  bool defined() const { return data_ != nullptr; }
  const Shape& shape() const { return shape_; }
  Index dim(int axis) const { return shape_[axis]; }
  Index elements() const { return defined() ? shape_.elements() : 0; }
  std::size_t bytes() const { return static_cast<std::size_t>(elements()) * size_of(type_); }
  DType dtype() const { return type_; }
  Device device() const { return device_; }

  /// Returns the data's address on the tensor's device, or null if the tensor is undefined. Throws unless T
  /// is the element type.
  template <class T = float>
  T* data() const {
    require_type(dtype_of(T{}));
    return static_cast<T*>(raw());
  }
  void* raw() const { return data_.get(); }

  template <class T = float>
  std::vector<T> to_host(Context& ctx) const {
    require_type(dtype_of(T{}));
    std::vector<T> values(static_cast<std::size_t>(elements()));
    download(ctx, values.data(), bytes());
    return values;
  }
  /// These three copy a whole tensor. They throw if the source and the destination differ in size.
  void upload(Context& ctx, const void* host, std::size_t host_bytes) const;
  void download(Context& ctx, void* host, std::size_t host_bytes) const;
  void copy_from(Context& ctx, const Tensor& source) const;
  void zero(Context& ctx) const;

  /// Returns a view of the same elements in another shape.
  Tensor reshape(const Shape& shape) const;
  /// Returns a view of rows [begin, end) of the first axis.
  Tensor slice(Index begin, Index end) const;

  /// Makes autograd compute this tensor's gradient, like PyTorch's requires_grad. The gradient is accumulated
  /// into `buffer` if one is given. Copies of the handle that were made earlier stay untracked.
  Gradient track();
  Gradient track(const Tensor& buffer);
  Gradient gradient() const;

 private:
  friend struct TapeAccess;

  void require_type(DType type) const;

  std::shared_ptr<void> data_;
  Shape shape_;
  DType type_ = DType::f32;
  Device device_;
  std::shared_ptr<Gradient::Slot> gradient_slot_;
  Index gradient_offset_ = 0;
};

}  // namespace asr
