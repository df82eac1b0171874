#include "data/dataset.hpp"

#include <algorithm>
#include <utility>

#include "data/encoding.hpp"
#include "numeric/require.hpp"

namespace silvic {
namespace {

// Each sparse group has its own row pointers, so their number stays small.
constexpr std::size_t kMaxSparseGroups = 8;

}  // namespace

Dataset::Dataset(const Selection& selection, const Context& context)
    : selection_(selection),
      n_global_rows_(context.shards.total(std::ssize(selection.ids))),
      is_whole_(context.shards.is_alone()),
      n_columns_(selection.table.n_columns()) {
  require(selection.rows.size() == selection.ids.size(), "rows and ids differ in length");
  selection.table.check(selection.rows);
  require(n_global_rows_ > 0, "there are no rows to train on");
  require(static_cast<std::size_t>(n_global_rows_) <= kMaxRows,
          "there are more than 2,147,483,647 rows to train on");
}

Dataset::Dataset(const Selection& selection, const std::vector<bool>& is_categorical,
                 const BinParams& params, std::uint64_t seed, const Context& context)
    : Dataset(selection, context) {
  fill(plan_layout(fit_bin_mappers(selection, is_categorical, params, seed, context),
                   std::min(context.threads.count(), kMaxSparseGroups)),
       context);
}

Dataset::Dataset(const Selection& selection, const Dataset& other, const Context& context)
    : Dataset(selection, context) {
  require(n_columns_ == other.n_columns_, "the tables have different columns");
  fill(other.layout_, context);
}

void Dataset::fill(Layout layout, const Context& context) {
  layout_ = std::move(layout);
  const Threads threads = context.threads.for_work(2 * n_rows() * layout_.features.size());
  bins_ = encode(selection_, layout_, threads);

  std::vector<std::int64_t> n_values;
  for (const GroupBins& group : bins_) {
    const auto& starts = group.sparse.column_starts;
    for (std::size_t j = 1; j < starts.size(); ++j) n_values.push_back(starts[j] - starts[j - 1]);
  }
  if (n_values.empty()) return;
  context.shards.sum(n_values);
  most_sparse_values_ = std::ranges::max(n_values);
}

bool Dataset::has_bins_for(const Selection& other, const Context& context) const {
  require(other.table.n_columns() == n_columns_, "the tables have different columns");
  other.table.check(other.rows);
  const std::vector<std::int64_t> n_nan = count_nan(other, context);
  return std::ranges::all_of(layout_.features, [&](const Feature& own) {
    return n_nan[own.source] == 0 || own.mapper.has_nan_bin() || own.mapper.is_categorical();
  });
}

}  // namespace silvic
