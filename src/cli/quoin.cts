#!/usr/bin/env node
// The installed command: main.ts as one file, with the bytecode that V8 made of it when the package was built.
// Loading hundreds of modules and compiling them would take longer than checking a model.
import fs = require("node:fs");
import vm = require("node:vm");

const filename = `${__dirname}/bundle.cjs`;
const bytecodePath = `${__dirname}/bundle.bytecode`;

// Another version of V8 rejects the bytecode, and compiles the source.
const cachedData = fs.existsSync(bytecodePath) ? fs.readFileSync(bytecodePath) : undefined;
const script = new vm.Script(fs.readFileSync(filename, "utf8"), { filename, cachedData });
script.runInThisContext()(require, __dirname);

/** For scripts/bundle.mjs, after a run has compiled the functions that matter. */
export = () => fs.writeFileSync(bytecodePath, script.createCachedData());
