// What passes between a stand-in device and the compiled kernels. It includes nothing, since
// Metal's kernels must see no name that Metal lacks.
#pragma once

struct Region {
  char* data = nullptr;
  unsigned long size = 0;
};

struct Dispatch {
  // All memory that the kernel may touch. The job comes first, and those not bound are empty.
  const Region* buffers = nullptr;
  unsigned long n_buffers = 0;
  unsigned long threadgroup_bytes = 0;
  unsigned n_groups = 0;
  unsigned n_threads = 0;  // in each threadgroup
};

struct Outcome {
  const char* problem = nullptr;
  unsigned long n_atomic_adds = 0;
};

// A library of kernels has one of these for each, as run_<name>.
using Kernel = Outcome (*)(const Dispatch&);

// A thread's arguments, named for the attributes that ask for them in Metal.
struct Thread {
  const Region* buffer;
  char* threadgroup_memory;
  unsigned threadgroup_position_in_grid;
  unsigned threadgroups_per_grid;
  unsigned thread_position_in_threadgroup;
  unsigned threads_per_threadgroup;
};

// From emulator.cpp.
Outcome emulate(void (*enter)(const Thread&), const Dispatch& dispatch);
[[gnu::const]] const Thread& this_thread();
void wait_at_barrier();
