// Instantiating an ES module takes ten times as long as a small call. One that imports no file of the project can
// have its body made a function instead, which runs again for next to nothing.
"use strict";

const IMPORTS = /^(?:\s|\/\/.*|\/\*(?:[^*]|\*(?!\/))*\*\/|import\b[^"'(.]*["'][^"']*["'];?)*/;
const DECLARED = /^export(?= (?:async function\*?|function\*?|class|const|let|var) +([\w$]+))/gm;
const LISTED = /^export \{([\w$,\s]*[\w$][\w$,\s]*)\};?/gm;

/**
 * A module whose default export runs the body and gives its exports, or null. `names` are the module's real exports:
 * if the patterns find any other, they have matched inside a text or a comment.
 */
exports.asFunction = (source, names) => {
  const found = [];
  const blank = (text) => text.replace(/./g, " ");
  const [imports] = IMPORTS.exec(source);
  const body = source
    .slice(imports.length)
    .replace(DECLARED, (word, name) => {
      found.push([name, name]);
      return blank(word);
    })
    .replace(LISTED, (statement, list) => {
      for (const [, local, name] of list.matchAll(/([\w$]+)(?:\s+as\s+([\w$]+))?/g)) found.push([name ?? local, local]);
      return `;${blank(statement.slice(1))}`;
    });
  const isWhole = String(found.map(([name]) => name).sort()) === String([...names].sort());
  if (!isWhole || /\bimport\s*\(/.test(body)) return null;
  return `${imports};export default () => {${body}\n;return {${found.map((pair) => pair.join(":"))}}}`;
};
