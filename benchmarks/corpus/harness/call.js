// Usage: call.js SIDE FUNCTION PARAMETER...
class Refused extends Error {}

const [side, name, ...parameters] = process.argv.slice(2);
const source = require("fs").readFileSync(`${side}_code/code.js`, "utf8");
const call = new Function("Refused", `${source}\nreturn ${name};`)(Refused);

require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, input } = JSON.parse(line);
  let answer;
  try {
    answer = { output: call(...parameters.map((parameter) => input[parameter])) ?? null };
  } catch (error) {
    answer = error instanceof Refused ? { error: { kind: "refused", message: error.message } } : { fault: String(error) };
  }
  console.log(JSON.stringify({ id, ...answer }));
});
