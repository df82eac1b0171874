#include <algorithm>
#include <numeric>

#include "numeric/require.hpp"
#include "objective/survival.hpp"

namespace silvic {
namespace {

// Sums over the first places of a list whose entries change (Fenwick, 1994).
class RunningSums {
 public:
  explicit RunningSums(std::size_t size) : sums_(size + 1) {}

  void add(std::size_t place, double value) {
    for (++place; place < sums_.size(); place += place & (~place + 1)) sums_[place] += value;
  }
  double before(std::size_t place) const {
    double sum = 0;
    for (; place > 0; place &= place - 1) sum += sums_[place];
    return sum;
  }

 private:
  std::vector<double> sums_;
};

}  // namespace

double concordance(const Targets& targets, std::span<const double> risks) {
  require(targets.n_columns == 2 && risks.size() == targets.n_rows(), "each row needs one risk");
  require(std::ranges::none_of(risks, [](double risk) { return risk != risk; }), "a risk is NaN");
  const double* lower = targets.y_of(0);
  const double* upper = targets.y_of(1);
  std::vector<double> sorted(risks.begin(), risks.end());
  std::ranges::sort(sorted);
  const auto place = [&](std::size_t row) -> std::size_t {
    return std::ranges::lower_bound(sorted, risks[row]) - sorted.begin();
  };
  // A row that was still without its event at some time outlasts one that had it by then.
  const auto start = [&](std::size_t row) {
    return std::pair(lower[row], upper[row] > lower[row]);
  };
  std::vector<std::size_t> by_start(risks.size());
  std::iota(by_start.begin(), by_start.end(), 0);
  std::vector<std::size_t> by_end = by_start;
  std::ranges::sort(by_start, std::ranges::greater{},
                    [&](auto row) { return std::pair(start(row), row); });
  std::ranges::sort(by_end, std::ranges::greater{},
                    [&](auto row) { return std::pair(upper[row], row); });

  RunningSums later(risks.size());
  double agreeing = 0;
  double all = 0;
  auto next = by_start.begin();
  for (const std::size_t row : by_end) {
    for (; next != by_start.end() && start(*next) > std::pair(upper[row], false); ++next)
      later.add(place(*next), targets.weight(*next));
    const std::size_t own = place(row);
    agreeing += targets.weight(row) * (later.before(own) + later.before(own + 1)) / 2;
    all += targets.weight(row) * later.before(risks.size());
  }
  return agreeing / all;
}

}  // namespace silvic
