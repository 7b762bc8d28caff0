// The TypeScript compiler that ts-morph carries. Loaded in the usual way, it would take half of a small run.
import fs from 'node:fs';
import Module, { createRequire } from 'node:module';
import path from 'node:path';
import v8 from 'node:v8';
import vm from 'node:vm';
import { shippedFile } from '../own-package.js';

const fromMorph = createRequire(createRequire(import.meta.url).resolve('ts-morph'));
const filename = fromMorph.resolve('@ts-morph/common/dist/typescript.js');
const { version } = fromMorph('@ts-morph/common/package.json') as { version: string };

/** The build writes it. It serves only one release of V8, with the same flags. */
const codeCache = (): string => shippedFile(`dist/compiler-${version}-${v8.cachedDataVersionTag()}.cache`);

const script = new vm.Script(Module.wrap(fs.readFileSync(filename, 'utf8')), {
  filename,
  cachedData: fs.existsSync(codeCache()) ? fs.readFileSync(codeCache()) : undefined,
});
const loaded = { exports: {} };
script.runInThisContext()(loaded.exports, fromMorph, loaded, filename, path.dirname(filename));

/** Keeps what V8 has compiled so far. */
export const saveCodeCache = (): void => fs.writeFileSync(codeCache(), script.createCachedData());

/** Each export is one of thousands of getters, which V8 cannot inline. These are copied to a small object, where it can. */
const MUCH_USED = /^(is[A-Z]|SyntaxKind$|findAncestor$|forEachChild$)/;

export const ts: object = Object.setPrototypeOf(
  { ...Object.fromEntries(Object.entries(loaded.exports).filter(([name]) => MUCH_USED.test(name))) },
  loaded.exports,
);
