// Node loads this at its start. As a file of the old code is read to be run, a line is added that wraps its functions.
// That works where wrapping the exports would not: in ES modules, and under Jest and Vitest, which load files themselves.
"use strict";
const fs = require("node:fs");
const path = require("node:path");
const url = require("node:url");
const { isMainThread, threadId } = require("node:worker_threads");

const targets = JSON.parse(fs.readFileSync(path.join(__dirname, "targets.json"), "utf8")); // names, by real path
const calls = path.join(__dirname, `calls-${process.pid}-${threadId}`);
const { appendFileSync, readFileSync, realpathSync } = fs;
const wrappers = new WeakSet();
let inside = false;

class NoJson extends Error {}

function plain(value) {
  // Under Jest a value comes from another realm, where `instanceof` says nothing.
  const type = Object.prototype.toString.call(value).slice(8, -1);
  if (["Null", "Boolean", "String"].includes(type) || Number.isFinite(value)) return value;
  if (type === "Array") return Array.from(value, plain);
  if (type === "Set") return { $set: Array.from(value, plain) };
  if (type === "Date") return { $datetime: value.toISOString() };
  if (type === "Uint8Array") return { $bytes: Buffer.from(value).toString("base64") };
  if (type !== "Object") throw new NoJson(type === "Number" ? String(value) : type.toLowerCase());
  const prototype = Object.getPrototypeOf(value);
  if (prototype && Object.getPrototypeOf(prototype)) throw new NoJson(value.constructor.name);
  const given = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.fromEntries(given.map(([key, item]) => [key, plain(item)]));
}

function record(file, name, args) {
  const call = { path: file, function: name };
  try {
    call.args = plain(args.slice(0, args.findLastIndex((each) => each !== undefined) + 1));
  } catch (error) {
    call.refused = error instanceof NoJson ? error.message : "circular or invalid";
  }
  appendFileSync(calls, JSON.stringify(call) + "\n");
}

function wrapped(file, name, original) {
  if (typeof original !== "function" || wrappers.has(original)) return original;
  const wrapper = new Proxy(original, {
    apply(target, self, args) {
      if (inside) return Reflect.apply(target, self, args); // the old code calls itself
      record(file, name, args);
      inside = true;
      try {
        return Reflect.apply(target, self, args);
      } finally {
        inside = false;
      }
    },
  });
  wrappers.add(wrapper);
  return wrapper;
}

function instrumented(file, source) {
  if (source.includes("process.likewiseWrap")) return source;
  const isModule = /^\s*(export|import)\s/m.test(source);
  const steps = [];
  for (const name of targets[file]) {
    const wrap = (place) => `${place} = process.likewiseWrap(${JSON.stringify(file)}, "${name}", ${place})`;
    const escaped = name.replaceAll("$", "\\$");
    if (name !== "default") {
      source = source.replace(new RegExp(`^(export +)?const(?= +${escaped}\\b)`, "m"), "$1let  ");
      steps.push(wrap(name));
    }
    if (isModule) {
      source = source.replace(new RegExp(`^export default (${escaped});?$`, "m"), "export { $1 as default };");
    } else {
      steps.push(`if (module.exports.${name}) ${wrap(`module.exports.${name}`)}`);
      steps.push(`if ("${name}" === "default" || module.exports.name === "${name}") ${wrap("module.exports")}`);
    }
  }
  return `${source}\n// @ts-ignore\n;${steps.map((step) => `try { ${step} } catch {}`).join(" ")}\n`;
}

function targetOf(file) {
  if (file instanceof URL) file = url.fileURLToPath(file);
  if (typeof file !== "string" || !Object.keys(targets).some((each) => path.basename(each) === path.basename(file))) return;
  try {
    return Object.keys(targets).find((each) => each === realpathSync(file));
  } catch {}
}

// A formatter or bundler that the command also runs must get the file as it is, for it may write it out again.
function readerRunsIt() {
  const reader = new Error().stack.split("\n").slice(3, 7).join("\n");
  const runners = process.env.VITEST ? /[\\/]vite(st)?[\\/]/ : /[\\/](@jest|jest-runtime)[\\/]/;
  return runners.test(reader);
}

function asRead(file, content) {
  const source = instrumented(file, content.toString());
  return typeof content === "string" ? source : Buffer.from(source);
}

process.likewiseWrap = wrapped;

fs.readFileSync = function (file, ...options) {
  const [content, target] = [readFileSync(file, ...options), targetOf(file)];
  return target && readerRunsIt() ? asRead(target, content) : content;
};

const { readFile } = fs.promises;
fs.promises.readFile = function (file, ...options) {
  const [content, target] = [readFile(file, ...options), targetOf(file)];
  return target && readerRunsIt() ? content.then((read) => asRead(target, read)) : content;
};

const Module = require("node:module");
const compile = Module.prototype._compile;
Module.prototype._compile = function (source, file, ...rest) {
  const target = targetOf(file);
  return compile.call(this, target ? instrumented(target, source) : source, file, ...rest);
};

// Node calls this for each ES module, on a thread of its own.
exports.load = async function (address, context, next) {
  const loaded = await next(address, context);
  const target = address.startsWith("file:") && loaded.source && targetOf(new URL(address));
  return target ? { ...loaded, source: instrumented(target, Buffer.from(loaded.source).toString()) } : loaded;
};

Module.syncBuiltinESMExports();
if (isMainThread) Module.register?.(url.pathToFileURL(__filename));
