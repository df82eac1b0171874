// A collective whose exchanges are carried out by a Python object.
#include <algorithm>
#include <string_view>
#include <utility>

#include "bindings/bindings.hpp"

namespace silvic::bindings {
namespace {

using Arrays = std::span<const std::span<std::int64_t>>;

class PythonCollective final : public Collective {
 public:
  explicit PythonCollective(py::object shards) : shards_(std::move(shards)) {}

  bool is_alone() const override { return false; }
  void sum_each(Arrays arrays) override { reduce("sum", arrays); }
  void max(std::span<std::int64_t> values) override { reduce("max", {&values, 1}); }

  std::vector<std::byte> gather(std::span<const std::byte> bytes) override {
    const GilHeld held;
    const py::bytes own(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    const auto reply = call_python(shards_.attr("gather"), py::make_tuple(own)).cast<py::bytes>();
    const std::string_view text = reply;
    const auto all = std::as_bytes(std::span(text));
    return {all.begin(), all.end()};
  }

 private:
  void reduce(const char* method, Arrays arrays) {
    py::ssize_t size = 0;
    for (const auto values : arrays) size += std::ssize(values);
    if (size == 0) return;

    const GilHeld held;
    if (outbox_.size() < size) outbox_ = Array<std::int64_t>(size);
    std::int64_t* own = outbox_.mutable_data();
    for (const auto values : arrays) own = std::ranges::copy(values, own).out;
    const auto reply =
        call_python(shards_.attr(method), py::make_tuple(outbox_[py::slice(0, size, 1)]))
            .cast<Array<std::int64_t>>();
    require(reply.size() == size, "shards exchanged arrays of different sizes");
    // As bytes, since a message's values need not be aligned.
    const auto* next = static_cast<const std::byte*>(reply.py::array::data());
    for (const auto values : arrays) {
      std::copy_n(next, values.size_bytes(), std::as_writable_bytes(values).data());
      next += values.size_bytes();
    }
  }

  py::object shards_;
  // Used again for each message: fresh pages would cost more than sending them.
  Array<std::int64_t> outbox_;
};

}  // namespace

std::unique_ptr<Collective> make_collective(const py::object& shards) {
  if (shards.is_none()) return std::make_unique<Collective>();
  return std::make_unique<PythonCollective>(shards);
}

}  // namespace silvic::bindings
