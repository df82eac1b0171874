// A bin's three sums, packed into as few words as its rows allow, so that one addition updates all.
//
// The first word starts with the gradient, where its sign needs no care, and the last word ends
// with the count. The Hessian lies between them, or is the count if all Hessians are 1.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "backend/sums.hpp"

namespace silvic {

using Word = std::uint64_t;

class CellFormat {
 public:
  static constexpr std::size_t kMostWords = 3;

  CellFormat() = default;
  CellFormat(Precision precision, std::size_t n_words);
  // The format with the fewest words that can hold the sums of this many rows.
  static CellFormat for_rows(Precision precision, std::size_t n_rows);
  // Moving sums to a wider histogram more often than this costs more than a second word does.
  static constexpr std::size_t kLeastBlockRows = 2000;
  // For temporary sums, which are moved to a wider histogram after every `row_limit()` rows. It has
  // one word, unless that would force such a move too often.
  static CellFormat for_blocks(Precision precision);

  Precision precision() const { return precision_; }
  SILVIC_ANYWHERE std::size_t n_words() const { return n_words_; }
  // The most rows whose sums fit, even if all have the extreme values.
  std::size_t row_limit() const { return count_mask_; }

  Word gradient_shift() const { return n_words_ == 1 ? gradient_shift_ : 0; }
  Word hessian_shift() const { return hessian_shift_; }
  Word hessian_mask() const { return hessian_mask_; }

  // Calls `use` with the number of words as a constant, which the two methods below need.
  template <class Use>
  auto with_words(const Use& use) const {
    if (n_words_ == 1) return use(std::integral_constant<std::size_t, 1>{});
    if (n_words_ == 2) return use(std::integral_constant<std::size_t, 2>{});
    return use(std::integral_constant<std::size_t, 3>{});
  }

  template <std::size_t Words>
  SILVIC_ANYWHERE std::array<Word, Words> pack(Sums sums) const {
    std::array<Word, Words> cell{};
    cell[0] = static_cast<Word>(sums.gradient) << (Words == 1 ? gradient_shift_ : 0);
    cell[Words / 2] += (static_cast<Word>(sums.hessian) & own_hessian_) << hessian_shift_;
    cell[Words - 1] += static_cast<Word>(sums.count);
    return cell;
  }

  template <std::size_t Words>
  SILVIC_ANYWHERE Sums unpack(const Word* cell) const {
    return {static_cast<std::int64_t>(cell[0]) >> (Words == 1 ? gradient_shift_ : 0),
            static_cast<std::int64_t>((cell[Words / 2] >> hessian_shift_) & hessian_mask_),
            static_cast<std::int64_t>(cell[Words - 1] & count_mask_)};
  }

  template <std::size_t Words>
  void add(Word* cell, Sums sums) const {
    const auto packed = pack<Words>(sums);
    for (std::size_t w = 0; w < Words; ++w) cell[w] += packed[w];
  }

 private:
  Precision precision_;
  std::size_t n_words_ = 1;
  // Shifts are as wide as the words, which lets loops over cells vectorize.
  Word gradient_shift_ = 0;
  Word hessian_shift_ = 0;
  Word hessian_mask_ = 0;
  Word own_hessian_ = 0;  // all ones if the Hessian has a field
  Word count_mask_ = 0;
};

// A view of consecutive cells.
struct Cells {
  CellFormat format;
  Word* words = nullptr;
  std::size_t size = 0;

  Word* at(std::size_t cell) const { return words + cell * format.n_words(); }
  Cells part(std::size_t first, std::size_t n) const { return {format, at(first), n}; }
  Sums sums(std::size_t cell) const {
    return format.with_words([&](auto n_words) { return format.unpack<n_words>(at(cell)); });
  }
  void clear() const;
  void add(std::size_t cell, Sums sums) const {
    format.with_words([&](auto n_words) { format.add<n_words>(at(cell), sums); });
  }
  // The other cells are as many, and may have another format.
  void add(const Cells& other) const;
  void subtract(const Cells& other) const;
};

}  // namespace silvic
