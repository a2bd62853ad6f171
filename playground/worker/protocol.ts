// The messages between the page and a worker.
import type { analyse, complete, hover } from "./editing.ts";
import type { Listing, ListingName } from "./listings.ts";
import type { Report } from "./reporter.ts";
import type { Outcome, RunBackend } from "./running.ts";

/** For each question about a program, what else it takes and what it gives. */
export interface Questions {
  analyse: { detail: undefined; answer: Awaited<ReturnType<typeof analyse>> };
  hover: { detail: number; answer: Awaited<ReturnType<typeof hover>> };
  complete: { detail: number; answer: Awaited<ReturnType<typeof complete>> };
  /** Undefined if the program has a syntax error. */
  format: { detail: undefined; answer: string | undefined };
  list: { detail: ListingName; answer: Listing };
  run: { detail: RunBackend; answer: Outcome };
}

export type Question = keyof Questions;
export type Detail<Asked extends Question> = Questions[Asked]["detail"];
export type Answer<Asked extends Question> = Questions[Asked]["answer"];

export interface Request<Asked extends Question = Question> {
  readonly question: Asked;
  readonly text: string;
  readonly detail: Detail<Asked>;
}

/** Requests are answered in the order that they came. */
export type Reply =
  | { readonly kind: "answer"; readonly answer: unknown }
  | { readonly kind: "fault"; readonly message: string }
  | { readonly kind: "report"; readonly report: Report };
