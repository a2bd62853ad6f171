import { expect, test } from "vitest";
import { allowedCores } from "../../../src/backends/native/processor.ts";
import { folderWith } from "../../support/folder.ts";

test.for([
  ["no control groups", Infinity, "", {}],
  ["no quota", Infinity, "0::/\n", { "cpu.max": "max 100000\n" }],
  ["a container's own group", 2, "0::/\n", { "cpu.max": "150000 100000\n" }],
  [
    "a group around the process' own",
    3,
    "0::/pod/job\n",
    { "pod/cpu.max": "300000 100000\n", "pod/job/cpu.max": "max 100000\n" },
  ],
  [
    "the first version, where the container sees its group as the root",
    4,
    "5:memory:/docker/f00\n2:cpu,cpuacct:/docker/f00\n",
    { "cpu,cpuacct/cpu.cfs_quota_us": "400000\n", "cpu,cpuacct/cpu.cfs_period_us": "100000\n" },
  ],
  [
    "the first version with no quota",
    Infinity,
    "1:cpu:/\n",
    { "cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n" },
  ],
] as const)("%s allows %s cores", ([, cores, membership, groups]) => {
  const files = Object.entries(groups).map(([name, text]) => [`sys/fs/cgroup/${name}`, text]);
  expect(allowedCores(folderWith({ "proc/self/cgroup": membership, ...Object.fromEntries(files) }))).toBe(cores);
});
