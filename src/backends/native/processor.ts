// What the operating system says about the processor.
import { closeSync, openSync, readSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";

/** Only the start: on a large machine the kernel is slow to describe every core. Empty if there is no such file. */
function startOf(path: string): string {
  try {
    const [file, bytes] = [openSync(path, "r"), Buffer.alloc(4096)];
    try {
      return bytes.toString("latin1", 0, readSync(file, bytes));
    } finally {
      closeSync(file);
    }
  } catch {
    return "";
  }
}

/** Differs between processors that cannot share compiled code. */
export function processorIdentity(): string {
  const [firstCore] = startOf("/proc/cpuinfo").split("\n\n");
  const lines = firstCore.match(/^(model name|model|cpu family|flags|Features|CPU part)\s*:.*/gm) ?? [cpus()[0]?.model];
  return [process.platform, process.arch, ...lines].join("\n");
}

/** The cores that this process may use, within its container's quota. */
export function usableCores(): number {
  const [quota, period] = startOf("/sys/fs/cgroup/cpu.max").split(" ").map(Number);
  return Math.min(availableParallelism(), Math.ceil(quota / period) || Infinity);
}
