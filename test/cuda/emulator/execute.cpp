// Runs a grid. Each thread runs alone until it must wait, and blocks, warps and threads take turns in a changing order.
//
// A *phase* is the time between two barriers of one block. Two accesses race if they are by different threads in one
// phase, or by different blocks of one launch, and one of them changes the memory.
#include "emulator.h"

namespace {

constexpr u32 warpSize = 32, threadBits = 11, manyThreads = (1 << threadBits) - 1;

struct {
  const Launch *launch;
  Region shared;
  u64 phase = 1, firstOfBlock, firstOfLaunch;
  bool findsRaces;
} now;

bool isConcurrent(u64 mark, u64 mine, Space space) {
  u64 phase = mark >> threadBits;
  return phase == now.phase ? mark != mine : space == GLOBAL && phase >= now.firstOfLaunch && phase < now.firstOfBlock;
}

void watch(Thread &thread, Space space, Region &region, u64 offset, u32 width, u32 lanes, const u8 *written) {
  u32 unit = width < 4 ? 1 : 4;
  Marks *&all = unit == 1 ? region.ofBytes : region.ofWords;
  if (!all) all = (Marks *)calloc(region.size / unit + 1, sizeof(Marks));
  u64 mine = now.phase << threadBits | thread.number;
  Marks *marks = all + (unit == 1 ? offset : offset / 4);
  for (u32 done = 0; done < width * lanes; done += unit, marks++) {
    bool isWritten = isConcurrent(marks->writer, mine, space), isRead = isConcurrent(marks->reader, mine, space);
    if (written ? (isWritten || isRead) && memcmp(region.bytes + offset + done, written + done, unit) : isWritten) {
      fail(CUDA_ERROR_LAUNCH_FAILED, "a race: byte %lu of %s memory is %s here, and %s by another thread", offset + done,
           space == SHARED ? "shared" : "global", written ? "written" : "read", isWritten ? "written" : "read");
    }
    if (written) marks->writer = mine;
    else if (!isRead) marks->reader = mine;
    else if (marks->reader >> threadBits == now.phase) marks->reader |= manyThreads;
  }
}

u64 randomNumber() {
  static u64 state = setting("EMULATED_SEED", 1);
  state = state * 6364136223846793005 + 1442695040888963407;
  return state >> 33;
}

// Goes through the numbers below `count` from a random one, upwards or downwards.
struct Order {
  u64 count, first = randomNumber() % count;
  bool rises = randomNumber() & 1;
  u64 operator[](u64 turn) const { return (first + (rises ? turn : count - turn)) % count; }
};

void runAlone(Thread &thread) {
  const Instruction *in = thread.at;
  try {
    for (const Instruction *next = in; next;) {
      in = next;
      next = (thread.registers[in->guard] & 1) == in->skipsIf ? in + 1 : in->run(thread, *in);
    }
  } catch (Fault &fault) {
    fail(fault.code, "%s (thread %u of block %lu, %lu of %s, at line %u of its PTX)", fault.message.c_str(), thread.number,
         thread.registers[BLOCK_X], thread.registers[BLOCK_Y], now.launch->function->name.c_str(), in->line);
  }
  thread.at = in + 1;
}

void insistOnStep(const Thread *threads, u32 count) {
  for (u32 k = 1; k < count; k++) {
    if (threads[k].state == threads->state && (threads->state == Thread::ENDED || threads[k].at == threads->at)) continue;
    fail(CUDA_ERROR_LAUNCH_FAILED, "threads %u and %u of %s diverge around a barrier or a shuffle, at lines %u and %u of its PTX",
         threads->number, threads[k].number, now.launch->function->name.c_str(), threads->at[-1].line, threads[k].at[-1].line);
  }
}

void shuffle(Thread *warp, u32 lanes) {
  const u32 *operand = warp->at[-1].operand;
  u64 values[warpSize];
  for (u32 lane = 0; lane < lanes; lane++) values[lane] = warp[lane].registers[operand[2]];
  for (u32 lane = 0; lane < lanes; lane++) {
    u64 *registers = warp[lane].registers;
    if (lanes < warpSize || (u32)registers[operand[4]] != warpSize - 1 || (u32)registers[operand[5]] != ~0u) {
      fail(CUDA_ERROR_LAUNCH_FAILED, "a shuffle in %s is not of a whole warp", now.launch->function->name.c_str());
    }
    registers[operand[0]] = values[lane ^ (registers[operand[3]] % warpSize)];
    registers[operand[1]] = 1;
  }
}

void runWarp(Thread *warp, u32 lanes) {
  for (;;) {
    Order order{lanes};
    for (u32 turn = 0; turn < lanes; turn++) runAlone(warp[order[turn]]);
    insistOnStep(warp, lanes);
    if (warp->state != Thread::AT_SHUFFLE) return;
    shuffle(warp, lanes);
  }
}

void runBlock(std::vector<Thread> &threads) {
  u32 count = threads.size(), warps = (count + warpSize - 1) / warpSize;
  memset(now.shared.bytes, 0xff, now.shared.size);
  now.firstOfBlock = now.phase;
  do {
    Order order{warps};
    for (u32 turn = 0; turn < warps; turn++) {
      u32 first = order[turn] * warpSize;
      runWarp(&threads[first], count - first < warpSize ? count - first : warpSize);
    }
    insistOnStep(threads.data(), count);
    now.phase++;
  } while (threads[0].state != Thread::ENDED);
}

} // namespace

u8 *reach(Thread &thread, Space space, u64 address, u32 width, u32 lanes, const u8 *written) {
  if (space == GENERIC) {
    u64 window = address & ~(u64)UINT32_MAX;
    space = window == sharedWindow ? SHARED : window == localWindow ? LOCAL : GLOBAL;
  }
  u32 bytes = width * lanes;
  if (address & (bytes - 1)) fail(CUDA_ERROR_MISALIGNED_ADDRESS, "a misaligned access of %u bytes at %u", bytes, (u32)address);
  const CUfunc_st &function = *now.launch->function;
  Region own = space == LOCAL ? Region{thread.local, function.localBytes} : Region{(u8 *)now.launch->parameters.data(), function.parameterBytes};
  u64 offset = (u32)address;
  Region &region = space == GLOBAL ? regionOf(address, offset) : space == SHARED ? now.shared : own;
  if (offset + bytes > region.size) {
    fail(CUDA_ERROR_ILLEGAL_ADDRESS, "an access of %u bytes at %d is out of bounds of %lu", bytes, (int)offset, region.size);
  }
  if (now.findsRaces && &region != &own) watch(thread, space, region, offset, width, lanes, written);
  return region.bytes + offset;
}

void execute(const Launch &launch) {
  const CUfunc_st &function = *launch.function;
  now.launch = &launch;
  now.findsRaces = setting("EMULATED_RACES", 1);
  now.firstOfLaunch = ++now.phase;
  now.shared.close();
  now.shared.open(function.sharedBytes);
  static std::vector<u64> registers;
  if (registers.size() < (size_t)launch.threads * function.registers) registers.resize((size_t)launch.threads * function.registers);
  std::vector<u8> locals((size_t)launch.threads * function.localBytes, 0xff);
  std::vector<Thread> threads(launch.threads);
  for (u32 number = 0; number < launch.threads; number++) {
    u64 *own = &registers[(size_t)number * function.registers];
    threads[number] = {own, nullptr, Thread::RUNNING, number, locals.data() + (size_t)number * function.localBytes};
    for (auto [value, holder] : function.numbers) own[holder] = value;
    own[ZERO] = 0, own[THREAD_X] = number, own[THREADS_X] = launch.threads;
    own[BLOCKS_X] = launch.blocksX, own[BLOCKS_Y] = launch.blocksY;
  }
  Order order{(u64)launch.blocksX * launch.blocksY};
  for (u64 turn = 0; turn < order.count; turn++) {
    u64 x = order[turn] % launch.blocksX, y = order[turn] / launch.blocksX;
    for (Thread &thread : threads) {
      thread.at = function.code.data();
      thread.registers[BLOCK_X] = x, thread.registers[BLOCK_Y] = y;
    }
    runBlock(threads);
  }
}
