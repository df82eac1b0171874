#include "engine/binned_scores.hpp"

#include <algorithm>
#include <vector>

#include "backend/cpu/route.hpp"
#include "numeric/require.hpp"

namespace silvic {
namespace {

constexpr const char* kOtherBins = "the trees were not grown on these bins";

std::vector<std::uint8_t> sides_of_bins(const Condition& condition, const BinMapper& mapper) {
  require(mapper.is_categorical() != condition.levels.empty(), kOtherBins);
  std::vector<std::uint8_t> sides(mapper.n_bins());
  if (mapper.is_categorical()) {
    for (const std::uint32_t code : condition.levels.codes()) sides[mapper.bin_of(code)] = 1;
    require(sides[0] == 0, kOtherBins);
    return sides;
  }
  const Bin last = mapper.bin_up_to(condition.threshold);
  require(mapper.upper_bounds()[last] == condition.threshold, kOtherBins);
  std::fill_n(sides.begin(), last + 1, 1);
  if (mapper.has_nan_bin()) sides.back() = condition.missing_left ? 1 : 0;
  return sides;
}

// Also writes the tree's number for each of the route's leaves.
cpu::Route route_of(const Tree& tree, const Dataset& data, std::vector<std::size_t>& numbers) {
  require(tree.linear_leaves.empty(), "linear leaves need the rows' values");
  const std::vector<Feature>& features = data.layout().features;
  std::vector<cpu::PastSplit> splits(tree.branches.size());
  numbers.assign(tree.leaves.size(), 0);
  const auto place = [&](std::int32_t child, std::size_t leaf) {
    if (child >= 0) splits[child].leaf = static_cast<LeafId>(leaf);
    if (child < 0) numbers[leaf] = ~child;
  };
  double depth = 0;
  for (std::size_t k = 0; k < splits.size(); ++k) {
    const Branch& branch = tree.branches[k];
    const auto feature =
        std::ranges::lower_bound(features, branch.condition.feature, {}, &Feature::source);
    require(feature != features.end() && feature->source == branch.condition.feature, kOtherBins);
    splits[k].feature = feature - features.begin();
    splits[k].goes_left = sides_of_bins(branch.condition, feature->mapper);
    place(branch.left, splits[k].leaf);
    place(branch.right, k + 1);
    depth += as_double(branch.summary.count) / as_double(tree.branches[0].summary.count + 1);
  }
  return {data, std::move(splits), depth};
}

void add_binned_tree(const Dataset& data, const Tree& tree, const Scores& scores, Threads threads) {
  std::vector<std::size_t> numbers;
  const cpu::Route route = route_of(tree, data, numbers);
  const std::vector<double> values = tree.values_at(numbers);
  const auto add = [&]<class Leaf>(std::vector<Leaf> leaves, std::size_t first) {
    route.find(first, std::span(leaves));
    add_leaf_values<Leaf>(leaves, values, scores, first);
  };
  const std::size_t block = route.block_rows(threads.count());
  threads.run_blocks(data.n_rows(), block, [&](auto begin, auto end, auto) {
    if (route.has_byte_leaves()) return add(std::vector<std::uint8_t>(end - begin), begin);
    add(std::vector<LeafId>(end - begin), begin);
  });
}

}  // namespace

void add_binned_scores(const Dataset& data, const Ensemble& model, const Scores& scores,
                       Threads threads) {
  require(scores.n_outputs == model.n_outputs() && scores.n_rows == data.n_rows(),
          "the scores have the wrong shape");
  require(model.n_features == data.n_columns(), kOtherBins);
  if (model.has_vector_leaves()) {
    threads = threads.for_work(data.n_rows() * model.n_outputs());
    for (const auto& tree : model.trees) add_binned_tree(data, *tree, scores, threads);
    return;
  }
  // The threads share either the outputs or the rows.
  const bool are_apart = model.n_outputs() >= threads.count();
  const Threads of_tree = are_apart ? Threads(1) : threads.for_work(data.n_rows());
  (are_apart ? threads : Threads(1)).run(model.n_outputs(), [&](std::size_t k, auto) {
    for (std::size_t i = 0; i < model.n_iterations(); ++i)
      add_binned_tree(data, *model.trees[model.tree_of(i, k)], scores.only(k), of_tree);
  });
}

}  // namespace silvic
