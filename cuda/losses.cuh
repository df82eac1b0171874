// Losses and their derivatives, for all rows.
#include "cuda/block.cuh"
#include "objective/log_loss.hpp"
#include "objective/poisson.hpp"
#include "objective/squared_error.hpp"
#include "objective/tweedie.hpp"

namespace silvic::cuda {

template <class Use>
__device__ auto with_regression_loss(Formula formula, const Use& use) {
  if (formula.kind == Formula::poisson) return use(Poisson(formula.parameter));
  if (formula.kind == Formula::tweedie) return use(Tweedie(formula.parameter));
  return use(SquaredError(formula.parameter));
}

struct SoftmaxTerms {
  __device__ SoftmaxTerms(const RowLoss& loss, std::size_t row) {
    softmax_terms({loss.scores.get(), loss.n_outputs, loss.n_rows}, row, 1, &top, &sum);
  }

  double top = 0;
  double sum = 0;
};

__device__ inline double score_of(const RowLoss& loss, std::size_t output, std::size_t row) {
  return loss.scores[output * loss.n_rows + row];
}

__device__ inline double target_of(const RowLoss& loss, std::size_t output, std::size_t row) {
  return loss.y[loss.n_columns == 1 ? row : output * loss.n_rows + row];
}

__device__ inline double weight_of(const RowLoss& loss, std::size_t row) {
  return loss.weights.get() == nullptr ? 1 : loss.weights[row];
}

__device__ inline Derivatives derivatives_of(const RowSource& source, std::size_t row) {
  const RowLoss& loss = source.loss;
  if (source.given.get() != nullptr) return {source.given[row], source.given[loss.n_rows + row]};
  const double score = score_of(loss, source.output, row);
  const double y = target_of(loss, source.output, row);
  if (loss.formula.kind == Formula::binary)
    return binary_derivatives(portable_exp((2 * y - 1) * score), 2 * y - 1);
  if (loss.formula.kind == Formula::multiclass) {
    return class_derivatives(portable_exp(score - source.log_denominators[row]),
                             y == static_cast<double>(source.output),
                             static_cast<double>(loss.n_outputs));
  }
  return with_regression_loss(loss.formula, [&](auto own) { return own.derivatives(score, y); });
}

// For regression, the sum over the outputs.
__device__ inline double loss_of(const RowLoss& loss, std::size_t row) {
  if (loss.formula.kind == Formula::binary) {
    const double log_odds = (2 * loss.y[row] - 1) * loss.scores[row];
    return binary_loss(binary_loss_argument(portable_exp(log_odds)), log_odds);
  }
  if (loss.formula.kind == Formula::multiclass) {
    const SoftmaxTerms terms(loss, row);
    const auto label = static_cast<std::size_t>(loss.y[row]);
    return multiclass_loss(score_of(loss, label, row), terms.top, portable_log(terms.sum));
  }
  double total = 0;
  for (std::size_t k = 0; k < loss.n_outputs; ++k) {
    total += with_regression_loss(loss.formula, [&](auto own) {
      return own.value(score_of(loss, k, row), target_of(loss, k, row));
    });
  }
  return total;
}

SILVIC_KERNEL(kThreads) prepare_softmax(const PrepareSoftmax job) {
  for_each_in_grid(job.source.loss.n_rows, [&](std::size_t row) {
    const SoftmaxTerms terms(job.source.loss, row);
    job.source.log_denominators[row] = terms.top + portable_log(terms.sum);
  });
}

SILVIC_KERNEL(kThreads) differentiate_rows(const DifferentiateRows job) {
  Spread gradients;
  Spread hessians;
  for_each_in_grid(job.n, [&](std::size_t i) {
    const std::size_t row = job.listed.get() == nullptr ? i : job.listed[i];
    const Derivatives own = derivatives_of(job.source, row);
    const double weight = weight_of(job.source.loss, row);
    const Derivatives weighted{own.gradient * weight, own.hessian * weight};
    job.out[i] = weighted;
    gradients.merge(Spread::of(weighted.gradient, job.per_unit));
    hessians.merge(Spread::of(weighted.hessian, job.per_unit));
  });
  add_to_tally<6>(job.tally,
                  {gradients.largest_bits, hessians.largest_bits, gradients.log_sum,
                   gradients.n_nonzero, hessians.log_sum, hessians.n_nonzero},
                  2);
}

SILVIC_KERNEL(kThreads) evaluate_loss(const EvaluateLoss job) {
  std::int64_t largest = 0;
  for_each_in_grid(job.loss.n_rows, [&](std::size_t row) {
    const double value = loss_of(job.loss, row) * weight_of(job.loss, row);
    job.out[row] = value;
    largest = magnitude_bits(value) > largest ? magnitude_bits(value) : largest;
  });
  add_to_tally<1>(job.tally, {largest}, 1);
}

SILVIC_KERNEL(kThreads) sum_values(const SumValues job) {
  TwoGrids::Limbs sums{};
  for_each_in_grid(job.n, [&](std::size_t i) {
    const TwoGrids::Limbs own = job.grids.encode(job.values[i]);
    sums = {sums[0] + own[0], sums[1] + own[1]};
  });
  add_to_tally(job.tally, sums, 0);
}

}  // namespace silvic::cuda
