// The packages that the tests' projects link to. Node takes three times as long to start a server from the hundreds of
// files of zod, so this copy has them joined. The SDK is as it was published.
import fs from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';

const INSTALLED = path.resolve(import.meta.dirname, '../../node_modules');

/** A package finds its dependencies from where it really is, so those that lead to zod cannot be links. */
const COPIED = ['@modelcontextprotocol', 'zod', 'zod4', 'zod-to-json-schema'];

const ZOD_ENTRIES = ['.', 'v3', 'v4', 'v4/core', 'v4/mini', 'v4-mini', 'mini'];

function join(dir: string, folders: string[]) {
  return build({
    entryPoints: folders.map((folder) => path.join(dir, folder, 'index.js')).filter((file) => fs.existsSync(file)),
    outbase: dir,
    outdir: dir,
    allowOverwrite: true,
    bundle: true,
    splitting: true,
    format: 'esm',
    packages: 'external',
  });
}

export async function preparePackages(dir: string) {
  fs.mkdirSync(dir, { recursive: true });
  for (const name of fs.readdirSync(INSTALLED)) {
    const [from, to] = [path.join(INSTALLED, name), path.join(dir, name)];
    if (COPIED.includes(name))
      fs.cpSync(from, to, { recursive: true, filter: (file) => !/\.map$|zod4?.src$/.test(file) });
    else fs.symlinkSync(from, to, 'junction');
  }
  const scope = path.join(dir, '@modelcontextprotocol');
  const nested = fs.readdirSync(scope).map((name) => path.join(scope, name, 'node_modules/zod'));
  await Promise.all([
    ...[path.join(dir, 'zod'), path.join(dir, 'zod4'), ...nested]
      .filter((zod) => fs.existsSync(zod))
      .map((zod) => join(zod, ZOD_ENTRIES)),
    join(path.join(dir, 'zod-to-json-schema/dist/esm'), ['.']),
  ]);
}
