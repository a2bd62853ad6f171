// Recognises the launcher that started this process, by the variables that it set.

/** The two binary interfaces of MPI. Intel MPI, MVAPICH and Cray's have that of MPICH. */
export type Family = "MPICH" | "Open MPI";

export interface Launcher {
  readonly name: string;
  /** Whose libraries can speak to it, the likeliest first. */
  readonly families: readonly Family[];
  /** How many processes it started, if it says. */
  readonly count: number | undefined;
  /** Where it listens, if that is an inherited descriptor. */
  readonly descriptor?: number;
  readonly listensOnPort?: boolean;
}

export type Variables = Readonly<Record<string, string | undefined>>;

const numberOf = (written: string | undefined) => (written && /^\d+$/.test(written) ? Number(written) : undefined);

function launcherIn(variables: Variables): Launcher | undefined {
  const { OMPI_COMM_WORLD_SIZE, PMI_SIZE, PMI_PORT, PMI_FD, PMIX_RANK, MPI_LOCALNRANKS, SLURM_PTY_PORT } = variables;
  // A batch script has SLURM_NTASKS, and is one process. So is an interactive shell.
  const tasks = SLURM_PTY_PORT ? undefined : numberOf(variables.SLURM_STEP_NUM_TASKS);
  if (OMPI_COMM_WORLD_SIZE) {
    return { name: "Open MPI's launcher", families: ["Open MPI"], count: numberOf(OMPI_COMM_WORLD_SIZE) };
  }
  if (PMI_SIZE || PMI_PORT) {
    const pmi = { count: numberOf(PMI_SIZE), descriptor: numberOf(PMI_FD), listensOnPort: !!PMI_PORT };
    return tasks === undefined || MPI_LOCALNRANKS
      ? { name: "MPICH's launcher", families: ["MPICH"], ...pmi }
      : { name: "srun with PMI", families: ["MPICH", "Open MPI"], ...pmi };
  }
  if (PMIX_RANK) return { name: "a PMIx launcher", families: ["Open MPI", "MPICH"], count: tasks };
  return tasks === undefined ? undefined : { name: "srun", families: [], count: tasks };
}

/** Undefined if this process is on its own, or has been told to act so by `QUOIN_MPI=off`. */
export function findLauncher(variables: Variables): Launcher | undefined {
  const launcher = variables.QUOIN_MPI === "off" ? undefined : launcherIn(variables);
  return launcher?.count === 1 ? undefined : launcher;
}
