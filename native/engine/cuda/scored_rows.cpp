#include "engine/cuda/scored_rows.hpp"

#include <cmath>

namespace silvic::cuda {

ScoredRows::ScoredRows(Gpu& gpu, const Dataset& data, std::size_t n_outputs, Threads threads)
    : gpu_(gpu), n_rows_(data.n_rows()), bins_(gpu, data, threads), scores_(gpu), leaves_(gpu) {
  scores_.reserve(n_outputs * n_rows_);
  leaves_.reserve(n_rows_);
}

void ScoredRows::upload(const Scores& scores) {
  scores_.assign({scores.values, scores.n_outputs * n_rows_});
}

void ScoredRows::download(std::size_t output, const Scores& scores) const {
  scores_.read({scores.of(output), n_rows_}, output * n_rows_);
}

void ScoredRows::route(RouteRows job) {
  job.n_rows = n_rows_;
  job.columns = bins_.columns();
  job.leaves = leaves_.get();
  gpu_.launch(job, {.n_items = n_rows_});
}

void ScoredRows::add(std::size_t output, Remote<const double> value_of_leaf) {
  gpu_.launch(AddToScores{n_rows_, leaves_.get(), value_of_leaf, scores() + output * n_rows_},
              {.n_items = n_rows_});
}

ResidentLoss::ResidentLoss(Gpu& gpu, const Objective& objective, Remote<double> scores,
                           const Context& context)
    : gpu_(gpu),
      y_(gpu),
      weights_(gpu),
      values_(gpu),
      tally_(gpu),
      total_weight_(objective.total_weight(context)) {
  const Targets& targets = objective.targets();
  if (objective.formula()) y_.assign(targets.y);
  if (!targets.weights.empty()) weights_.assign(targets.weights);
  loss_ = {objective.formula().value_or(Formula{}),
           objective.n_rows(),
           objective.n_outputs(),
           targets.n_columns,
           scores,
           y_.get(),
           weights_.get()};
}

double ResidentLoss::mean() {
  const std::size_t n = loss_.n_rows;
  gpu_.launch(EvaluateLoss{loss_, values_.reserve(n), tally_.zeros(kTallies)}, {.n_items = n});
  const auto largest = std::bit_cast<double>(tally_.read(1)[0]);
  if (!std::isfinite(largest)) return largest;
  const TwoGrids grids(largest, static_cast<std::int64_t>(n));
  gpu_.launch(SumValues{n, values_.get(), grids, tally_.zeros(kTallies)}, {.n_items = n});
  TwoGrids::Limbs limbs{};
  tally_.read(limbs);
  const std::size_t n_added = loss_.formula.kind == Formula::multiclass ? 1 : loss_.n_outputs;
  return grids.decode(limbs) / total_weight_ / static_cast<double>(n_added);
}

}  // namespace silvic::cuda
