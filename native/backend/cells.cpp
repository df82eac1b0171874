#include "backend/cells.hpp"

#include <algorithm>

#include "numeric/isa.hpp"

namespace silvic {
namespace {

template <int Sign>
SILVIC_LOOP void combine_words(Word* __restrict to, const Word* __restrict from, std::size_t n) {
  for (std::size_t i = 0; i < n; ++i) to[i] += Sign * from[i];
}

template <int Sign, std::size_t ToWords, std::size_t FromWords>
SILVIC_LOOP void combine_cells(CellFormat to_format, Word* __restrict to, CellFormat from_format,
                               const Word* __restrict from, std::size_t n) {
  for (std::size_t i = 0; i < n; ++i) {
    const auto cell = to_format.pack<ToWords>(from_format.unpack<FromWords>(from + i * FromWords));
    for (std::size_t w = 0; w < ToWords; ++w) to[i * ToWords + w] += Sign * cell[w];
  }
}

template <int Sign>
void combine(const Cells& to, const Cells& from) {
  to.format.with_words([&](auto to_words) {
    from.format.with_words([&](auto from_words) {
      if constexpr (to_words() == from_words()) {
        vectorized<combine_words<Sign>>(to.words, from.words, to.size * to_words);
      } else {
        vectorized<combine_cells<Sign, to_words, from_words>>(to.format, to.words, from.format,
                                                              from.words, to.size);
      }
    });
  });
}

}  // namespace

CellFormat::CellFormat(Precision precision, std::size_t n_words)
    : precision_(precision), n_words_(n_words) {
  // A sum over n rows needs the bits of one value plus the bits of n. So each field in the count's
  // word takes its own bits, and as many again as the count has.
  const int n_sharing = (n_words == 1 ? 1 : 0) + (n_words < 3 && !precision.unit_hessian ? 1 : 0);
  const int count_bits = std::min((64 - n_sharing * precision.bits) / (n_sharing + 1), 32);
  hessian_mask_ = count_mask_ = (Word{1} << count_bits) - 1;
  gradient_shift_ = count_bits;
  if (precision.unit_hessian) return;
  own_hessian_ = ~Word{0};
  hessian_shift_ = n_words < 3 ? count_bits : 0;
  hessian_mask_ = (Word{1} << (count_bits + precision.bits)) - 1;
  gradient_shift_ += count_bits + precision.bits;
}

CellFormat CellFormat::for_rows(Precision precision, std::size_t n_rows) {
  CellFormat format(precision, 1);
  while (format.row_limit() < n_rows) format = {precision, format.n_words() + 1};
  return format;
}

CellFormat CellFormat::for_blocks(Precision precision) {
  return for_rows(precision, kLeastBlockRows);
}

void Cells::clear() const { std::fill(words, at(size), 0); }
void Cells::add(const Cells& other) const { combine<1>(*this, other); }
void Cells::subtract(const Cells& other) const { combine<-1>(*this, other); }

}  // namespace silvic
