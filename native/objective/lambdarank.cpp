// LambdaRank: a logistic loss on pairs of a query's rows, each pair weighted by the NDCG that
// swapping it would change (Burges, "From RankNet to LambdaRank to LambdaMART", 2010).
//
// It has no value of its own, so the mean loss is the negated NDCG. Its parameters are the number
// of ranks that NDCG counts, and 1 if the targets are grades of relevance or 0 if they are the
// gains.
#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "numeric/buffer.hpp"
#include "numeric/isa.hpp"
#include "numeric/math.hpp"
#include "numeric/require.hpp"
#include "objective/objective.hpp"

namespace silvic {
namespace {

// A pair counts if one of its rows is ranked this high, or within the ranks that are scored.
constexpr std::size_t kLeastTrainedRanks = 30;

// 2^relevance - 1, exact for integers.
double gain_of(double relevance) {
  const double whole = std::floor(relevance);
  return std::ldexp(portable_exp((relevance - whole) * std::numbers::ln2),
                    static_cast<int>(whole)) -
         1;
}

// One query's rows, from the highest score down. Equal scores keep the order of the rows.
struct Ranking {
  std::vector<std::size_t> rows;
  std::vector<double> scores;
  std::vector<double> gains;
  std::vector<double> gradients;
  std::vector<double> hessians;
  std::vector<double> pulls;  // between one row and each below it
  std::vector<double> curvatures;
};

// Where scores differ, a pair's weight falls with their distance, as in LightGBM.
SILVIC_LOOP void pair_with_lower(const Ranking* query, std::size_t i, const double* discounts,
                                 double* __restrict pulls, double* __restrict curvatures) {
  const double* scores = query->scores.data();
  const double* gains = query->gains.data();
  const std::size_t n = query->rows.size();
  const double least_distance = scores[0] == scores[n - 1] ? 1 : 0.01;
  for (std::size_t j = i + 1; j < n; ++j) {
    const double lead = scores[i] - scores[j];
    const double change =
        (gains[i] - gains[j]) * (discounts[i] - discounts[j]) / (least_distance + lead);
    const double wrong = sigmoid(change > 0 ? -lead : lead);
    pulls[j] = change * wrong;
    curvatures[j] = std::abs(pulls[j]) * (1 - wrong);
  }
}

class LambdaRank final : public Objective {
 public:
  explicit LambdaRank(const Targets& targets)
      : Objective(targets),
        scored_ranks_(static_cast<std::size_t>(targets.parameters[0])),
        trained_ranks_(std::max(scored_ranks_, kLeastTrainedRanks)),
        gains_(targets.y.begin(), targets.y.end()) {
    if (targets.parameters[1] != 0) std::ranges::transform(gains_, gains_.begin(), gain_of);
    for (std::size_t q = 0; q < targets.query_ends.size(); ++q) {
      std::vector<double> best(&gains_[begin_of(q)], gains_.data() + targets.query_ends[q]);
      while (discounts_.size() < best.size()) {
        discounts_.push_back(std::numbers::ln2 /
                             portable_log(static_cast<double>(discounts_.size() + 2)));
      }
      std::ranges::sort(best, std::greater{});
      const auto ideal = [&](std::size_t n) {
        n = std::min(n, best.size());
        return std::inner_product(best.data(), best.data() + n, discounts_.data(), 0.0);
      };
      ideal_trained_.push_back(ideal(trained_ranks_));
      ideal_scored_.push_back(ideal(scored_ranks_));
    }
  }

  Link link() const override { return {Curve::identity}; }
  Hessian hessian() const override { return Hessian::varying; }

  std::vector<double> intercept(const Scores& /*offsets*/, const Context& /*context*/) override {
    return {0};
  }

  void prepare(const Scores& scores, Iteration /*iteration*/, const Context& context) override {
    if (gradients_.empty()) gradients_ = Buffer<double>(n_rows());
    if (hessians_.empty()) hessians_ = Buffer<double>(n_rows());
    for_each_query(scores, context.threads,
                   [&](std::size_t q, Ranking& query) { differentiate(q, query); });
  }

  void derivatives(std::size_t /*output*/, const Scores& /*scores*/, std::size_t first,
                   std::span<double> gradients, std::span<double> hessians) const override {
    std::copy_n(&gradients_[first], gradients.size(), gradients.data());
    std::copy_n(&hessians_[first], hessians.size(), hessians.data());
  }

  // A query weighs the mean of its rows' weights.
  double mean_loss(const Scores& scores, const Context& context) const override {
    std::vector<double> weights(ideal_scored_.size());
    std::vector<double> terms(ideal_scored_.size());
    for_each_query(scores, context.threads, [&](std::size_t q, const Ranking& query) {
      for (std::size_t i = 0; i < query.rows.size(); ++i)
        weights[q] += targets().weight(begin_of(q) + i);
      weights[q] /= static_cast<double>(query.rows.size());
      terms[q] = weights[q] * (ideal_scored_[q] > 0 ? dcg(query) / ideal_scored_[q] : 1);
    });
    const double total = reproducible_sum(weights, context);
    return -reproducible_sum(terms, context) / total;
  }

 private:
  std::size_t begin_of(std::size_t q) const { return q == 0 ? 0 : targets().query_ends[q - 1]; }

  template <class Use>
  void for_each_query(const Scores& scores, Threads threads, const Use& use) const {
    const double* score = scores.of(0);
    require(std::all_of(score, score + n_rows(), [](double x) { return std::abs(x) < 1e300; }),
            "training diverged. Lower learning_rate.");
    threads = threads.for_work(20 * n_rows());
    std::vector<Ranking> rankings(threads.count());
    threads.run_blocks(ideal_scored_.size(), 1, [&](std::size_t q, auto, std::size_t worker) {
      Ranking& query = rankings[worker];
      query.rows.resize(targets().query_ends[q] - begin_of(q));
      std::iota(query.rows.begin(), query.rows.end(), begin_of(q));
      std::ranges::sort(query.rows, {}, [&](auto row) { return std::pair(-score[row], row); });
      query.scores.clear();
      query.gains.clear();
      for (const std::size_t row : query.rows) {
        query.scores.push_back(score[row]);
        query.gains.push_back(gains_[row]);
      }
      use(q, query);
    });
  }

  // Rows of equal score share their gains, so the order of the input earns nothing.
  double dcg(const Ranking& query) const {
    double total = 0;
    for (std::size_t first = 0, end = 0; first < std::min(scored_ranks_, query.rows.size());
         first = end) {
      double gain = 0;
      double discount = 0;
      for (; end < query.rows.size() && query.scores[end] == query.scores[first]; ++end) {
        gain += query.gains[end];
        discount += end < scored_ranks_ ? discounts_[end] : 0;
      }
      total += gain * discount / static_cast<double>(end - first);
    }
    return total;
  }

  void differentiate(std::size_t q, Ranking& query) {
    const std::size_t n = query.rows.size();
    for (auto* values : {&query.gradients, &query.hessians, &query.pulls, &query.curvatures}) {
      values->assign(n, 0);
    }
    double total_pull = 0;
    for (std::size_t i = 0; i < std::min(trained_ranks_, n); ++i) {
      vectorized<pair_with_lower>(&query, i, discounts_.data(), query.pulls.data(),
                                  query.curvatures.data());
      double pull = 0;
      double curvature = 0;
      for (std::size_t j = i + 1; j < n; ++j) {
        query.gradients[j] += query.pulls[j];
        query.hessians[j] += query.curvatures[j];
        pull += query.pulls[j];
        curvature += query.curvatures[j];
        total_pull += 2 * std::abs(query.pulls[j]);
      }
      query.gradients[i] -= pull;
      query.hessians[i] += curvature;
    }
    // A query's total pull is cut to its logarithm, so that long queries don't drown the others.
    const double scale = total_pull > 0 ? portable_log(1 + total_pull / ideal_trained_[q]) /
                                              std::numbers::ln2 / total_pull
                                        : 0;
    for (std::size_t i = 0; i < n; ++i) {
      gradients_[query.rows[i]] = scale * query.gradients[i];
      hessians_[query.rows[i]] = scale * query.hessians[i];
    }
  }

  std::size_t scored_ranks_;
  std::size_t trained_ranks_;
  std::vector<double> gains_;
  std::vector<double> discounts_;      // by rank
  std::vector<double> ideal_trained_;  // each query's best DCG over the trained ranks
  std::vector<double> ideal_scored_;
  Buffer<double> gradients_;
  Buffer<double> hessians_;
};

}  // namespace

std::unique_ptr<Objective> make_lambdarank(const Targets& targets) {
  Row begin = 0;
  for (const Row end : targets.query_ends)
    require(std::exchange(begin, end) < end, "a query is empty");
  require(begin == targets.y.size() && targets.n_columns == 1, "the queries don't cover the rows");
  require(targets.parameters.size() == 2 && targets.parameters[0] >= 1 &&
              targets.parameters[0] < 0x1p32,
          "NDCG needs a cut-off");
  const double most = targets.parameters[1] != 0 ? 31 : 1e100;
  for (const double y : targets.y) require(y >= 0 && y <= most, "a relevance is out of range");
  return std::make_unique<LambdaRank>(targets);
}

}  // namespace silvic
