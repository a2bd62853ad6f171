// Writes docs/library.md from the comments in std/, after a build. With --check it writes nothing, and fails if the page is stale.
import { readFileSync, writeFileSync } from "node:fs";
import { libraryReference } from "../dist/check/library/reference.js";

const page = new URL("../docs/library.md", import.meta.url);

/** For each file of std/, in the order of the page. */
const titles = {
  create: "Creation",
  elementwise: "Elementwise functions",
  activations: "Activations",
  reductions: "Reductions",
  order: "Order",
  movement: "Movement",
  algebra: "Algebra",
  loops: "Loops",
  lists: "Lists",
  sizes: "Sizes and checks",
  layers: "Layers",
  losses: "Losses",
  derivatives: "Derivatives",
  optimise: "Optimisers",
  random: "Random numbers",
  sparse: "Sparse matrices",
  effects: "Text and files",
  processes: "Processes and devices",
};

const opening = `<!-- Written by scripts/write-library-docs.mjs from the comments in std/. Change those, and run \`npm run docs\`. -->
# The library

Every name here is in scope in every file, and \`std.name\` reaches it behind a definition of your own. Values and
derivatives follow PyTorch, NaN, infinity and ties included; [oracles.md](oracles.md) says how that is tested, and lists
the differences.

A \`shape\` is a list of dimensions, as in \`zeros([B, 10])\`. An \`axis\` is known at compile time, and counts from the end
when it is negative. A parameter marked \`?\` may be left out. A signature with no element types belongs to a function that
the checker types by a rule of its own, for every element type that makes sense. \`f16\` and \`bf16\` are computed on as \`f32\`.`;

const files = new Map(libraryReference().map((file) => [file.path.replace(/^std\/|\.qn$/g, ""), file]));
const untitled = [...files.keys()].find((name) => !(name in titles));
if (untitled) throw new Error(`std/${untitled}.qn needs a title in this script`);
const sections = Object.entries(titles).map(([name, title]) => ({ title, ...files.get(name) }));

const anchors = new Set();

/** Called in the order of the page. The second of two headings that differ only in case has `-1` after its anchor. */
function link(text, heading) {
  const anchor = heading.toLowerCase().replaceAll(" ", "-").replaceAll(".", "");
  const suffix = anchors.has(anchor) ? "-1" : "";
  anchors.add(anchor);
  return `[${text}](#${anchor}${suffix})`;
}

const row = ({ title, items }) =>
  `| ${link(title, title)} | ${items.map(({ name }) => link(`\`${name}\``, name)).join(" ")} |`;
const entry = ({ name, signature, doc }) => `### ${name}\n\n\`\`\`\n${signature}\n\`\`\`\n\n${doc}`;

const text = `${[
  opening,
  ["| group | names |", "|---|---|", ...sections.map(row)].join("\n"),
  ...sections.flatMap(({ title, introduction, items }) => [`## ${title}`, introduction, ...items.map(entry)]),
].join("\n\n")}\n`;

if (!process.argv.includes("--check")) writeFileSync(page, text);
else if (readFileSync(page, "utf8") !== text) {
  console.error("docs/library.md is stale: run `npm run docs`");
  process.exit(1);
}
