// Stop the clock and seed randomness.
"use strict";
const Module = require("module");

const NOW = Number(process.env.LIKEWISE_NOW) * 1000;
const SEED = Number(process.env.LIKEWISE_SEED);
const RealDate = Date;
RealDate.now = () => NOW;
globalThis.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
  construct: (target, args, subclass) => Reflect.construct(target, args.length ? args : [NOW], subclass),
  apply: () => new RealDate(NOW).toString(),
});

let state;
Math.random = () => {
  state = (state * 48271) % 2147483647;
  return (state - 1) / 2147483646;
};

/** Back to where every case starts. */
exports.reset = () => {
  state = 20250314 * SEED;
};
exports.reset();

const bytes = (count) => Buffer.from(Array.from({ length: count }, () => Math.floor(Math.random() * 256)));
const uuid = () => bytes(16).toString("hex").replace(/(.{8})(.{4}).(.{3}).(.{3})/, "$1-$2-4$3-8$4-");

// Loading `crypto` would slow every start, so it is changed when the code first asks for it.
const load = Module._load;
let seeded = false;
Module._load = function (name, ...rest) {
  const loaded = load.call(this, name, ...rest);
  if (!seeded && (name === "crypto" || name === "node:crypto")) {
    seeded = true;
    loaded.randomUUID = loaded.webcrypto.randomUUID = uuid;
    loaded.randomBytes = (count, done) => (done ? process.nextTick(done, null, bytes(count)) : bytes(count));
  }
  return loaded;
};
if ("crypto" in globalThis) {
  const set = (value) => Object.defineProperty(globalThis, "crypto", { value, writable: true, configurable: true });
  Object.defineProperty(globalThis, "crypto", { get: () => require("node:crypto").webcrypto, set });
}
