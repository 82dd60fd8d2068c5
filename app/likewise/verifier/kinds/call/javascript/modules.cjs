// Load the project's modules afresh for each case. Each is compiled once, and libraries are loaded once.
"use strict";
const fs = require("fs");
const Module = require("module");
const path = require("path");
const url = require("url");
const vm = require("vm");
const { asFunction } = require("./rerunning.cjs");

const ROOT = process.cwd() + path.sep;
const WRAPPER = ["exports", "require", "module", "__filename", "__dirname"];
const ENDINGS = ["", ".js", ".ts", ".mjs", ".mts", ".cjs", ".cts", ".json", "/index.js", "/index.ts"];
const files = new Map();
let instances = new Map();
let modules = new Map();
let parses = 0;

const isOurs = (file) => file.startsWith(ROOT) && !file.includes("/node_modules/") && !file.endsWith(".node");
const isFile = (file) => fs.statSync(file, { throwIfNoEntry: false })?.isFile();

function withoutTypes(source, file, require) {
  const env = { ...process.env, NODE_OPTIONS: "", PATH: `${ROOT}node_modules/.bin:${process.env.PATH}` };
  const options = ["--loader=ts", `--sourcefile=${file}`, `--target=node${process.versions.node}`];
  const made = require("child_process").spawnSync("esbuild", options, { input: source, env, maxBuffer: Infinity });
  if (!made.error || made.status) {
    if (made.status) throw new SyntaxError(String(made.stderr));
    return String(made.stdout);
  }
  if (Module.stripTypeScriptTypes) return Module.stripTypeScriptTypes(source, { mode: "transform" });
  try {
    require.resolve("typescript");
  } catch {
    throw new ReferenceError("TypeScript needs esbuild, Node 22.13, or `typescript` installed by `setup`.");
  }
  const compilerOptions = { target: "ES2022", module: "ESNext" };
  return require("typescript").transpileModule(source, { compilerOptions }).outputText;
}

class File {
  constructor(name) {
    this.name = name;
    this.folder = path.dirname(name);
    this.require = Module.createRequire(name);
    this.resolved = new Map();
    this.source = fs.readFileSync(name, "utf8").replace(/^\uFEFF/, "").replace(/^#!/, "//");
    if (/\.[cm]?ts$/.test(name)) this.source = withoutTypes(this.source, name, this.require);
    if (name.endsWith(".json")) this.source = `module.exports = JSON.parse(${JSON.stringify(this.source)})`;
    exports.readsEnvironment ||= this.source.includes("process.env");
    this.options = { importModuleDynamically: (specifier) => evaluated(this.link(specifier)) };
    try {
      if (!/\.m[jt]s$/.test(name)) this.compile("");
    } catch (error) {
      // As Node decides: what is no CommonJS is an ES module.
      if (name.endsWith(".cjs")) throw error;
    }
  }

  compile(ending) {
    this.run = vm.compileFunction(this.source + ending, WRAPPER, { filename: this.name, ...this.options });
  }

  /** The project's file that a specifier means, or null for a library. */
  resolve(specifier) {
    if (!this.resolved.has(specifier)) {
      let found;
      if (/^[./]/.test(specifier)) {
        const start = path.resolve(this.folder, specifier);
        found = [...ENDINGS.map((ending) => start + ending), start.replace(/js$/, "ts")].find(isFile);
      }
      try {
        found ??= this.require.resolve(specifier);
      } catch {
        found = "";
      }
      this.resolved.set(specifier, isOurs(found) ? found : null);
    }
    return this.resolved.get(specifier);
  }

  commonJs() {
    if (!this.run) throw new ReferenceError(`${this.name} is an ES module, and cannot be required.`);
    if (!instances.has(this)) {
      const require = (specifier) => {
        const ours = this.resolve(specifier);
        return ours ? fileAt(ours).commonJs().exports : this.require(specifier);
      };
      require.resolve = this.require.resolve;
      const module = { exports: {}, filename: this.name, parent: {} };
      instances.set(this, module);
      module.lookUp = this.run.call(module.exports, module.exports, require, module, this.name, this.folder);
    }
    return instances.get(this);
  }

  esModule() {
    if (!modules.has(this)) {
      modules.set(this, this.run ? synthetic(this.commonJs().exports) : this.parsed(this.source));
    }
    return modules.get(this);
  }

  parsed(source) {
    const initializeImportMeta = (meta) =>
      Object.assign(meta, { url: url.pathToFileURL(this.name).href, filename: this.name, dirname: this.folder });
    // Equal sources collide in V8's cache, which would make each case slower than the one before.
    const unique = `${source}\n// ${parses++}`;
    return new vm.SourceTextModule(unique, { identifier: this.name, initializeImportMeta, ...this.options });
  }

  /** Sets `rerun`, to null where the module cannot be made a function. */
  async prepareRerun(module) {
    this.rerun = null;
    const source = asFunction(this.source, Object.keys(module.namespace));
    if (!source || module.dependencySpecifiers.some((specifier) => this.resolve(specifier))) return;
    try {
      this.rerun = (await evaluated(this.parsed(source))).namespace.default;
      this.source = source;
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error; // such as an `await` at the top
    }
  }

  async link(specifier) {
    const ours = this.resolve(specifier);
    if (ours) return fileAt(ours).esModule();
    if (Module.isBuiltin(specifier)) return synthetic(this.require(specifier));
    // An `import` that Node resolves from this file's folder.
    if (!this.importer) {
      this.importer = new Module(this.name);
      this.importer._compile("module.exports = (name) => import(name)", path.join(this.folder, "importer.cjs"));
    }
    const namespace = await this.importer.exports(specifier);
    return synthetic(namespace, { ...namespace });
  }
}

function fileAt(name) {
  if (!files.has(name)) files.set(name, new File(name));
  return files.get(name);
}

function synthetic(value, named = { ...value, default: value }) {
  return new vm.SyntheticModule(Object.keys(named), function () {
    for (const [name, item] of Object.entries(named)) this.setExport(name, item);
  });
}

async function evaluated(promised) {
  const module = await promised;
  if (module.status === "unlinked") await module.link((specifier, from) => fileAt(from.identifier).link(specifier));
  await module.evaluate();
  return module;
}

/** `{exports, lookUp}` of a file, or a promise of them, with every module of the project in its first state. */
exports.loadAfresh = (name) => {
  instances = new Map();
  modules = new Map();
  const file = fileAt(name);
  if (file.run) return file.commonJs();
  if (file.rerun) return { exports: file.rerun() };
  return evaluated(file.esModule()).then(async (module) => {
    if (file.rerun === undefined) await file.prepareRerun(module);
    return { exports: module.namespace };
  });
};

/** A script for a browser exports nothing. From now on its `lookUp` finds what it declares. */
exports.openUp = (name) => {
  const file = fileAt(name);
  if (file.run) file.compile("\n;return (name) => eval(`typeof ${name} === 'undefined' ? undefined : ${name}`)");
};

/** The code from a place in a stack trace on, if that is in the project. */
exports.codeAt = (name, line, column) => files.get(name)?.source.split("\n")[line - 1]?.slice(column - 1);
