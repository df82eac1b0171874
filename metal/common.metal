// What the kernels share. Follows jobs.h.

struct Address {
  uint shelf;
  uint word;
};

// Where one group's words of a row begin.
inline Address address_of(uint row, constant Shelving& shelving, device const GroupWords& words) {
  const uint shelf = row / shelving.shelf_rows;
  const uint first_row = shelf * shelving.shelf_rows;
  const uint n_rows = min(shelving.shelf_rows, shelving.n_rows - first_row);
  return Address{shelf, words.n_before * n_rows + words.n_own * (row - first_row)};
}

// Which of `n` tasks a threadgroup works on.
template <typename Task>
inline uint task_of(device const Task* tasks, uint n, uint group_index) {
  uint low = 0;
  while (n - low > 1) {
    const uint middle = (low + n) / 2;
    if (tasks[middle].first_group <= group_index) {
      low = middle;
    } else {
      n = middle;
    }
  }
  return low;
}
