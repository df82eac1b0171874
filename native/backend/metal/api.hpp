// Every Objective-C method and constant that the host uses, with its owner and its type.
//
// The build doesn't use Apple's headers, so no compiler checks these declarations. `make cross`
// compares them with Apple's.
#pragma once

#include <array>
#include <cstdint>

namespace silvic::metal {

using Id = struct Instance*;
using Uint = std::uint64_t;  // NSUInteger

struct Size {  // MTLSize
  Uint width = 1;
  Uint height = 1;
  Uint depth = 1;
};

template <class Signature>
struct Method {
  const char* owner;
  const char* selector;
};

// What proc_pidinfo fills in for the flavour kShortInfo.
struct ProcessInfo {
  static constexpr int kShortInfo = 13;
  static constexpr std::uint32_t kHasCalledExec = 0x4000;

  std::array<std::uint32_t, 8> ids_and_name{};
  std::uint32_t flags = 0;
  std::array<std::uint32_t, 7> users{};
};

namespace api {

inline constexpr Uint kResourceStorageModeShared = 0;
inline constexpr Uint kCommandBufferStatusCompleted = 4;
// The first version of Metal's language that has 64-bit integers in buffers. The default version
// follows the SDK that the Python executable was linked with, and can be far older than the system.
inline constexpr Uint kLanguageVersion2_3 = 0x20003;

// clang-format off
inline constexpr Method<Id()> kAlloc{"NSObject", "alloc"};
inline constexpr Method<Id()> kInit{"NSObject", "init"};
inline constexpr Method<Id()> kRetain{"NSObject", "retain"};
inline constexpr Method<void()> kRelease{"NSObject", "release"};
inline constexpr Method<Uint()> kCount{"NSArray", "count"};
inline constexpr Method<Id(Uint)> kObjectAtIndex{"NSArray", "objectAtIndex:"};
inline constexpr Method<Id(const char*, Uint)> kStringWithCString{"NSString", "stringWithCString:encoding:"};
inline constexpr Uint kUTF8StringEncoding = 4;
inline constexpr Method<const char*()> kUtf8String{"NSString", "UTF8String"};
inline constexpr Method<Id()> kLocalizedDescription{"NSError", "localizedDescription"};

inline constexpr Method<Id()> kName{"MTLDevice", "name"};
inline constexpr Method<bool()> kHasUnifiedMemory{"MTLDevice", "hasUnifiedMemory"};
inline constexpr Method<Size()> kMaxThreadsPerThreadgroup{"MTLDevice", "maxThreadsPerThreadgroup"};
inline constexpr Method<Uint()> kMaxBufferLength{"MTLDevice", "maxBufferLength"};
inline constexpr Method<Uint()> kRecommendedMaxWorkingSetSize{"MTLDevice", "recommendedMaxWorkingSetSize"};
inline constexpr Method<Uint()> kMaxThreadgroupMemoryLength{"MTLDevice", "maxThreadgroupMemoryLength"};
inline constexpr Method<Id()> kNewCommandQueue{"MTLDevice", "newCommandQueue"};
inline constexpr Method<Id(Uint, Uint)> kNewBuffer{"MTLDevice", "newBufferWithLength:options:"};
inline constexpr Method<Id(Id, Id, Id*)> kNewLibrary{"MTLDevice", "newLibraryWithSource:options:error:"};
inline constexpr Method<Id(Id, Id*)> kNewPipeline{"MTLDevice", "newComputePipelineStateWithFunction:error:"};
inline constexpr Method<void(Uint)> kSetLanguageVersion{"MTLCompileOptions", "setLanguageVersion:"};
inline constexpr Method<Id(Id)> kNewFunction{"MTLLibrary", "newFunctionWithName:"};
inline constexpr Method<Uint()> kMaxTotalThreads{"MTLComputePipelineState", "maxTotalThreadsPerThreadgroup"};
inline constexpr Method<Uint()> kStaticThreadgroupMemoryLength{"MTLComputePipelineState", "staticThreadgroupMemoryLength"};
inline constexpr Method<void*()> kContents{"MTLBuffer", "contents"};

inline constexpr Method<Id()> kCommandBuffer{"MTLCommandQueue", "commandBuffer"};
inline constexpr Method<Id()> kComputeCommandEncoder{"MTLCommandBuffer", "computeCommandEncoder"};
inline constexpr Method<void()> kCommit{"MTLCommandBuffer", "commit"};
inline constexpr Method<void()> kWaitUntilCompleted{"MTLCommandBuffer", "waitUntilCompleted"};
inline constexpr Method<Uint()> kStatus{"MTLCommandBuffer", "status"};
inline constexpr Method<Id()> kError{"MTLCommandBuffer", "error"};
inline constexpr Method<void(Id)> kSetPipeline{"MTLComputeCommandEncoder", "setComputePipelineState:"};
inline constexpr Method<void(const void*, Uint, Uint)> kSetBytes{"MTLComputeCommandEncoder", "setBytes:length:atIndex:"};
inline constexpr Method<void(Id, Uint, Uint)> kSetBuffer{"MTLComputeCommandEncoder", "setBuffer:offset:atIndex:"};
inline constexpr Method<void(Uint, Uint)> kSetThreadgroupMemoryLength{"MTLComputeCommandEncoder", "setThreadgroupMemoryLength:atIndex:"};
inline constexpr Method<void(Size, Size)> kDispatchThreadgroups{"MTLComputeCommandEncoder", "dispatchThreadgroups:threadsPerThreadgroup:"};
inline constexpr Method<void()> kEndEncoding{"MTLCommandEncoder", "endEncoding"};
// clang-format on

}  // namespace api
}  // namespace silvic::metal
