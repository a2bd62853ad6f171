// The error for two processes that have come to a meeting for different things.
import { RuntimeError } from "../runtime/error.ts";
import type { Meeting } from "../runtime/world.ts";

export interface Party {
  readonly index: number;
  readonly meeting: Meeting;
}

function showPart(part: Meeting["parts"][number] | undefined): string {
  if (!part) return "nothing more";
  return part[0] === "" ? part[1] : `\`${part[0]}\`: ${part[1]}`;
}

export function disagreement(first: Party, second: Party): RuntimeError {
  const [a, b] = [first.meeting, second.meeting];
  const longer = a.parts.length >= b.parts.length ? a.parts : b.parts;
  const differing = longer.findIndex((_, k) => `${a.parts[k]}` !== `${b.parts[k]}`);
  const show = ({ index, meeting: { deed, parts } }: Party) => {
    const isShown = differing >= 0 && (parts.length > 0 || a.deed === b.deed);
    return `process ${index} ${deed}${isShown ? ` with ${showPart(parts[differing])}` : ""}`;
  };
  const isApart = a.place && b.place && (a.place.file !== b.place.file || a.place.line !== b.place.line);
  const notes = [
    ...(isApart ? [`note: process ${second.index} is at ${b.place.file}:${b.place.line}`] : []),
    `help: ${a.help ?? b.help ?? "every process must call the same collectives in the same order, on values of the same shapes"}`,
  ];
  return new RuntimeError(`the processes disagree: ${show(first)}, but ${show(second)}`, a.place ?? b.place, { notes });
}
