// sklearn_silvic._core. Its interface is documented in sklearn_silvic/_core.pyi.
#include "bindings/bindings.hpp"
#include "model/tree.hpp"
#include "numeric/isa.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace silvic;
  module.attr("MAX_ROWS") = kMaxRows;
  module.attr("MAX_LEAVES") = Tree::kMaxLeaves;
  module.attr("MAX_THREADS") = Threads::kMost;
  // The tests of a released wheel need these to check that it gives the same models everywhere.
  module.def("supported_isas", supported_isas);
  module.def("active_isa", active_isa);
  module.def("use_isa", use_isa);
  module.def("exchange_thread_grain", exchange_thread_grain);
  bindings::bind_data(module);
  bindings::bind_device(module);
  bindings::bind_model(module);
  bindings::bind_training(module);
#ifdef SILVIC_PROBES
  bindings::bind_probes(module);
#endif
}
