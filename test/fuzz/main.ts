// `npm run fuzz`: docs/limits.md describes it.
import { mkdirSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { racePool, randomPrograms } from "./sanitizers.ts";
import { type Campaign, supervise } from "./supervise.ts";
import { inputOf, isTarget, targets } from "./targets.ts";

const usage = `usage: npm run fuzz -- ${Object.keys(targets).join("|")}|fusion SECONDS [FIRST_SEED]
       npm run fuzz -- sanitize PROGRAMS [FIRST_SEED]
       npm run fuzz -- races ROUNDS`;

/** Finds that start alike are shown once. */
async function conduct(campaign: Campaign): Promise<number> {
  const { task } = campaign;
  const kinds = new Set<string>();
  const { tried, accepted, finds } = await supervise(campaign, ({ seed, report }) => {
    const lines = report.split("\n");
    const kind = `${lines[0].replace(/\d+|`.*`/g, "")}${lines.find((line) => line.startsWith("    at "))}`;
    if (kinds.has(kind) && !report.startsWith("no answer")) return;
    kinds.add(kind);
    console.log(`seed ${seed}: ${lines.slice(0, 12).join("\n")}`);
    if (!isTarget(task)) return;
    const folder = join(tmpdir(), "quoin-finds");
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${seed}.${task}`), inputOf(task, seed));
    console.log(`  the input is ${join(folder, `${seed}.${task}`)}\n`);
  });
  console.log(`${tried} tried from seed ${campaign.first}, ${accepted} passed every stage, ${finds.length} finds`);
  return finds.length > 0 ? 1 : 0;
}

async function main(task = "", amount = 0, first = 0): Promise<number> {
  const areCounts = [amount - 1, first].every((count) => Number.isInteger(count) && count >= 0);
  if (areCounts && (isTarget(task) || task === "fusion")) {
    const entry = isTarget(task) ? "test/fuzz/parsers.ts" : "test/fuzz/fusion.ts";
    return conduct({ entry, task, first, end: 2 ** 32 - 1, seconds: amount, patience: 30 });
  }
  if (areCounts && task === "sanitize") return conduct(randomPrograms(first, amount));
  if (areCounts && task === "races") {
    const { status, stdout, stderr } = racePool(amount);
    process.stdout.write(stdout + stderr);
    return status ?? 1;
  }
  console.error(usage);
  return 2;
}

process.exitCode = await main(process.argv[2], ...process.argv.slice(3).map(Number));
