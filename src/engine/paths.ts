import path from 'node:path';

/** Inside the engine every path is absolute, with forward slashes. */
export const toPosix = (file: string): string => file.split(path.sep).join('/');

export const { basename, dirname, extname, join, relative } = path.posix;

export const isWithin = (file: string, dir: string): boolean =>
  file === dir || file.startsWith(dir.endsWith('/') ? dir : `${dir}/`);

/** The folder and those above it, nearest first. */
export function ancestorsOf(dir: string): string[] {
  const parent = dirname(dir);
  return parent === dir || parent === '.' ? [dir] : [dir, ...ancestorsOf(parent)];
}

export const isCode = (file: string): boolean => /\.[cm]?[jt]sx?$/i.test(file);

export const isTypeScript = (file: string): boolean => /\.[cm]?tsx?$/i.test(file);

/** A component with a script in it, or a script with no extension. */
export const embedsCode = (file: string, text: string): boolean =>
  /\.(vue|svelte|astro)$/i.test(file) || (extname(file) === '' && /^#!.*\b(node|bun|deno|tsx|ts-node)\b/.test(text));
