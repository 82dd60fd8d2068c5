// Builds each app into dist/, under the name of its folder.
import { existsSync } from 'node:fs'
import { mkdir, readFile, writeFile } from 'node:fs/promises'
import { build } from 'esbuild'

const vue = {
  name: 'vue',
  setup(builder) {
    builder.onLoad({ filter: /\.vue$/ }, async ({ path }) => {
      const { compileScript, parse } = await import('vue/compiler-sfc')
      const { descriptor, errors } = parse(await readFile(path, 'utf8'), { filename: path })
      if (errors.length) throw errors[0]
      return { contents: compileScript(descriptor, { id: path, inlineTemplate: true, isProd: true }).content }
    })
  },
}

async function bundle(entry, plugins) {
  const { outputFiles, metafile } = await build({
    entryPoints: [entry],
    plugins,
    define: { 'process.env.NODE_ENV': '"production"' },
    jsx: 'automatic',
    bundle: true,
    write: false,
    metafile: true,
    logLevel: 'silent',
  })
  // Likewise hides only the task's own source from the new side. The rest of the old app is still there.
  const borrowed = Object.keys(metafile.inputs).find((path) => path.startsWith('legacy/'))
  if (entry.startsWith('src/') && borrowed) throw new Error(`The new app imports ${borrowed}. Port it instead.`)
  return outputFiles[0].text
}

// A side may have only part of the other side's app. So a failed build is for its page to report, when it is opened.
const failing = (error) => `throw new Error(${JSON.stringify(error.message)})`

await mkdir('dist', { recursive: true })
for (const [name, entry, plugins] of [['legacy', 'legacy/main.js', [vue]], ['src', 'src/main.jsx', []]]) {
  if (existsSync(entry)) await writeFile(`dist/${name}.js`, await bundle(entry, plugins).catch(failing))
}
