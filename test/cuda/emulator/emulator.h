// A GPU on the CPU, as one library that stands in for the driver, the runtime and cuBLAS. It runs the PTX that NVIDIA's
// own compilers make, and it refuses whatever real hardware refuses or leaves undefined.
//
// | variable                | default | meaning                                        |
// | EMULATED_DRIVER_VERSION | 13000   | the newest CUDA that the driver supports       |
// | EMULATED_DEVICES        | 1       |                                                |
// | EMULATED_CAPABILITY     | 90      |                                                |
// | EMULATED_MEGABYTES      | 4096    |                                                |
// | EMULATED_SEED           | 1       | decides the order of blocks, warps and threads |
// | EMULATED_RACES          | 1       | 0 spares the time and memory of finding races  |
#pragma once
#include <cuda.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

using u8 = uint8_t;
using u32 = uint32_t;
using u64 = uint64_t;
using i64 = int64_t;

struct Fault {
  CUresult code;
  std::string message;
};

[[noreturn]] __attribute__((format(printf, 2, 3), cold)) void fail(CUresult, const char *format, ...);

inline long setting(const char *name, long otherwise) {
  const char *text = getenv(name);
  return text ? atol(text) : otherwise;
}

// ── Memory

// Who last wrote a place, and who has read it: a phase and a thread.
struct Marks {
  u64 writer, reader;
};

struct Region {
  u8 *bytes = nullptr;
  u64 size = 0;
  Marks *ofWords = nullptr, *ofBytes = nullptr;

  // Every byte starts as 0xff, which makes each float a NaN and each integer negative.
  void open(u64 size);
  void close();
};

// A device address is no host address, so the host cannot use one by mistake.
u64 allocate(u64 bytes);
void release(u64 address);
Region &regionOf(u64 address, u64 &offset);
u8 *deviceBytes(u64 address, u64 bytes);

// ── Programs

struct Type {
  enum Kind : u8 { UNSIGNED, SIGNED, FLOAT } kind = UNSIGNED;
  u8 bits = 0;
};

enum Space : u8 { GENERIC, GLOBAL, SHARED, LOCAL, PARAMETER };

struct Thread;

struct Instruction {
  // Gives the next instruction, or null if the thread must wait or has ended.
  const Instruction *(*run)(Thread &, const Instruction &);
  // Registers. Numbers have registers too, and register 0 holds zero.
  u32 guard = 0, operand[6] = {};
  bool skipsIf = true;
  Type type, source;
  Space space = GENERIC;
  u8 count = 0, lanes = 1, mode = 0;
  i64 offset = 0; // Of an address, or to a branch's target.
  u32 line = 0;
};

struct Parameter {
  u32 offset, bytes;
};

enum Special : u32 { ZERO, SINK, THREAD_X, BLOCK_X, BLOCK_Y, THREADS_X, BLOCKS_X, BLOCKS_Y, SPECIALS };

struct CUfunc_st {
  std::string name;
  std::vector<Parameter> parameters;
  std::vector<Instruction> code;
  std::map<u64, u32> numbers;
  u32 parameterBytes = 0, registers = SPECIALS, mostThreads = 1024, sharedBytes = 0, localBytes = 0;
};

struct CUmod_st {
  int version = 0, target = 0;
  std::map<std::string, CUfunc_st> functions;
};

CUmod_st *parse(const char *ptx);
// Sets what an instruction does from its dotted name, such as `ld.global.v4.f32`.
void decode(Instruction &, const std::vector<std::string> &words);

// ── Running

struct Launch {
  const CUfunc_st *function;
  u32 blocksX, blocksY, threads;
  std::vector<u8> parameters;
};

struct Thread {
  u64 *registers;
  const Instruction *at;
  enum { RUNNING, AT_BARRIER, AT_SHUFFLE, ENDED } state;
  u32 number;
  u8 *local;
};

constexpr u64 sharedWindow = 1ull << 40, localWindow = 2ull << 40;

// Checks an access. `written` is what a store will leave there, or null for a load.
u8 *reach(Thread &, Space, u64 address, u32 width, u32 lanes, const u8 *written);
void execute(const Launch &);
