// The worker that fuzzes one parser.
import { attempt, inputOf, isTarget } from "./targets.ts";
import { orders, work } from "./worker.ts";

const { task } = orders;
if (isTarget(task)) await work((seed) => attempt(task, inputOf(task, seed)));
