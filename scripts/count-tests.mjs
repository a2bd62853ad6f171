// Prints the last line of a CI run from vitest's JSON report. A skipped test counts as a failure.
// Usage: node scripts/count-tests.mjs REPORT FAILED_STEPS
import { existsSync, readFileSync } from "node:fs";

const [report, failedSteps] = process.argv.slice(2);
const files = existsSync(report) ? JSON.parse(readFileSync(report, "utf8")).testResults : [];
const tests = files.flatMap((file) => file.assertionResults);
const notPassed = tests.filter(({ status }) => status !== "passed");
for (const { status, fullName } of notPassed) console.log(`${status}: ${fullName}`);
const failed = Math.max(notPassed.length, Number(failedSteps));
console.log(`${tests.length - notPassed.length} passed, ${failed} failed`);
process.exitCode = failed > 0 || tests.length === 0 ? 1 : 0;
