// What the rest of the core knows of Metal. A build without it compiles only absent.cpp here.
#pragma once

#include <memory>
#include <string>

#include "backend/backend.hpp"

namespace silvic::metal {

// Whether this process was forked and has not called exec since. Objective-C may abort there, so
// this doesn't touch it.
bool is_forked(const std::string& stand_in);

std::unique_ptr<Backend> make_backend(const Dataset& data, Threads threads,
                                      const GpuOptions& options);

}  // namespace silvic::metal
