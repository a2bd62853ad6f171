// What a process concludes from its launcher's variables and from its neighbours, with no MPI.
import { expect, test } from "vitest";
import { type Seat, shareOfCores } from "../../src/mpi/cores.ts";
import { findLauncher } from "../../src/mpi/launcher.ts";
import { libraryFor } from "../../src/mpi/library.ts";

test.for([
  [{}, undefined],
  [{ SLURM_NTASKS: "8" }, undefined],
  [{ SLURM_STEP_NUM_TASKS: "8", SLURM_PTY_PORT: "1" }, undefined],
  [{ PMI_SIZE: "1" }, undefined],
  [{ PMI_SIZE: "8", QUOIN_MPI: "off" }, undefined],
  [{ PMI_SIZE: "8", MPI_LOCALNRANKS: "4", SLURM_STEP_NUM_TASKS: "2" }, [8, "MPICH"]],
  [{ OMPI_COMM_WORLD_SIZE: "8", PMIX_RANK: "0", SLURM_STEP_NUM_TASKS: "2" }, [8, "Open MPI"]],
  [{ PMI_SIZE: "8", SLURM_STEP_NUM_TASKS: "8" }, [8, "MPICH", "Open MPI"]],
  [{ PMIX_RANK: "0", SLURM_STEP_NUM_TASKS: "8" }, [8, "Open MPI", "MPICH"]],
] as const)("the launcher of %j", ([variables, expected]) => {
  const launcher = findLauncher(variables);
  expect(launcher && [launcher.count, ...launcher.families]).toEqual(expected);
});

test("tasks that srun started without MPI do not run apart", () => {
  const launcher = findLauncher({ SLURM_STEP_NUM_TASKS: "8" });
  expect(() => launcher && libraryFor(launcher, {})).toThrow("srun started 8 processes without MPI");
});

const seat = (first: number, length: number, host = "a", quota: number | null = null): Seat => ({
  host,
  cores: Array.from({ length }, (_, k) => first + k),
  quota,
});

test.for([
  ["unbound", [seat(0, 6), seat(0, 6), seat(0, 6)], [2, 2, 2]],
  ["more processes than cores", [seat(0, 2), seat(0, 2), seat(0, 2)], [1, 1, 1]],
  ["bound apart", [seat(0, 4), seat(4, 4)], [4, 4]],
  ["bound to sockets", [seat(0, 8), seat(8, 8), seat(0, 8)], [4, 8, 4]],
  ["on two hosts", [seat(0, 8), seat(0, 8, "b"), seat(0, 8, "b")], [8, 4, 4]],
  ["in a container", [seat(0, 64, "a", 6), seat(0, 64, "a", 6)], [3, 3]],
] as const)("cores are divided: %s", ([, seats, shares]) => {
  expect(seats.map((own) => shareOfCores(own, seats))).toEqual(shares);
});
