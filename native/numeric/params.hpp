// Turns a list of parameters into a struct's fields and their check, so that each is written once.
//
// A list is a macro that calls its argument as PARAM(type, name, initial value, condition) for each
// parameter. The condition is on `value`. The estimators check parameters for users; these
// conditions keep the core within bounds whoever calls it.
#pragma once

#include "numeric/require.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): types and names can't be put in parentheses
#define SILVIC_PARAM_FIELD(type, name, initial, condition) type name = initial;
#define SILVIC_PARAM_CHECK(type, name, initial, condition) \
  {                                                        \
    [[maybe_unused]] const auto& value = name;             \
    require(condition, #name " is out of range");          \
  }
#define SILVIC_DECLARE_PARAMS(LIST) \
  LIST(SILVIC_PARAM_FIELD)          \
  void check() const { LIST(SILVIC_PARAM_CHECK) }
// NOLINTEND(bugprone-macro-parentheses)
