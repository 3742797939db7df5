#pragma once

#include <stdexcept>

namespace hone::gpu {

// A call to the runtime or the compiler's library failed. After a kernel's fault, every later call
// in the process fails too.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The device is full. It is still usable.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

// A kernel asks for more threads, blocks, registers or shared memory than the device gives. The
// device is still usable.
class OverResources : public Error {
 public:
  using Error::Error;
};

// No such device or compiler here. The message says what was looked for.
class Unavailable : public Error {
 public:
  using Error::Error;
};

}  // namespace hone::gpu
