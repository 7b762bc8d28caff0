// Joins the programs' compiled modules into a few files, since loading them one by one takes a quarter of a small run.
import fs from 'node:fs';
import { build } from 'esbuild';

const outdir = 'dist/programs';

// The names of the shared files change with their content.
fs.rmSync(outdir, { recursive: true, force: true });
await build({
  entryPoints: ['cli/main', 'cli/action', 'batch/worker', 'codemods/worker'].map((name) => `dist/src/${name}.js`),
  outdir,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  packages: 'external',
});
