// A collective whose exchanges are carried out by a Python object.
#include <algorithm>
#include <string_view>
#include <utility>

#include "bindings/bindings.hpp"

namespace silvic::bindings {
namespace {

class PythonCollective final : public Collective {
 public:
  explicit PythonCollective(py::object shards) : shards_(std::move(shards)) {}

  bool is_alone() const override { return false; }
  void sum(std::span<std::int64_t> values) override { reduce("sum", values); }
  void max(std::span<std::int64_t> values) override { reduce("max", values); }

  std::vector<std::byte> gather(std::span<const std::byte> bytes) override {
    const py::gil_scoped_acquire held;
    const py::bytes own(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    const auto reply = shards_.attr("gather")(own).cast<py::bytes>();
    const std::string_view text = reply;
    const auto all = std::as_bytes(std::span(text));
    return {all.begin(), all.end()};
  }

 private:
  // Python gets a copy, which it is free to keep.
  void reduce(const char* method, std::span<std::int64_t> values) {
    const py::gil_scoped_acquire held;
    const auto reply =
        shards_.attr(method)(copy_to_array<std::int64_t>(values)).cast<Array<std::int64_t>>();
    require(reply.size() == std::ssize(values), "shards exchanged arrays of different sizes");
    std::copy_n(reply.data(), values.size(), values.data());
  }

  py::object shards_;
};

}  // namespace

std::unique_ptr<Collective> make_collective(const py::object& shards) {
  if (shards.is_none()) return std::make_unique<Collective>();
  return std::make_unique<PythonCollective>(shards);
}

}  // namespace silvic::bindings
