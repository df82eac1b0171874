// What passes between the stand-in device, the emulator and the compiled kernels. It includes
// nothing, since the kernels' translation unit must see no name that Metal lacks.
#pragma once

struct Region {
  char* data = nullptr;
  unsigned long size = 0;
};

struct Dispatch {
  static constexpr unsigned kMaxBuffers = 31;

  Region buffers[kMaxBuffers];
  unsigned long threadgroup_bytes = 0;
  unsigned n_groups = 0;
  unsigned n_threads = 0;  // in each threadgroup
};

// A thread's arguments, named for the attributes that ask for them.
struct Thread {
  const Region* buffer;
  char* threadgroup_memory;
  unsigned threadgroup_position_in_grid;
  unsigned thread_position_in_threadgroup;
  unsigned thread_position_in_grid;
  unsigned threads_per_threadgroup;
};

using Kernel = void (*)(const Thread&);

// Returns null, or what went wrong.
extern "C" const char* emulate(Kernel kernel, const Dispatch& dispatch);
