// The TypeScript compiler that ts-morph carries. Loaded in the usual way, it would take half of a small run.
import fs from 'node:fs';
import Module, { createRequire } from 'node:module';
import path from 'node:path';
import vm from 'node:vm';
import { shippedFile } from '../own-package.js';

const fromMorph = createRequire(createRequire(import.meta.url).resolve('ts-morph'));
const filename = fromMorph.resolve('@ts-morph/common/dist/typescript.js');
const { version } = fromMorph('@ts-morph/common/package.json') as { version: string };

/** The build writes it. V8 passes over one that another release of Node made. */
const CODE_CACHE = shippedFile(`dist/compiler-${version}.cache`);

const script = new vm.Script(Module.wrap(fs.readFileSync(filename, 'utf8')), {
  filename,
  cachedData: fs.existsSync(CODE_CACHE) ? fs.readFileSync(CODE_CACHE) : undefined,
});
const loaded = { exports: {} };
script.runInThisContext()(loaded.exports, fromMorph, loaded, filename, path.dirname(filename));

/** Keeps what V8 has compiled so far. */
export const saveCodeCache = (): void => fs.writeFileSync(CODE_CACHE, script.createCachedData());

/** Each export is a getter among thousands, which V8 cannot inline. It can a plain member of a small object. */
const MUCH_USED = /^(is[A-Z]|SyntaxKind$|findAncestor$|forEachChild$)/;

export const ts: object = Object.setPrototypeOf(
  { ...Object.fromEntries(Object.entries(loaded.exports).filter(([name]) => MUCH_USED.test(name))) },
  loaded.exports,
);
