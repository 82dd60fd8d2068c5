// Answer cases by calling a JavaScript or TypeScript function.
"use strict";
const fs = require("fs");
const path = require("path");
const frozen = require("../../freezing/frozen.cjs");
const modules = require("./modules.cjs");
const { argumentsFor, plainName } = require("./parameters.cjs");
const { Unusable, readCase, text, awaitedText } = require("./values.cjs");

const OPTIONS = JSON.parse(process.argv.pop());
const FILE = path.resolve(OPTIONS.file);
const [CASES, ANSWERS] = [3, 4];
const GLOBALS = new Set(Object.keys(globalThis));
const ENVIRONMENT = { ...process.env };
const exit = process.exit.bind(process);

class Exit extends Error {}
process.exit = (code) => {
  throw new Exit(`exit code ${code ?? 0}`);
};

let abandon = () => {};
process.on("beforeExit", () => setImmediate(abandon, new Unusable("A promise of the code is never settled.")));
const settled = (promise) => new Promise((resolve, reject) => ((abandon = reject), promise.then(resolve, reject)));

function reset() {
  frozen.reset();
  for (const name in globalThis) if (!GLOBALS.has(name)) delete globalThis[name];
  if (!modules.readsEnvironment) return;
  for (const name in process.env) if (!(name in ENVIRONMENT)) delete process.env[name];
  for (const name in ENVIRONMENT) if (process.env[name] !== ENVIRONMENT[name]) process.env[name] = ENVIRONMENT[name];
}

function member(holder, name) {
  if (holder === undefined || holder === null) return undefined;
  return holder[name] ?? holder[Object.keys(holder).find((key) => plainName(key) === plainName(name))];
}

/** The function, and its `this`. */
function find({ exports, lookUp }, name) {
  const [first, ...rest] = name.split(".");
  const named = [exports, exports?.default].find((each) => typeof each === "function" && each.name === first);
  let holder = member(exports?.default, first) ? exports.default : exports;
  let found = named ?? member(holder, first) ?? (first === "default" ? exports : undefined);
  if (found === undefined && /^[\w$]+$/.test(first)) found = lookUp?.(first);
  for (const part of rest) {
    holder = member(found, part) === undefined && found?.prototype ? new found() : found;
    found = member(holder, part);
  }
  return typeof found === "function" ? [found, holder] : [];
}

/** Whether a `throw` in the project's own code made the error. */
function wasThrown(error) {
  const [, file, line, column] = /^ +at (?:.*\()?(\/.*):(\d+):(\d+)/.exec(/^ +at .*/m.exec(error.stack)?.[0]) ?? [];
  const code = modules.codeAt(file, line, column);
  return code !== undefined && (!(error.constructor.name in globalThis) || /^(new\s+)?\w*Error\b/.test(code));
}

/** See error_kinds.py. */
function errorOf(error) {
  const isError = error instanceof Error;
  const message = isError ? String(error.message) : typeof error === "string" ? error : text(error);
  const names = [];
  if (typeof error?.name === "string" && (!isError || !(error.name in globalThis) || Object.hasOwn(error, "name"))) {
    names.push(error.name);
  }
  if (error instanceof RangeError && message === "Maximum call stack size exceeded") names.push("StackOverflow");
  for (let kind = isError ? error.constructor : Error; kind?.name; kind = Object.getPrototypeOf(kind)) {
    names.push(kind.name);
  }
  names.push(error?.code);
  if (names.some((name) => OPTIONS.faults.includes(name))) throw new Unusable(`${names[0]}: ${message}`);
  const thrown = !isError || error instanceof Exit || wasThrown(error);
  const mapped = [
    OPTIONS.errors.find(([key]) => message.startsWith(key)),
    ...names.map((name) => OPTIONS.errors.find(([key]) => key === name)),
  ].find(Boolean);
  let kind = Object.hasOwn(OPTIONS.families, names[0]) ? OPTIONS.families[names[0]] : names[0];
  if (mapped) kind = mapped[1];
  else if (error instanceof Exit) kind = "exit";
  else if (!thrown && OPTIONS.crashes.includes(names[0])) kind = OPTIONS.crash.replace("%s", names[0]);
  return { kind, message: message.slice(0, 2000), thrown };
}

let isOpenedUp = false;

async function answer(given) {
  if (given?.constructor !== Object) throw new Unusable('An input is {"args": [...]}, or an object of named arguments.');
  let name = OPTIONS.function;
  if (name === "*") {
    name = given.call;
    delete given.call;
    if (typeof name !== "string") throw new Unusable('With `*` for a function, an input names one: {"call": "name"}.');
  }
  reset();
  let [target, holder] = find(await modules.loadAfresh(FILE), name);
  if (!target && !isOpenedUp) {
    isOpenedUp = true;
    modules.openUp(FILE);
    reset();
    [target, holder] = find(await modules.loadAfresh(FILE), name);
  }
  if (!target) throw new Unusable(`${OPTIONS.file} exports no function \`${name}\`.`);
  const args = argumentsFor(target, given);
  const before = text(given);
  let output, error;
  try {
    const result = target.apply(holder, args);
    output = result?.then || result?.[Symbol.asyncIterator] ? await settled(awaitedText(result)) : text(result);
  } catch (thrown) {
    if (thrown instanceof Unusable) throw thrown;
    error = errorOf(thrown);
  }
  const after = text(given);
  if (after !== before && !require("util").isDeepStrictEqual(JSON.parse(after), JSON.parse(before))) {
    return `"output":{${error ? `"raised":${text(error.kind)}` : `"returned":${output}`},"changed_args":${after}}`;
  }
  return error ? `"error":${JSON.stringify(error)}` : `"output":${output}`;
}

function* lines() {
  const chunk = Buffer.alloc(65536);
  let unfinished = "";
  for (let size; (size = fs.readSync(CASES, chunk)); ) {
    const read = chunk.latin1Slice(0, size).split("\n");
    read[0] = unfinished + read[0];
    unfinished = read.pop();
    yield* read;
  }
}

async function main() {
  if (!fs.existsSync(FILE)) throw `${OPTIONS.file} is not there yet.`;
  // Before the first case, so that code that does not load is never taken for a refusal.
  await settled(Promise.resolve(modules.loadAfresh(FILE)));
  for (const line of lines()) {
    let reply;
    try {
      const { id, input } = readCase(line);
      reply = `{"id":${text(id)},${await answer(input)}}\n`;
    } catch (error) {
      const fault = error instanceof Unusable ? error.message : String(error);
      reply = JSON.stringify({ id: JSON.parse(line).id, fault }) + "\n";
    }
    const data = Buffer.from(reply);
    for (let written = 0; written < data.length; ) written += fs.writeSync(ANSWERS, data, written);
  }
}

main().then(
  () => exit(0),
  (error) => {
    console.error(error);
    exit(1);
  },
);
