// Settings of the table reader, as the command line gives them.
import { DataError } from "../data/source.ts";
import { UsageError } from "../driver/errors.ts";
import type { TextParameters } from "../driver/parameters.ts";

/** A number, a truth or a list is written as in a program. Anything else is text, whether or not the shell left its quotes. */
function settingOf(written: string): unknown {
  try {
    return JSON.parse(written);
  } catch {
    return written;
  }
}

/** What `check` refuses is wrong usage of `option`. */
export function settingsFrom<T>(
  option: string,
  given: TextParameters,
  check: (settings: Record<string, unknown>) => T,
): T {
  try {
    return check(Object.fromEntries(Array.from(given, ([name, written]) => [name, settingOf(written)])));
  } catch (fault) {
    if (!(fault instanceof DataError)) throw fault;
    throw new UsageError([`\`${option}\`: ${fault.message}`, ...fault.notes].join("\n"));
  }
}
