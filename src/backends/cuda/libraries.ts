// Finds NVRTC and cuBLAS where people have them: in a toolkit, on the system's path, in conda, or in pip's wheels.
import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import type { LibraryHandle } from "koffi";
import { reasonOf } from "../native/foreign.ts";
import { koffi } from "./bindings.ts";

const isWindows = process.platform === "win32";

/** The major versions of CUDA whose libraries have our prototypes, newest first. */
const majors = [13, 12];

const libraries = {
  nvrtc: {
    file: (major: number) => (isWindows ? `nvrtc64_${major}0_0.dll` : `libnvrtc.so.${major}`),
    companion: /^(libnvrtc-builtins\.so\.\d+\.\d+|nvrtc-builtins64_\d+\.dll)$/,
    wheel: "cuda_nvrtc",
  },
  cublas: {
    file: (major: number) => (isWindows ? `cublas64_${major}.dll` : `libcublas.so.${major}`),
    companion: /^(libcublasLt\.so\.\d+|cublasLt64_\d+\.dll)$/,
    wheel: "cublas",
  },
} as const;

export type LibraryName = keyof typeof libraries;

export interface Candidate {
  readonly major: number;
  /** A bare name is for the system's loader to find. */
  readonly path: string;
}

function within(folder: string, pattern: RegExp): string[] {
  try {
    return readdirSync(folder)
      .filter((name) => pattern.test(name))
      .sort((a, b) => b.localeCompare(a, "en", { numeric: true }))
      .map((name) => join(folder, name));
  } catch {
    return [];
  }
}

const named = (...variables: string[]): string[] => variables.flatMap((variable) => process.env[variable] || []);

const libraryFolders = (root: string): string[] =>
  (isWindows ? ["bin/x64", "bin/x86_64", "bin", "Library/bin/x64", "Library/bin"] : ["lib64", "lib"]).map((folder) =>
    join(root, folder),
  );

/** The installations whose `bin` is on the path and holds one of these programs. */
const rootsOf = (...programs: string[]): string[] =>
  (process.env.PATH ?? "")
    .split(delimiter)
    .filter((folder) => folder && programs.some((name) => existsSync(join(folder, isWindows ? `${name}.exe` : name))))
    .flatMap((folder) => (isWindows ? [folder, dirname(folder)] : [dirname(folder)]));

function wheelFolders(root: string, wheel: string): string[] {
  const pythons = [join(root, "Lib"), ...within(join(root, "lib"), /^python3/)];
  return pythons
    .flatMap((python) => within(python, /^(site|dist)-packages$/))
    .flatMap((packages) => within(join(packages, "nvidia"), new RegExp(`^(cu\\d+|${wheel})$`)))
    .flatMap(libraryFolders);
}

/** In the order of preference. Only those with a bare name may turn out not to be there. */
export function candidates(name: LibraryName): Candidate[] {
  const { file, wheel } = libraries[name];
  const inFolders = (folders: readonly string[]) =>
    folders
      .flatMap((folder) => majors.map((major) => ({ major, path: resolve(folder, file(major)) })))
      .filter(({ path }) => existsSync(path));
  const environments = [...named("VIRTUAL_ENV", "CONDA_PREFIX"), ...rootsOf("python3", "python")];
  const toolkits = [...rootsOf("nvcc"), ...within("/usr/local", /^cuda(-[\d.]+)?$/), "/opt/cuda"];
  const wheels = [...environments, join(homedir(), ".local"), "/usr/local"].flatMap((root) =>
    wheelFolders(root, wheel),
  );
  const all = [
    ...inFolders(named("CUDA_HOME", "CUDA_PATH").flatMap(libraryFolders)),
    ...majors.map((major) => ({ major, path: file(major) })),
    ...inFolders([...[...environments, ...toolkits].flatMap(libraryFolders), ...wheels]),
  ];
  return [...new Map(all.map((candidate) => [candidate.path, candidate])).values()];
}

/** A library is unloaded once nothing refers to it, and a companion is referred to only by name. */
const companions: LibraryHandle[] = [];

/** Gives why not, if it cannot be loaded; or nothing, if it is simply absent. */
export function load(name: LibraryName, { major, path }: Candidate): LibraryHandle | string | undefined {
  const isBare = dirname(path) === ".";
  try {
    // Each needs a second library, which the system's loader would not look for beside it.
    const beside = isBare ? [] : within(dirname(path), libraries[name].companion);
    const companion = beside.find((file) => new RegExp(`[._]${major}[.\\d]*(dll)?$`).test(file));
    if (companion) companions.push(koffi().load(companion));
    return koffi().load(path);
  } catch (fault) {
    return isBare ? undefined : `${path} cannot be loaded: ${reasonOf(fault)}`;
  }
}

export const installation = (name: LibraryName, major: number): string => {
  const wheel = `nvidia-${libraries[name].wheel.replace("_", "-")}`;
  const pip = major === 12 ? `${wheel}-cu12` : `"${wheel}==${major}.*"`;
  return `\`pip install ${pip}\`, or set CUDA_HOME to a toolkit or conda environment of CUDA ${major}`;
};

/** The newest major version that a driver can run, of those that we know. */
export const bestMajor = (driverMajor: number): number => Math.min(driverMajor, majors[0]);
