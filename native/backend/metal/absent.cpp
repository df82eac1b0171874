#include "backend/metal/metal.hpp"

namespace silvic::metal {

bool is_forked(const std::string& /*stand_in*/) { return false; }

std::unique_ptr<Backend> make_backend(const Dataset& /*data*/, Threads /*threads*/,
                                      const GpuOptions& /*options*/) {
  throw NoDeviceError("this system has no Metal");
}

}  // namespace silvic::metal
