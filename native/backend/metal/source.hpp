// The files in metal/, joined at build time. Metal compiles them at run time, so building needs
// none of Xcode's shader tools.
#pragma once

namespace silvic::metal {

extern const char* const kSource;

}  // namespace silvic::metal
