// `npm run surface`: writes the listing anew, but drops or changes no line without --allow-changes.
import { commit, differences } from "./listing.ts";
import { parts, surface } from "./surface.ts";

for (const part of parts) {
  const lines = await surface[part]();
  const { lost, added } = differences(part, lines);
  for (const line of lost) console.log(`- ${line}`);
  for (const line of added) console.log(`+ ${line}`);
  if (lost.length === 0 || process.argv.includes("--allow-changes")) commit(part, lines);
  else {
    console.error(`${part}.txt is left as it is: users may rely on the lines marked "-". See CONTRIBUTING.md.`);
    process.exitCode = 1;
  }
}
