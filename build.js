// After `tsc`: indexes the helpers, and makes the commands start quickly.
import fs from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';
import { format, resolveConfig } from 'prettier';
import { tuneV8 } from './dist/src/engine/v8-flags.js';
import { saveCodeCache } from './dist/src/engine/syntax/compiler-loader.js';
import { parseSource } from './dist/src/engine/syntax/parse.js';
import { indexHelpers } from './dist/src/mcp/helper-index.js';
import { HELPER_INDEX } from './dist/src/mcp/helper-library.js';

const outdir = 'dist/programs';

/** Every run needs these, and Node takes longer to load their many small files than to plan a small migration. */
const BUNDLED = [
  'commander',
  'diff',
  'globby',
  'jsonc-parser',
  'package-manager-detector',
  'picocolors',
  'picomatch',
  'semver',
  'tinyexec',
  'yaml',
];
const { dependencies } = JSON.parse(fs.readFileSync('package.json', 'utf8'));

// The names of the shared files change with their content.
fs.rmSync(outdir, { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: ['cli/main', 'cli/action', 'batch/worker', 'codemods/worker'].map((name) => `dist/src/${name}.js`),
  outdir,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  mainFields: ['module', 'main'],
  external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
  banner: {
    js: "import { createRequire as requireAt } from 'node:module'; const require = requireAt(import.meta.url);",
  },
  metafile: true,
});

const bundledPackages = new Set(
  Object.keys(metafile.inputs).flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []),
);
const licences = [...bundledPackages].flatMap((dir) =>
  fs
    .readdirSync(dir)
    .filter((name) => /^licen[cs]e/i.test(name))
    .map((name) => `# ${dir.split('node_modules/').at(-1)}\n\n${fs.readFileSync(path.join(dir, name), 'utf8')}`),
);
fs.writeFileSync(path.join(outdir, 'LICENSES.txt'), licences.join('\n\n'));

const runtime = fs
  .readdirSync('runtime')
  .filter((name) => name.endsWith('.ts'))
  .sort()
  .map((name) => [name, fs.readFileSync(path.join('runtime', name), 'utf8')]);
// V8 compiles a function when it is first called. The cache is saved once the parser has run, and before the emitter has.
for (const [name, text] of runtime) parseSource(name, text);
// One for the library, and one for the commands.
saveCodeCache();
tuneV8();
saveCodeCache();

const helpers = indexHelpers(new Map(runtime));
// Without its types, much of the code fits on fewer lines.
const layout = { ...(await resolveConfig('runtime/helper.js')), parser: 'babel' };
for (const { javaScript } of helpers)
  for (const key of ['code', 'checkedCode']) javaScript[key] = (await format(javaScript[key], layout)).trim();
fs.writeFileSync(HELPER_INDEX, JSON.stringify(helpers));
