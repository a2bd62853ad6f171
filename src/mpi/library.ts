// Finds the MPI library that suits a launcher, and binds the few calls that we make. No header or C compiler is needed.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { LibraryHandle } from "koffi";
import { koffiFor, reasonOf } from "../backends/native/foreign.ts";
import { RuntimeError } from "../runtime/error.ts";
import type { Family, Launcher, Variables } from "./launcher.ts";

/** An `int` in MPICH, and the address of a global in Open MPI. */
export type Handle = number | bigint;

const constants = {
  world: { MPICH: 0x44000000, "Open MPI": "ompi_mpi_comm_world" },
  errorsReturn: { MPICH: 0x54000001, "Open MPI": "ompi_mpi_errors_return" },
  byte: { MPICH: 0x4c00010d, "Open MPI": "ompi_mpi_byte" },
  i32: { MPICH: 0x4c000405, "Open MPI": "ompi_mpi_int" },
  i64: { MPICH: 0x4c000809, "Open MPI": "ompi_mpi_long_long_int" },
  f32: { MPICH: 0x4c00040a, "Open MPI": "ompi_mpi_float" },
  f64: { MPICH: 0x4c00080b, "Open MPI": "ompi_mpi_double" },
  max: { MPICH: 0x58000001, "Open MPI": "ompi_mpi_op_max" },
  sum: { MPICH: 0x58000003, "Open MPI": "ompi_mpi_op_sum" },
} as const;

export type Constant = keyof typeof constants;

interface Interface {
  readonly handle: string;
  readonly inPlace: bigint;
  readonly statusIgnore: bigint;
  readonly files: readonly string[];
  readonly debianPackage: string;
}

const interfaces: Readonly<Record<Family, Interface>> = {
  MPICH: {
    handle: "int",
    inPlace: 2n ** 64n - 1n,
    statusIgnore: 1n,
    files: ["libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12", "libmpi.12.dylib"],
    debianPackage: "mpich",
  },
  "Open MPI": {
    handle: "void *",
    inPlace: 1n,
    statusIgnore: 0n,
    files: ["libmpi.so.40", "libmpi.40.dylib"],
    debianPackage: "openmpi-bin",
  },
};

/** The parameters of each call, with `H` for a handle and `P` for an address. Each gives 0, or the code of an error. */
const prototypes = {
  Get_library_version: "P P",
  Init_thread: "P P int P",
  Comm_set_errhandler: "H H",
  Comm_size: "H P",
  Comm_rank: "H P",
  Iallreduce: "P P int H H H P",
  Iallgather: "P int H P int H H P",
  Ibcast: "P int H int H P",
  Test: "P P P",
  Error_string: "int P P",
  Abort: "H int",
  Finalize: "",
} as const;

export type CallName = keyof typeof prototypes;

export interface Library extends Pick<Interface, "inPlace" | "statusIgnore"> {
  readonly family: Family;
  readonly file: string;
  call(name: CallName, ...values: readonly (Handle | ArrayBufferView | null)[]): number;
  constant(name: Constant): Handle;
  /** Memory that MPI uses after a call has returned must be passed by its address. */
  addressOf(view: ArrayBufferView): bigint;
  /** Kills this process after so long, even inside a call. Zero takes that back. */
  setAlarm(seconds: number): void;
}

function familyOf(handle: LibraryHandle): Family | undefined {
  const has = (symbol: string) => {
    try {
      return handle.symbol(symbol) !== undefined;
    } catch {
      return false;
    }
  };
  if (has(constants.world["Open MPI"])) return "Open MPI";
  return has("MPIR_Dup_fn") ? "MPICH" : undefined;
}

function memoised<Key, Made>(make: (key: Key) => Made): (key: Key) => Made {
  const known = new Map<Key, Made>();
  return (key) => {
    const made = known.get(key) ?? make(key);
    known.set(key, made);
    return made;
  };
}

/** Throws the loader's own error if the file cannot be loaded. Undefined if it is no MPI that we know. */
function open(file: string): Library | undefined {
  const koffi = koffiFor("MPI");
  // Open MPI's plug-ins look for its symbols among the global ones.
  const handle = koffi.load(file, { global: true });
  const family = familyOf(handle);
  if (!family) return undefined;
  const { inPlace, statusIgnore } = interfaces[family];
  const types: Readonly<Record<string, string>> = { H: interfaces[family].handle, P: "void *", int: "int" };
  const bound = memoised((name: CallName) => {
    const parameters = prototypes[name].split(" ").flatMap((code) => types[code] ?? []);
    return handle.func(`MPI_${name}`, "int", parameters);
  });
  return {
    family,
    file,
    inPlace,
    statusIgnore,
    call: (name, ...values) => bound(name)(...values),
    constant: memoised((name: Constant) => {
      const value = constants[name][family];
      return typeof value === "number" ? value : koffi.address(handle.symbol(value));
    }),
    addressOf: ({ buffer, byteOffset }) => koffi.address(buffer) + BigInt(byteOffset),
    setAlarm: koffi.load(null).func("uint alarm(uint)"),
  };
}

function openNamed(file: string, launcher: Launcher): Library {
  const refusal = (reason: string, ...notes: string[]) =>
    new RuntimeError(`QUOIN_MPI names "${file}", which ${reason}`, undefined, { notes });
  let library: Library | undefined;
  try {
    library = open(file);
  } catch (fault) {
    throw refusal("cannot be loaded", `note: ${reasonOf(fault)}`);
  }
  if (!library) throw refusal("has the interface of neither MPICH nor Open MPI");
  if (launcher.families.length === 0 || launcher.families.includes(library.family)) return library;
  throw refusal(
    `is ${library.family}'s library, but this job was started by ${launcher.name}`,
    "note: each process would take itself to be the only one",
    `help: unset QUOIN_MPI, or start the job with ${library.family}'s \`mpirun\``,
  );
}

/** An installation in a folder of its own, as conda's or a module's is, has its library beside its launcher. */
function candidatesOf(family: Family, { PATH = "" }: Variables): string[] {
  const { files } = interfaces[family];
  const homes = PATH.split(delimiter).filter((folder) => folder !== "" && existsSync(join(folder, "mpiexec")));
  const beside = homes.flatMap((folder) => files.map((file) => join(folder, "../lib", file)));
  return [...beside.filter((path) => existsSync(path)), ...files];
}

export function libraryFor(launcher: Launcher, variables: Variables): Library {
  // Its absence must not be taken for that of a library.
  koffiFor("MPI");
  if (variables.QUOIN_MPI) return openNamed(variables.QUOIN_MPI, launcher);
  const apart = "help: to run the processes apart from one another, set QUOIN_MPI=off";
  if (launcher.families.length === 0) {
    throw new RuntimeError(`${launcher.name} started ${launcher.count} processes without MPI`, undefined, {
      notes: ["help: add `--mpi=pmix` for Open MPI, or `--mpi=pmi2` for MPICH", apart],
    });
  }
  const reasons: string[] = [];
  for (const family of launcher.families) {
    for (const file of candidatesOf(family, variables)) {
      try {
        const library = open(file);
        if (library?.family === family) return library;
      } catch (fault) {
        reasons.push(`note: ${file}: ${reasonOf(fault)}`);
      }
    }
  }
  const [family] = launcher.families;
  const message = `this job was started by ${launcher.name}, but ${family}'s library cannot be loaded`;
  const help = `help: install it (\`apt install ${interfaces[family].debianPackage}\`), or give its path in QUOIN_MPI`;
  throw new RuntimeError(message, undefined, { notes: [...reasons.slice(0, 2), help, apart] });
}
