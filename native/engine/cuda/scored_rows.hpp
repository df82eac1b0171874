// Rows with their scores on the GPU, to which trees are added, and a loss on those scores.
#pragma once

#include "engine/cuda/resident_bins.hpp"

namespace silvic::cuda {

class ScoredRows {
 public:
  ScoredRows(Gpu& gpu, const Dataset& data, std::size_t n_outputs, Threads threads);

  const ResidentBins& bins() const { return bins_; }
  Remote<double> scores() const { return scores_.get(); }
  const Array<LeafId>& leaves() const { return leaves_; }

  void upload(const Scores& scores);
  void download(std::size_t output, const Scores& scores) const;
  // Finds each row's leaf. The job needs only its tree.
  void route(RouteRows job);
  void add(std::size_t output, Remote<const double> value_of_leaf);

 private:
  Gpu& gpu_;
  std::size_t n_rows_;
  ResidentBins bins_;
  Array<double> scores_;
  Array<LeafId> leaves_;
};

// An objective's targets and weights.
class ResidentLoss {
 public:
  ResidentLoss(Gpu& gpu, const Objective& objective, Remote<double> scores, const Context& context);

  const RowLoss& get() const { return loss_; }
  // Objective::mean_loss, to the last bit. It needs a formula.
  double mean();

 private:
  Gpu& gpu_;
  Array<double> y_;
  Array<double> weights_;
  Array<double> values_;
  Array<std::int64_t> tally_;
  RowLoss loss_;
  double total_weight_;
};

}  // namespace silvic::cuda
