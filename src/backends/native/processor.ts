// What the operating system says about the processor.
import { closeSync, openSync, readSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { join } from "node:path";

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

/** The cores' worth of time that a control group allows, in either version of the interface. */
function quotaIn(folder: string): number {
  const read = (name: string) => startOf(join(folder, name)).trim();
  const [quota, period] = (read("cpu.max") || `${read("cpu.cfs_quota_us")} ${read("cpu.cfs_period_us")}`)
    .split(" ")
    .map(Number);
  return quota > 0 && period > 0 ? quota / period : Infinity;
}

/** The least quota of the process' control group and of those around it, rounded up. `root` is for tests. */
export function allowedCores(root = "/"): number {
  let least = Infinity;
  for (const [, controllers, path] of startOf(join(root, "proc/self/cgroup")).matchAll(/^\d+:([^:]*):(.*)$/gm)) {
    if (controllers && !controllers.split(",").includes("cpu")) continue;
    const levels = path.split("/");
    for (let depth = 1; depth <= levels.length; depth++) {
      least = Math.min(least, quotaIn(join(root, "sys/fs/cgroup", controllers, ...levels.slice(0, depth))));
    }
  }
  return Math.ceil(least);
}

/** The numbers of the cores that this process is bound to, where the system says. */
export function boundCores(): number[] | undefined {
  const list = /^Cpus_allowed_list:\s*(\S+)/m.exec(startOf("/proc/self/status"))?.[1];
  return list?.split(",").flatMap((range) => {
    const [first, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, k) => first + k);
  });
}

let cores: number | undefined;

/** The cores that this process may use, within its container's quota. */
export function usableCores(): number {
  cores ??= Math.min(availableParallelism(), allowedCores());
  return cores;
}
