// JavaScript's values to JSON and back. JSON.stringify alone would turn NaN into null, and a Map or a Set into {}.
"use strict";

const DEEPEST = 90;
const MOST_ITEMS = 1e6;
const quote = JSON.stringify;

/** The case is a fault, for this reason. */
class Unusable extends Error {}

function moment(text) {
  const date = new Date(text);
  if (Number.isNaN(date.getTime())) throw new Unusable(`${quote(text)} is no valid date.`);
  return date;
}

const TYPED = {
  $decimal: Number,
  $date: moment,
  $datetime: moment,
  $bytes: (text) => Buffer.from(text, "base64"),
  $set: (items) => new Set(items),
};

function typed(_, value) {
  const keys = value && typeof value === "object" ? Object.keys(value) : [];
  return keys.length === 1 && Object.hasOwn(TYPED, keys[0]) ? TYPED[keys[0]](value[keys[0]]) : value;
}

const readCase = (line) => JSON.parse(line, line.includes('"$') ? typed : undefined);

function text(value, depth = 0) {
  switch (typeof value) {
    case "number":
      return Number.isFinite(value) ? String(value) : `{"$float":"${value}"}`;
    case "string":
      return quote(value);
    case "boolean":
    case "bigint":
      return String(value);
    case "function":
    case "symbol":
      throw unusable(typeof value);
  }
  if (value === undefined || value === null) return "null";
  if (depth > DEEPEST) throw new Unusable(`The result holds itself, or is nested more than ${DEEPEST} deep.`);
  if (Array.isArray(value)) return `[${Array.from(value, (item) => text(item, depth + 1))}]`;
  const prototype = Object.getPrototypeOf(value);
  if ((prototype === Object.prototype || prototype === null) && !value[Symbol.iterator] && !value.toJSON) {
    return object(Object.entries(value), depth);
  }
  return instance(value, depth + 1);
}

function object(entries, depth) {
  const pairs = [];
  for (const [key, item] of entries) {
    const name = text(key, depth + 1);
    if (item !== undefined) pairs.push(`${name[0] === '"' ? name : quote(name)}:${text(item, depth + 1)}`);
  }
  return `{${pairs}}`;
}

function instance(value, depth) {
  if (value instanceof Date) {
    if (Number.isNaN(value.getTime())) return '"Invalid Date"';
    return quote(value.toISOString().replace("Z", "000Z").replace(".000000", "").replace("T00:00:00Z", ""));
  }
  if (value instanceof ArrayBuffer || value instanceof Uint8Array) {
    return `{"$bytes":"${Buffer.from(value).toString("base64")}"}`;
  }
  if (value instanceof Map) return object(value, depth);
  if (value instanceof Set) return `[${Array.from(value, (item) => text(item, depth)).sort(inOrder)}]`;
  if (typeof value.toJSON === "function") {
    const plain = value.toJSON();
    // decimal.js, big.js and bignumber.js
    const isDecimal = typeof value.toFixed === "function" && /^-?\d+(\.\d+)?(e[-+]?\d+)?$/.test(plain);
    return isDecimal ? String(plain) : text(plain, depth);
  }
  if (value[Symbol.iterator] && (!Object.keys(value).length || ArrayBuffer.isView(value))) {
    const items = [];
    for (const item of value) items.push(counted(items, text(item, depth)));
    return `[${items}]`;
  }
  if (hidesValues(value)) throw unusable(value.constructor?.name);
  return object(Object.entries(value), depth);
}

function hidesValues(value) {
  if (!Object.keys(value).length || Object.prototype.toString.call(value) !== "[object Object]") return true;
  for (let kind = value.constructor; kind; kind = Object.getPrototypeOf(kind)) {
    if (/\.#\w|\.(get|set)\(this\b/.test(String(kind))) return true;
  }
  return false;
}

function counted(items, item) {
  if (items.length >= MOST_ITEMS) throw new Unusable(`The result has more than ${MOST_ITEMS} items.`);
  return item;
}

function unusable(name) {
  return new Unusable(`A ${name} cannot be compared. Give it a toJSON, or call a function that returns plain data.`);
}

/** The same in every language: numbers by value, then texts by code point, then the rest by their JSON. */
function inOrder(one, other) {
  const rank = (json) => (/^[-\d]/.test(json) ? 0 : json[0] === '"' ? 1 : 2);
  const bytes = (json) => Buffer.from(rank(json) === 1 ? JSON.parse(json) : json);
  return rank(one) - rank(other) || (rank(one) ? Buffer.compare(bytes(one), bytes(other)) : one - other);
}

/** Of a promise or an async generator. */
async function awaitedText(promised) {
  const value = await promised;
  if (!value?.[Symbol.asyncIterator]) return text(value);
  const items = [];
  for await (const item of value) items.push(counted(items, text(item, 1)));
  return `[${items}]`;
}

module.exports = { Unusable, readCase, text, awaitedText };
