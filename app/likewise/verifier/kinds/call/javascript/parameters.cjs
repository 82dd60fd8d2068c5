// Pass named arguments to a function, whose parameters JavaScript gives only as source text.
"use strict";
const { Unusable } = require("./values.cjs");

const COMMENT_OR_TEXT = /\/\*[^]*?\*\/|\/\/.*|(["'`])(?:\\.|(?!\1)[^\\])*\1/g;
const known = new Map();

const plainName = (name) => name.replaceAll("_", "").toLowerCase();

/** A parameter that is a pattern, such as `{a, b}`, has the name "". */
function parameterNames(source) {
  const code = source.replace(COMMENT_OR_TEXT, " ");
  const alone = /^(?:async\s+)?([\w$]+)\s*=>/.exec(code);
  if (alone) return [plainName(alone[1])];
  const parameters = [""];
  let depth = 0;
  for (const sign of code.slice(code.indexOf("(") + 1)) {
    depth += "([{".includes(sign) - ")]}".includes(sign);
    if (depth < 0) break;
    if (sign === "," && !depth) parameters.push("");
    else parameters[parameters.length - 1] += sign;
  }
  return parameters.filter((each) => each.trim()).map((each) => plainName(/^\s*([\w$]*)/.exec(each)[1]));
}

/** The arguments for an input. They are the very objects that it holds. */
function argumentsFor(target, given) {
  let args = [];
  let named = given;
  if (Array.isArray(given.args) || given.kwargs?.constructor === Object) {
    const { args: positional = [], kwargs, ...rest } = given;
    [args, named] = [[...positional], { ...rest, ...kwargs }];
    if (!Object.keys(named).length) return args;
  }
  const source = String(target);
  if (!known.has(source)) known.set(source, parameterNames(source));
  const names = known.get(source);
  const keys = Object.keys(named);
  const places = keys.map((key) => names.indexOf(plainName(key)));
  const takesObject = names.length === args.length + 1 || target.length === args.length + 1;
  if (names[args.length] === "" || (takesObject && places.every((place) => place < 0))) return [...args, named];
  keys.forEach((key, at) => {
    if (places[at] < 0) throw new Unusable(`The input does not fit the function: it has no parameter \`${key}\`.`);
    args[places[at]] = named[key];
  });
  return args;
}

module.exports = { argumentsFor, plainName };
