// `npm run playground`: builds the site, and serves it.
import { relative } from "node:path";
import { InvalidArgumentError, program } from "commander";
import { buildSite, siteFolder } from "./build.ts";
import { serveSite } from "./serve.ts";

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) < 65536) return Number(text);
  throw new InvalidArgumentError("A port is a whole number below 65536.");
}

const { port, serve } = program
  .name("npm run playground --")
  .option("--port <number>", "the port to try first", parsePort, 8080)
  .option("--no-serve", "only build the site")
  .parse()
  .opts<{ port: number; serve: boolean }>();

await buildSite(siteFolder);
console.log(`Built the playground in ${relative(".", siteFolder)}`);
if (serve) console.log(`Open ${(await serveSite(siteFolder, port, true)).address} (Ctrl-C stops the server)`);
