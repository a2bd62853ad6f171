// Real jobs under MPICH's and Open MPI's launchers. two-hosts.sh runs one over a network.
import { spawn } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import type { Manifest } from "../../src/model/run/manifest.ts";
import { binary } from "../support/command.ts";
import { folderWith } from "../support/folder.ts";
import { hasCompiler } from "../support/native.ts";
import { needing, onPath } from "../support/outside.ts";

const launchers = { mpich: ["mpirun.mpich"], openmpi: ["mpirun.openmpi", "--oversubscribe", "--allow-run-as-root"] };
const hasBoth = Object.values(launchers).every(([program]) => onPath(program));

const beside = (name: string) => resolve("test/mpi", name);
const quoin = (...words: string[]) => [process.execPath, binary, ...words];

function launch(mpi: keyof typeof launchers, count: number, command: string[], cwd: string, variables = {}) {
  const [program, ...flags] = launchers[mpi];
  // Open MPI's search for fast networks takes longer than most of these jobs.
  const env = { ...process.env, QUOIN_BACKEND: "wasm", OMPI_MCA_pml: "ob1", OMPI_MCA_btl: "self,vader", ...variables };
  const child = spawn(program, [...flags, "-n", `${count}`, ...command], {
    cwd,
    env,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const heard = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) child[stream].on("data", (text) => (heard[stream] += text));
  return new Promise<typeof heard & { status: number | null }>((done) =>
    child.on("close", (status) => done({ ...heard, status })),
  );
}

const occurrences = (text: string, part: string) => text.split(part).length - 1;

function expectClose(found: readonly number[], wanted: readonly number[]): void {
  expect(found).toHaveLength(wanted.length);
  expect(Math.max(...found.map((value, k) => Math.abs(value - wanted[k])))).toBeLessThan(1e-4);
}

describe.skipIf(!hasBoth)(needing(hasBoth, "Debian's mpich and openmpi-bin", "under a launcher"), () => {
  test.for([
    ["mpich", "interp"],
    ["openmpi", "wasm"],
  ] as const)("collectives and their derivatives, with %s on %s", async ([mpi, backend]) => {
    const folder = folderWith();
    cpSync(beside("collectives.qn"), join(folder, "collectives.qn"));
    const ended = await launch(mpi, 3, quoin("run", "collectives.qn", "--backend", backend), folder);
    expect(ended).toMatchObject({ status: 0, stdout: "process 0 of 3 saved 0\n" });
  });

  test.skipIf(!hasCompiler())(
    needing(hasCompiler(), "a C compiler", "native code is compiled once for a host"),
    async () => {
      const folder = folderWith();
      cpSync(beside("collectives.qn"), join(folder, "collectives.qn"));
      writeFileSync(join(folder, "cc"), `#!/bin/sh\ncase "$*" in *-shared*) echo >>links;; esac\nexec cc "$@" -O0`, {
        mode: 0o755,
      });
      const command = quoin("run", "collectives.qn", "--backend", "native");
      const ended = await launch("mpich", 3, command, folder, { CC: join(folder, "cc") });
      expect(ended).toMatchObject({ status: 0, stdout: "process 0 of 3 saved 0\n" });
      // The addon, and the program.
      expect(readFileSync(join(folder, "links"), "utf8")).toBe("\n\n");
    },
  );

  test("collectives from JavaScript, and an exception that ends the job", async () => {
    const { status, stdout, stderr } = await launch("openmpi", 2, [process.execPath, beside("eager.mjs")], ".");
    expect(stderr).toMatch(/^process 1 of 2, on .*, has failed:\nError: a fault of process 1's own/m);
    expect([status, occurrences(stdout, "agrees")]).toEqual([1, 2]);
  });

  test.for([
    ["openmpi", "assert", /process 1 of 2, on .*, has failed:\nerror: assertion failed: bad luck/],
    ["mpich", "return", /process 0 calls `barrier`, but process 1 has ended/],
    ["mpich", "shape", /process 0 calls `all_sum` with `1`: f32\[2, 3\], but process 1 calls .* f32\[2, 4\]/],
    ["mpich", "kind", /process 0 calls `all_sum` with f32, but process 1 calls `all_mean` with i32/],
    ["mpich", "busy", /process 1 of 2, on .*, has failed:\nerror.*absent\.bin/],
  ] as const)("a failure ends the job with one message: %s, %s", async ([mpi, how, message]) => {
    const { status, stderr } = await launch(mpi, 2, quoin("run", "failures.qn", "--param", `how=${how}`), beside("."));
    expect(stderr).toMatch(message);
    expect([status === 0, stderr.match(/^error/gm)?.length]).toEqual([false, 1]);
  });

  test.for([
    ["mpich", "libmpi.so.40", "is Open MPI's library, but this job was started by MPICH's launcher"],
    ["openmpi", "libmpich.so.12", "is MPICH's library, but this job was started by Open MPI's launcher"],
  ] as const)("the other library under %s is an error", async ([mpi, QUOIN_MPI, message]) => {
    const folder = folderWith({ "main.qn": 'print("alone");' });
    const { status, stdout, stderr } = await launch(mpi, 2, quoin("run", "main.qn"), folder, { QUOIN_MPI });
    expect(stderr).toContain(message);
    expect([status === 0, stdout.includes("alone")]).toEqual([false, false]);
  });

  test("a process that cannot join does not leave the others waiting", async () => {
    const command = ["sh", "-c", '[ "$PMI_RANK" = 0 ] || export QUOIN_MPI=./absent.so; exec "$@"', "sh"];
    const { status, stderr } = await launch("mpich", 2, [...command, ...quoin("--version")], ".");
    expect(stderr).toContain('QUOIN_MPI names "./absent.so", which cannot be loaded');
    expect(status).not.toBe(0);
  });

  test("nor does one that dies before it has loaded Quoin", async () => {
    const command = ["sh", "-c", '[ "$PMI_RANK" = 0 ] || exit 3; exec "$@"', "sh", ...quoin("--version")];
    const { status, stdout } = await launch("mpich", 2, command, ".", { QUOIN_MPI_WAIT: "1" });
    expect(stdout).not.toMatch(/^\d+\.\d+\.\d+$/m);
    expect(status).not.toBe(0);
  });

  test("the GPT has the same losses on 1, 2 and 4 processes, with a batch of 3", async () => {
    const folder = folderWith({ "text.txt": readFileSync("LICENSE", "utf8").repeat(3) });
    const settings = ["path=text.txt", "steps=12", "batch=3", "layers=1", "length=0"].flatMap((set) => [
      "--param",
      set,
    ]);
    const lossesOn = async (mpi: keyof typeof launchers, count: number) => {
      const { stdout, stderr } = await launch(
        mpi,
        count,
        quoin("run", resolve("examples/gpt.qn"), ...settings),
        folder,
      );
      return [/12\/12 .* loss (\S+)/.exec(stderr), /^held-out loss: (\S+)\n\n$/.exec(stdout)].map((found) =>
        Number(found?.[1]),
      );
    };
    const [alone, onTwo] = await Promise.all([lossesOn("mpich", 1), lossesOn("mpich", 2)]);
    expectClose(onTwo, alone);
    expectClose(await lossesOn("openmpi", 4), alone);
  }, 300_000);

  const train = (...flags: string[]) => quoin("train", beside("weather.kyn"), "--json", ...flags);

  test("a model file has the same losses and metrics on 1, 2 and 4 processes, and one run folder", async () => {
    const folder = folderWith();
    const figuresOn = async (mpi: keyof typeof launchers, count: number, ...flags: string[]) => {
      const { stdout, stderr } = await launch(mpi, count, train(...flags), folder);
      expect(occurrences(stderr, "292 rows to train on")).toBe(1);
      const { history, metrics }: Manifest = JSON.parse(stdout);
      return [history.untrained, ...history.train, ...history.test, ...Object.values(metrics)];
    };
    const alone = await figuresOn("mpich", 1, "--out", "alone");
    await figuresOn("openmpi", 4, "--out", "shared", "--param", "epochs=3");
    expect(readdirSync(join(folder, "shared"))).toEqual(readdirSync(join(folder, "alone")));
    // The history of the resumed run starts with the epochs of the four.
    expectClose(await figuresOn("mpich", 2, "--out", "shared", "--resume"), alone);
  }, 300_000);

  test("a job with a killed process ends, and resumes to the same weights", async () => {
    const folder = folderWith();
    const notingId = ["sh", "-c", 'echo $$ >"id$PMI_RANK"; exec "$@"', "sh"];
    // Too many epochs to finish, so the kill cannot come late.
    const broken = launch("mpich", 2, [...notingId, ...train("--param", "epochs=1000000", "--out", "broken")], folder);
    const hasEnded = () => Promise.race([broken, setTimeout(5)]);
    while (!existsSync(join(folder, "broken/checkpoint.safetensors"))) expect(await hasEnded()).toBeUndefined();
    process.kill(Number(readFileSync(join(folder, "id1"), "utf8")), "SIGKILL");
    expect((await broken).status).not.toBe(0);
    const done = /"train\\?":\[([^\]]*)\]/.exec(readFileSync(join(folder, "broken/checkpoint.safetensors"), "latin1"));
    const epochs = ["--param", `epochs=${(done?.[1].split(",").length ?? 0) + 2}`];
    const resumed = await launch("mpich", 2, train(...epochs, "--out", "broken", "--resume"), folder);
    expect(resumed.stderr).toContain("resuming after");
    expect(resumed.status, resumed.stderr).toBe(0);
    await launch("mpich", 2, train(...epochs, "--out", "whole"), folder);
    const [first, second] = ["broken", "whole"].map((run) => readFileSync(join(folder, run, "model.safetensors")));
    expect(first).toEqual(second);
  }, 300_000);

  test("processes with different data do not train", async () => {
    const model = readFileSync(beside("weather.kyn"), "utf8").replace(/"\.\..*\.csv"/, '"table.csv"');
    const table = readFileSync("examples/data/seattle-weather.csv", "utf8");
    const folder = folderWith({
      "0/model.kyn": model,
      "0/table.csv": table,
      "1/model.kyn": model,
      "1/table.csv": table.replace("12.8", "12.9"),
    });
    const command = ["sh", "-c", 'cd "$PMI_RANK"; exec "$@"', "sh", ...quoin("train", "model.kyn")];
    const { status, stderr } = await launch("mpich", 2, command, folder);
    expect(stderr).toMatch(/process 0 starts training with `checksum of the data`.* but process 1/);
    expect(status).toBe(1);
  });
});
