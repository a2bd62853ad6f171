// One step of a build: compilers that run side by side, under a shell that ends them when this process ends.
import type { SpawnOptions } from "node:child_process";

/** A command that has to succeed before a build goes on, and the folder that it works in. */
export interface Step {
  readonly commands: readonly (readonly string[])[];
  readonly scratch: string;
}

/** Nothing is ever written to descriptor 3, so a read of it returns only once its other end, which is ours, has closed. */
const lifeline = "{ read -r nothing <&3; kill -TERM -$$; } 2>/dev/null & lifeline=$!";

/** The words reach the shell as its arguments, so nothing in them is ever interpreted. `ending` may use `$status`. */
export function shellFor(
  { commands, scratch }: Step,
  errors: "pipe" | "ignore",
  ending: string,
): [string, string[], SpawnOptions] {
  let position = 0;
  const quoted = (words: readonly string[]) => words.map(() => `"\${${++position}}"`).join(" ");
  const script = [
    lifeline,
    ...commands.map((words, job) => `${quoted(words)} 3<&- & job${job}=$!`),
    "status=0",
    ...commands.map((_, job) => `wait $job${job} || status=$?`),
    "kill $lifeline; wait $lifeline 2>/dev/null",
    ending,
  ];
  const options: SpawnOptions = {
    stdio: ["ignore", "ignore", errors, "pipe"],
    // A process group of its own, so that one signal reaches the programs that the compiler starts.
    detached: true,
    // The compiler's own scratch files go with ours, and it speaks of a full disk in words that we know.
    env: { ...process.env, TMPDIR: scratch, LC_ALL: "C" },
  };
  return ["/bin/sh", ["-c", script.join("\n"), "sh", ...commands.flat()], options];
}
