#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "model/lightgbm_text.hpp"
#include "platform/platform.hpp"

namespace silvic {
namespace {

std::string with_digits(double value, int digits) {
  std::array<char, 32> text{};
  const int length = std::snprintf(text.data(), text.size(), "%.*g", digits, value);
  return {text.data(), static_cast<std::size_t>(length)};
}

std::string exact(double value) { return with_digits(value, 17); }

// Where LightGBM writes six digits, so do we, unless that would lose something.
std::string brief(double value) {
  std::string text = with_digits(value, 6);
  return std::strtod(text.c_str(), nullptr) == value ? text : exact(value);
}

template <class Items, class Format>
std::string line(const char* key, const Items& items, Format format) {
  std::string text = std::string(key) + '=';
  for (const auto& item : items) text += format(item) + ' ';
  if (!items.empty()) text.pop_back();
  return text + '\n';
}

std::string threshold_text(const Condition& condition) {
  if (condition.threshold > kBelowZero && condition.threshold < kNearZero) {
    throw std::invalid_argument(
        "feature " + std::to_string(condition.feature) +
        " has a split among values within 1e-35 of zero, all of which LightGBM reads as zero. "
        "Rescale or round that feature, and fit again");
  }
  return exact(condition.threshold == kBelowZero ? -kNearZero : condition.threshold);
}

std::string decision_type(const Branch& branch) {
  const Condition& condition = branch.condition;
  return std::to_string((condition.levels.empty() ? 0 : kCategoricalBit) |
                        (condition.missing_left ? kMissingLeftBit : 0) |
                        static_cast<unsigned>(condition.missing) << kMissingTypeShift);
}

std::string linear_lines(const std::vector<LinearLeaf>& leaves) {
  for (const LinearLeaf& leaf : leaves) {
    if (std::ranges::any_of(leaf.terms, [](auto& term) { return term.high < kInfinity; })) {
      throw std::invalid_argument("its linear leaves are bounded, and LightGBM's are not");
    }
  }
  const auto by_term = [&](const char* key, auto format) {
    std::string text = std::string(key) + '=';
    for (const LinearLeaf& leaf : leaves) {
      for (const LinearLeaf::Term& term : leaf.terms) text += format(term) + ' ';
      text += ' ';
    }
    return text + '\n';
  };
  return line("leaf_const", leaves, [](auto& leaf) { return exact(leaf.constant); }) +
         line("num_features", leaves,
              [](auto& leaf) { return std::to_string(leaf.terms.size()); }) +
         by_term("leaf_features", [](auto term) { return std::to_string(term.feature); }) +
         by_term("leaf_coeff", [](auto term) { return exact(term.coefficient); });
}

}  // namespace

std::string write_lightgbm_tree(const Tree& tree, std::size_t index) {
  using std::to_string;
  const platform::DecimalPoint decimal_point;
  const auto& branches = tree.branches;
  std::vector<std::size_t> boundaries{0};
  std::vector<std::uint32_t> words;
  const std::string thresholds = line("threshold", branches, [&](const Branch& branch) {
    const auto& own = branch.condition.levels.words;
    if (own.empty()) return threshold_text(branch.condition);
    words.insert(words.end(), own.begin(), own.end());
    boundaries.push_back(words.size());
    return to_string(boundaries.size() - 2);
  });
  // LightGBM skips the weight of a single leaf, unless that is linear: then a blank aborts it.
  const bool has_weights =
      !branches.empty() || !tree.linear_leaves.empty() || tree.leaves[0].weight != 0;

  std::string text = "Tree=" + to_string(index) + "\nnum_leaves=" + to_string(tree.leaves.size()) +
                     "\nnum_cat=" + to_string(boundaries.size() - 1) + '\n';
  text += line("split_feature", branches, [](auto& b) { return to_string(b.condition.feature); });
  text += line("split_gain", branches, [](auto& b) { return brief(b.gain); });
  text += thresholds;
  text += line("decision_type", branches, decision_type);
  text += line("left_child", branches, [](auto& b) { return to_string(b.left); });
  text += line("right_child", branches, [](auto& b) { return to_string(b.right); });
  text += line("leaf_value", tree.leaves, [](auto& leaf) { return exact(leaf.value); });
  text += line("leaf_weight", tree.leaves,
               [&](auto& leaf) { return has_weights ? exact(leaf.weight) : ""; });
  text += line("leaf_count", tree.leaves, [](auto& leaf) { return to_string(leaf.count); });
  text += line("internal_value", branches, [](auto& b) { return brief(b.summary.value); });
  text += line("internal_weight", branches, [](auto& b) { return brief(b.summary.weight); });
  text += line("internal_count", branches, [](auto& b) { return to_string(b.summary.count); });
  if (!words.empty()) {
    text += line("cat_boundaries", boundaries, [](auto at) { return to_string(at); });
    text += line("cat_threshold", words, [](auto word) { return to_string(word); });
  }
  text += tree.linear_leaves.empty() ? "is_linear=0\n"
                                     : "is_linear=1\n" + linear_lines(tree.linear_leaves);
  return text + "shrinkage=" + brief(tree.shrinkage) + "\n\n\n";
}

}  // namespace silvic
