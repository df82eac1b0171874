#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <limits>
#include <map>
#include <stdexcept>
#include <utility>

#include "model/lightgbm_text.hpp"
#include "platform/platform.hpp"

namespace silvic {
namespace {

constexpr std::int64_t kMaxInt = std::numeric_limits<std::int32_t>::max();
constexpr double kMaxDouble = std::numeric_limits<double>::max();

[[noreturn]] void fail(std::size_t line, const std::string& cause) {
  throw std::invalid_argument("line " + std::to_string(line) + ": " + cause);
}

// Removes and returns what comes before the next `separator`.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

bool parse(std::string_view token, std::int64_t& value) {
  const auto [end, error] = std::from_chars(token.data(), token.data() + token.size(), value);
  return error == std::errc{} && end == token.data() + token.size();
}

bool parse(std::string_view token, double& value) {
  const std::string terminated(token);
  char* end = nullptr;
  value = std::strtod(terminated.c_str(), &end);
  return end == terminated.c_str() + terminated.size();
}

// One tree's `key=values` lines.
class Block {
 public:
  explicit Block(std::size_t first_line) : first_line_(first_line) {}

  void add(std::string_view line, std::size_t number) {
    if (line.find('=') == std::string_view::npos) fail(number, "expected key=value");
    const std::string_view key = take_until(line, '=');
    if (!fields_.emplace(key, Field{line, number}).second) fail(number, "a key is repeated");
  }

  bool has(const char* key) const { return fields_.contains(key); }
  bool is_blank(const char* key) const { return field(key).text.empty(); }

  [[noreturn]] void refuse(const char* key, const std::string& cause) const {
    fail(field(key).line, std::string(key) + ' ' + cause);
  }

  // The list grows as numbers arrive, so a false `n` allocates nothing.
  template <class T, class Allows>
  std::vector<T> list(const char* key, std::int64_t n, Allows allows) const {
    std::vector<T> values;
    for (std::string_view rest = field(key).text; !rest.empty();) {
      const std::string_view token = take_until(rest, ' ');
      if (token.empty()) continue;
      T& value = values.emplace_back();
      if (!parse(token, value)) refuse(key, "has an entry that is not a number of its kind");
      if (!allows(value)) {
        refuse(key, "has a value out of range, " + std::string(token.substr(0, 40)));
      }
    }
    if (std::ssize(values) != n) {
      refuse(key, "has " + std::to_string(values.size()) + " values, not " + std::to_string(n));
    }
    return values;
  }

  std::vector<std::int64_t> integers(const char* key, std::int64_t n, std::int64_t least = 0,
                                     std::int64_t most = kMaxInt) const {
    return list<std::int64_t>(key, n, [=](auto value) { return value >= least && value <= most; });
  }
  std::vector<double> reals(const char* key, std::int64_t n, double most = kMaxDouble) const {
    return list<double>(key, n, [=](double value) { return std::abs(value) <= most; });
  }
  // LightGBM fits NaN into linear leaves whose rows hold an infinity.
  std::vector<double> any_reals(const char* key, std::int64_t n) const {
    return list<double>(key, n, [](double) { return true; });
  }
  // LightGBM 2 wrote no weights.
  std::vector<double> weights(const char* key, std::int64_t n) const {
    return has(key) && !(n == 1 && is_blank(key)) ? reals(key, n) : std::vector<double>(n);
  }

 private:
  struct Field {
    std::string_view text;
    std::size_t line;
  };

  const Field& field(const char* key) const {
    const auto found = fields_.find(key);
    if (found == fields_.end()) fail(first_line_, std::string("the tree has no ") + key);
    return found->second;
  }

  std::size_t first_line_;
  std::map<std::string_view, Field> fields_;
};

std::vector<LevelSet> read_level_sets(const Block& block, std::int64_t n_branches) {
  const std::int64_t n_sets = block.integers("num_cat", 1, 0, n_branches)[0];
  if (n_sets == 0) return {};
  // 2^26 words hold every 31-bit code.
  const auto ends = block.integers("cat_boundaries", n_sets + 1, 0, 1 << 26);
  const auto words = block.integers("cat_threshold", ends.back(), 0, 0xFFFFFFFF);
  std::vector<LevelSet> sets(n_sets);
  for (std::int64_t i = 0; i < n_sets; ++i) {
    if (ends[i] >= ends[i + 1] || ends[i + 1] > ends.back()) {
      block.refuse("cat_boundaries", "does not ascend");
    }
    sets[i].words.assign(words.begin() + ends[i], words.begin() + ends[i + 1]);
  }
  return sets;
}

std::vector<Branch> read_branches(const Block& block, std::int64_t n, std::int64_t n_features) {
  const auto features = block.integers("split_feature", n, 0, n_features - 1);
  const auto gains = block.reals("split_gain", n, kInfinity);
  const auto thresholds = block.reals("threshold", n, kInfinity);
  const auto types = block.integers("decision_type", n, 0, 11);
  const auto lefts = block.integers("left_child", n, -n - 1, n - 1);
  const auto rights = block.integers("right_child", n, -n - 1, n - 1);
  const auto values = block.reals("internal_value", n);
  const auto weights = block.weights("internal_weight", n);
  const auto counts = block.integers("internal_count", n);
  auto sets = read_level_sets(block, n);

  std::vector<Branch> branches;
  for (std::int64_t i = 0; i < n; ++i) {
    Condition condition{static_cast<std::uint32_t>(features[i]),
                        thresholds[i],
                        static_cast<Missing>(types[i] >> kMissingTypeShift),
                        (types[i] & kMissingLeftBit) != 0,
                        {}};
    if ((types[i] & kCategoricalBit) != 0) {
      const double set = std::exchange(condition.threshold, 0);
      if (set >= 0 && set < static_cast<double>(sets.size())) {
        condition.levels = std::exchange(sets[static_cast<std::size_t>(set)], {});
      }
      if (condition.levels.empty()) block.refuse("threshold", "names no unused set of levels");
    } else if (std::abs(condition.threshold) <= kNearZero) {
      condition.threshold = condition.threshold < 0 ? kBelowZero : kNearZero;
    }
    branches.push_back({std::move(condition),
                        static_cast<std::int32_t>(lefts[i]),
                        static_cast<std::int32_t>(rights[i]),
                        clamp(gains[i], -kMaxDouble, kMaxDouble),
                        {values[i], weights[i], counts[i]}});
  }
  return branches;
}

std::vector<NodeSummary> read_leaves(const Block& block, std::int64_t n) {
  const auto values = block.reals("leaf_value", n);
  // LightGBM leaves these blank for a tree that never split.
  const auto weights = block.weights("leaf_weight", n);
  const auto counts = n == 1 && block.is_blank("leaf_count") ? std::vector<std::int64_t>{0}
                                                             : block.integers("leaf_count", n);
  std::vector<NodeSummary> leaves(n);
  for (std::int64_t i = 0; i < n; ++i) leaves[i] = {values[i], weights[i], counts[i]};
  return leaves;
}

std::vector<LinearLeaf> read_linear_leaves(const Block& block, std::int64_t n,
                                           std::int64_t n_features) {
  if (!block.has("is_linear") || block.integers("is_linear", 1, 0, 1)[0] == 0) return {};
  const auto constants = block.any_reals("leaf_const", n);
  const auto sizes = block.integers("num_features", n);
  std::int64_t n_terms = 0;
  for (const std::int64_t size : sizes) n_terms += size;
  const auto features = block.integers("leaf_features", n_terms, 0, n_features - 1);
  const auto coefficients = block.any_reals("leaf_coeff", n_terms);
  std::vector<LinearLeaf> leaves(n);
  for (std::int64_t i = 0, at = 0; i < n; ++i) {
    leaves[i].constant = constants[i];
    for (const std::int64_t end = at + sizes[i]; at < end; ++at) {
      leaves[i].terms.push_back({static_cast<std::uint32_t>(features[at]), coefficients[at]});
    }
  }
  return leaves;
}

Tree read_tree(const Block& block, std::int64_t index, std::int64_t n_features) {
  if (block.integers("Tree", 1)[0] != index) {
    block.refuse("Tree", "should be number " + std::to_string(index));
  }
  const std::int64_t n = block.integers("num_leaves", 1, 1, Tree::kMaxLeaves)[0];
  Tree tree{read_branches(block, n - 1, n_features), read_leaves(block, n),
            read_linear_leaves(block, n, n_features), block.reals("shrinkage", 1)[0]};
  try {
    tree.check(n_features);
  } catch (const std::invalid_argument& error) {
    block.refuse("left_child", std::string("and right_child form no tree: ") + error.what());
  }
  tree.guess_centres();
  return tree;
}

}  // namespace

std::vector<std::shared_ptr<const Tree>> read_lightgbm_trees(std::string_view text,
                                                             std::size_t first_line,
                                                             std::size_t n_features) {
  const platform::DecimalPoint decimal_point;
  std::vector<std::shared_ptr<const Tree>> trees;
  for (std::size_t number = first_line; !text.empty();) {
    Block block(number);
    do {
      const std::string_view line = take_until(text, '\n');
      if (!line.empty()) block.add(line, number);
      ++number;
    } while (!text.empty() && !text.starts_with("Tree="));
    trees.push_back(std::make_shared<const Tree>(
        read_tree(block, std::ssize(trees), static_cast<std::int64_t>(n_features))));
  }
  return trees;
}

}  // namespace silvic
