#include "engine/cuda/resident_gradients.hpp"

#include <algorithm>

namespace silvic::cuda {

ResidentGradients::ResidentGradients(Gpu& gpu, const Dataset& data, Objective& objective,
                                     const TreeParams& params, Remote<double> scores,
                                     const Context& context)
    : gpu_(gpu),
      data_(data),
      objective_(objective),
      params_(params),
      context_(context),
      loss_(gpu, objective, scores, context),
      ids_(gpu),
      derivatives_(gpu),
      log_denominators_(gpu),
      given_(gpu),
      pilot_(gpu),
      tally_(gpu),
      leaf_sums_(gpu) {
  ids_.assign(data.ids());
  derivatives_.reserve(data.n_rows());
  source_.loss = loss_.get();
  if (!objective.formula()) {
    given_on_host_ = Buffer<double>(2 * data.n_rows());
    source_.given = given_.reserve(given_on_host_.size());
  } else if (source_.loss.formula.kind == Formula::multiclass) {
    source_.log_denominators = log_denominators_.reserve(data.n_rows());
  }
}

void ResidentGradients::start_iteration(std::int64_t iteration, const Scores& scores) {
  is_chosen_ = false;
  bag_ = data_.layout().features.empty() ? BagDraw() : BagDraw(params_, iteration);
  n_in_bag_.reset();
  if (bag_.is_for_all()) n_in_bag_ = data_.n_rows();
  if (!objective_.formula()) {
    objective_.prepare(scores, iteration, context_);
  } else if (source_.loss.formula.kind == Formula::multiclass) {
    gpu_.launch(PrepareSoftmax{source_}, {.n_items = data_.n_rows()});
  }
}

void ResidentGradients::choose(TreeKey key, const Scores& scores) {
  if (is_chosen_ && key.output == key_.output) return;
  is_chosen_ = true;
  key_ = key;
  source_.output = key.output;
  if (given_on_host_.empty()) return;
  const std::size_t n = data_.n_rows();
  const auto given = given_on_host_.span();
  context_.threads.for_work(n).run_blocks(n, 4096, [&](auto begin, auto end, auto) {
    objective_.derivatives(key.output, scores, begin, given.subspan(begin, end - begin),
                           given.subspan(n + begin, end - begin));
  });
  given_.assign(given);
}

std::vector<Derivatives> ResidentGradients::pilot(TreeKey key, const Scores& scores) {
  choose(key, scores);
  if (!n_pilot_rows_) {
    const std::vector<Row> rows = pilot_rows(data_, key.seed);
    pilot_.assign(rows);
    n_pilot_rows_ = rows.size();
  }
  const std::size_t n = *n_pilot_rows_;
  gpu_.launch(
      DifferentiateRows{source_, pilot_.get(), n, 1, derivatives_.get(), tally_.zeros(kTallies)},
      {.n_items = n});
  return derivatives_.read(n);
}

GradientSummary ResidentGradients::compute(TreeKey key, const Scores& scores, double unit) {
  choose(key, scores);
  const std::size_t n = data_.n_rows();
  gpu_.launch(
      DifferentiateRows{source_, {}, n, 1 / unit, derivatives_.get(), tally_.zeros(kTallies)},
      {.n_items = n});
  const auto tally = tally_.read(kTallies);
  const bool unit_hessian = objective_.targets().weights.empty() && objective_.has_unit_hessian();
  const GradientSummary summary =
      summarize({tally[0], tally[2], tally[3]}, {tally[1], tally[4], tally[5]}, unit_hessian, unit);
  largest_ = {summary.gradients.largest(), summary.hessians.largest()};
  return summary;
}

Sums ResidentGradients::draw(const SearchPlan& plan, Remote<Entry> out) {
  gpu_.launch(DrawRows{data_.n_rows(), ids_.get(), derivatives_.get(), bag_, plan.chances,
                       key_.draws(Purpose::split_sample), key_.draws(Purpose::rounding),
                       plan.quantization.scales, out, tally_.zeros(kTallies)},
              {.n_blocks = blocks_for(data_.n_rows(), kDealtRows)});
  const auto tally = tally_.read(kTallies);
  n_in_bag_ = n_in_bag_.value_or(tally[3]);
  if (tally[2] != tally.back() || tally[3] != n_in_bag_)
    throw DeviceError("the GPU lost count of the rows that it drew");
  return {tally[0], tally[1], tally[2]};
}

LeafSums ResidentGradients::sum_by_leaf(Remote<const LeafId> leaves, std::size_t n_leaves) {
  constexpr std::size_t kMostShared = 1024;
  const auto n_shared = static_cast<unsigned>(std::min(n_leaves, kMostShared));
  const FixedPoint gradient_grid(largest_.gradient, data_.n_global_rows());
  const FixedPoint hessian_grid(largest_.hessian, data_.n_global_rows());
  gpu_.launch(SumLeaves{data_.n_rows(), ids_.get(), derivatives_.get(), leaves, bag_, gradient_grid,
                        hessian_grid, n_shared, leaf_sums_.zeros(n_leaves)},
              {.n_items = data_.n_rows(), .shared_bytes = n_shared * sizeof(Sums)});
  return {gradient_grid, hessian_grid, leaf_sums_.read(n_leaves)};
}

}  // namespace silvic::cuda
