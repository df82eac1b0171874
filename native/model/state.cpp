#include "model/state.hpp"

#include <bit>
#include <utility>

#include "numeric/require.hpp"

namespace silvic {
namespace {

static_assert(std::endian::native == std::endian::little, "states are little-endian");

constexpr std::uint32_t kMagic = 0x43564C53;  // "SLVC"
constexpr std::uint32_t kVersion = 3;

class Writer {
 public:
  template <class T>
  void put(T value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof(T));
  }

  template <class Items, class PutItem>
  void put_list(const Items& items, const PutItem& put_item) {
    put(static_cast<std::uint32_t>(items.size()));
    for (const auto& item : items) put_item(item);
  }

  void put_summary(const NodeSummary& summary) {
    put(summary.value);
    put(summary.weight);
    put(summary.count);
  }

  void put_branch(const Branch& branch) {
    put(branch.condition.feature);
    put(branch.condition.threshold);
    put(branch.condition.missing);
    put(static_cast<std::uint8_t>(branch.condition.missing_left));
    put_list(branch.condition.levels.words, [&](std::uint32_t word) { put(word); });
    put(branch.left);
    put(branch.right);
    put(branch.gain);
    put_summary(branch.summary);
  }

  void put_tree(const Tree& tree) {
    put_list(tree.branches, [&](const Branch& branch) { put_branch(branch); });
    put_list(tree.leaves, [&](const NodeSummary& leaf) { put_summary(leaf); });
    put_list(tree.linear_leaves, [&](const LinearLeaf& leaf) {
      put(leaf.constant);
      put_list(leaf.terms, [&](const LinearLeaf::Term& term) {
        put(term.feature);
        for (const double value : {term.coefficient, term.centre, term.low, term.high}) put(value);
      });
    });
    put(tree.shrinkage);
    put(tree.sample_advice);
    put_list(tree.vectors, [&](double value) { put(value); });
  }

  std::string finish() && { return std::move(bytes_); }

 private:
  std::string bytes_;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }

  template <class T>
  T get() {
    require(rest_.size() >= sizeof(T), "the data end too early");
    T value{};
    rest_.copy(reinterpret_cast<char*>(&value), sizeof(T));
    rest_.remove_prefix(sizeof(T));
    return value;
  }

  // Grows as items arrive, so a false length runs into the end instead of being allocated.
  template <class GetItem>
  auto get_list(const GetItem& get_item) {
    std::vector<decltype(get_item())> items;
    for (auto n = get<std::uint32_t>(); n > 0; --n) items.push_back(get_item());
    return items;
  }

  bool get_flag() {
    const auto flag = get<std::uint8_t>();
    require(flag <= 1, "a flag is neither 0 nor 1");
    return flag == 1;
  }

  NodeSummary get_summary() { return {get<double>(), get<double>(), get<std::int64_t>()}; }

  Branch get_branch() {
    Branch branch;
    Condition& condition = branch.condition;
    condition.feature = get<std::uint32_t>();
    condition.threshold = get<double>();
    condition.missing = get<Missing>();
    require(condition.missing <= Missing::nan, "a split's rule for missing values is unknown");
    condition.missing_left = get_flag();
    condition.levels.words = get_list([&] { return get<std::uint32_t>(); });
    branch.left = get<std::int32_t>();
    branch.right = get<std::int32_t>();
    branch.gain = get<double>();
    branch.summary = get_summary();
    return branch;
  }

  Tree get_tree(std::uint32_t version) {
    const auto get_term = [&]() -> LinearLeaf::Term {
      if (version == 1) return {get<std::uint32_t>(), get<double>()};
      return {get<std::uint32_t>(), get<double>(), get<double>(), get<double>(), get<double>()};
    };
    return {get_list([&] { return get_branch(); }), get_list([&] { return get_summary(); }),
            get_list([&] { return LinearLeaf{get<double>(), get_list(get_term)}; }), get<double>()};
  }

 private:
  std::string_view rest_;
};

}  // namespace

std::string write_state(const Ensemble& model) {
  Writer out;
  out.put(kMagic);
  out.put(kVersion);
  out.put(static_cast<std::uint32_t>(model.n_features));
  out.put(model.link.curve);
  out.put(model.link.scale);
  out.put(static_cast<std::uint8_t>(model.link.averages));
  out.put_list(model.link.curves, [&](Curve curve) { out.put(curve); });
  out.put_list(model.intercept, [&](double value) { out.put(value); });
  out.put_list(model.trees, [&](const auto& tree) { out.put_tree(*tree); });
  return std::move(out).finish();
}

Ensemble read_state(std::string_view state) {
  Reader in(state);
  require(in.get<std::uint32_t>() == kMagic, "the data are not a model");
  const auto version = in.get<std::uint32_t>();
  require(version >= 1 && version <= kVersion, "the format version is unknown");
  const auto n_features = in.get<std::uint32_t>();
  Link link{in.get<Curve>(), in.get<double>(), in.get_flag()};
  if (version > 2) link.curves = in.get_list([&] { return in.get<Curve>(); });
  Ensemble model(n_features, link, in.get_list([&] { return in.get<double>(); }));
  model.trees = in.get_list([&] {
    Tree tree = in.get_tree(version);
    if (version > 1) tree.sample_advice = in.get<double>();
    if (version > 2) tree.vectors = in.get_list([&] { return in.get<double>(); });
    tree.check(n_features);
    if (version == 1) tree.guess_centres();
    return std::make_shared<const Tree>(std::move(tree));
  });
  model.check_iterations();
  require(in.at_end(), "more data follow the model");
  return model;
}

}  // namespace silvic
