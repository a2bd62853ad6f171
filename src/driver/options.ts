// Checks the options that callers pass from JavaScript, where no type stops a wrong one.
import { closestName, listNames } from "../base/spelling.ts";
import { describe } from "../runtime/entry/coerce.ts";
import { UsageError } from "./errors.ts";
import { type BackendChoice, backendChoices } from "./host.ts";

/** `null` and `undefined` are no options. */
export function checkedOptions<Options extends object>(
  operation: string,
  options: Options | null | undefined,
  names: readonly (keyof Options & string)[],
): Partial<Options> {
  if (options === undefined || options === null) return {};
  if (typeof options !== "object" || Array.isArray(options)) {
    throw new UsageError(`the options of \`${operation}\` must be an object, and are ${describe(options)}`);
  }
  const stray = Object.keys(options).find((key) => !names.some((name) => name === key));
  if (stray === undefined) return options;
  const near = closestName(stray, names);
  const advice = near ? `did you mean \`${near}\`?` : `it has ${listNames(names)}`;
  throw new UsageError(`\`${operation}\` has no option \`${stray}\`; ${advice}`);
}

export function checkedBackend(asked: string): BackendChoice {
  const choice = backendChoices.find((name) => name === asked);
  if (!choice) throw new UsageError(`there is no back end \`${asked}\`: choose from ${backendChoices.join(", ")}`);
  return choice;
}

const maxThreads = 1024;

export function checkedThreads(written: number | string): number {
  const threads = typeof written === "string" ? Number(written) : written;
  if (Number.isInteger(threads) && threads >= 1 && threads <= maxThreads) return threads;
  throw new UsageError(`the number of threads must be from 1 to ${maxThreads}, not \`${String(written)}\``);
}
