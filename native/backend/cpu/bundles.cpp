#include "backend/cpu/bundles.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "numeric/isa.hpp"

namespace silvic::cpu {
namespace {

// Adds a slab of cells to the first slab, empties it, and returns its sum.
template <std::size_t Words>
SILVIC_LOOP std::array<Word, Words> fold_slab(Word* __restrict first, Word* __restrict slab,
                                              std::size_t n_cells) {
  std::array<Word, Words> sum{};
  for (std::size_t i = 0; i < n_cells; ++i) {
    for (std::size_t w = 0; w < Words; ++w) {
      sum[w] += slab[i * Words + w];
      first[i * Words + w] += slab[i * Words + w];
      slab[i * Words + w] = 0;
    }
  }
  return sum;
}

// Adds the sums for each value of a table's first digit to `out`, whose bins are `step` cells
// apart. That leaves the table of the other digits, which has `n_rest` cells.
template <std::size_t Words>
SILVIC_LOOP void peel_digit(Word* table, std::size_t n_bins, std::size_t n_rest, Word* out,
                            std::size_t step) {
  for (std::size_t i = 0; i < n_rest; ++i) {
    for (std::size_t w = 0; w < Words; ++w) out[w] += table[i * Words + w];
  }
  for (std::size_t bin = 1; bin < n_bins; ++bin) {
    const auto sum = fold_slab<Words>(table, table + bin * n_rest * Words, n_rest);
    for (std::size_t w = 0; w < Words; ++w) out[bin * step * Words + w] += sum[w];
  }
}

}  // namespace

std::size_t Bundles::count_combinations(const Bundle& bundle) {
  std::size_t product = 1;
  for (const Member& member : bundle) product *= member.n_bins;
  return product;
}

// From the largest on, each goes to the first bundle that has room.
std::vector<Bundles::Bundle> Bundles::pack(std::vector<Member> members) {
  std::ranges::sort(members, std::greater{}, &Member::n_bins);
  std::vector<Bundle> bundles;
  for (const Member& member : members) {
    const auto found = std::ranges::find_if(bundles, [&](const Bundle& own) {
      return count_combinations(own) * member.n_bins <= kByteBins;
    });
    Bundle& bundle = found == bundles.end() ? bundles.emplace_back() : *found;
    bundle.insert(bundle.begin(), member);
  }
  return bundles;
}

std::unique_ptr<Bundles> Bundles::of(const Dataset& data, std::size_t group, Threads threads) {
  const Layout& layout = data.layout();
  if (layout.groups[group].storage != Storage::dense) return {};
  std::vector<Member> all;
  for (const std::size_t index : layout.groups[group].features) {
    const Feature& own = layout.features[index];
    all.push_back({own.column, own.n_bins, layout.panels[own.panel].n_lanes});
  }
  Bundles best;
  best.n_plain_ = all.size();
  for (std::size_t n_plain = 0; n_plain < all.size(); n_plain += kLanes) {
    auto bundles = pack({all.begin() + static_cast<std::ptrdiff_t>(n_plain), all.end()});
    if (n_plain + bundles.size() > best.n_updates()) continue;
    best.n_plain_ = n_plain;
    best.members_ = std::move(bundles);
  }
  // A pass over the rows, for up to kLanes updates, costs about two more.
  const auto cost = [](std::size_t n) { return n + 2 * ((n + kLanes - 1) / kLanes); };
  const std::size_t saved = cost(all.size()) - cost(best.n_updates());
  if (7 * saved < all.size()) return {};
  for (const Bundle& bundle : best.members_) best.least_rows_ += 4 * count_combinations(bundle);
  best.least_rows_ = best.least_rows_ / saved + 1;
  if (data.n_rows() < best.least_rows_) return {};
  best.fill_rows(data, group, threads);
  return std::make_unique<Bundles>(std::move(best));
}

void Bundles::fill_rows(const Dataset& data, std::size_t group, Threads threads) {
  constexpr std::size_t kRows = 256;
  const std::size_t n_rows = data.n_rows();
  const GroupBins::Dense& bins = data.bins(group).dense;
  const std::size_t given_bytes = data.layout().groups[group].row_bytes();
  const std::size_t bytes = row_bytes();
  rows_ = Buffer<std::uint8_t>(n_rows * bytes + Group::kMaxDenseColumns);
  threads.for_work(n_rows * bytes).run_blocks(n_rows, kRows, [&](auto begin, auto end, auto) {
    const std::size_t n = end - begin;
    std::uint8_t* out = &rows_[begin * bytes];
    for (std::size_t at = 0; at < n_plain_; at += kLanes) {
      const std::uint8_t* given = &bins.by_row[begin * given_bytes + at];
      for (std::size_t i = 0; i < n; ++i)
        std::memcpy(out + i * bytes + at, given + i * given_bytes, kLanes);
    }
    for (std::size_t b = 0; b < size(); ++b) {
      std::array<std::uint8_t, kRows> codes{};
      for (const Member member : members_[b]) {
        const std::uint8_t* column = &bins.by_column[member.column * n_rows + begin];
        for (std::size_t i = 0; i < n; ++i)
          codes[i] = static_cast<std::uint8_t>(codes[i] * member.n_bins + column[i]);
      }
      const std::size_t at = n_plain_ + b;
      for (std::size_t i = 0; i < n; ++i) out[i * bytes + at] = codes[i];
    }
  });
}

void Bundles::spread(Word* tables, const Panels& panels) const {
  const std::size_t n_words = panels[n_plain_panels()].format.n_words();
  for (const Bundle& bundle : members_) {
    std::size_t n_rest = count_combinations(bundle);
    for (const auto [column, n_bins, n_lanes] : bundle) {
      Word* out = panels[column / kLanes].at(column % kLanes);
      n_rest /= n_bins;
      if (n_rest == 1) {
        for (std::size_t bin = 0; bin < n_bins; ++bin) {
          for (std::size_t w = 0; w < n_words; ++w)
            out[bin * n_lanes * n_words + w] += tables[bin * n_words + w];
        }
        std::fill_n(tables, n_bins * n_words, 0);
      } else if (n_words == 1) {
        vectorized<peel_digit<1>>(tables, n_bins, n_rest, out, n_lanes);
      } else {
        vectorized<peel_digit<2>>(tables, n_bins, n_rest, out, n_lanes);
      }
    }
    tables += kByteBins * n_words;
  }
}

}  // namespace silvic::cpu
