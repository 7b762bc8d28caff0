// The shipped pages of the transforms, which are the one source of their descriptions.
import fs from 'node:fs';
import { shippedFile } from '../engine/own-package.js';

export interface Entry {
  id: string;
  summary: string;
}

const read = (name: string): string =>
  fs.readFileSync(shippedFile(`docs/transforms/${name}.md`), 'utf8').replaceAll('\r\n', '\n');

const entriesIn = (markdown: string): Entry[] =>
  Array.from(markdown.matchAll(/^\| \[([\w-]+)\]\(\1\.md\) *\| (.*?) *\|$/gm), ([, id, summary]) => ({
    id: id!,
    summary: summary!,
  }));

/** In the order in which they run. */
export const listTransforms = (): Entry[] => entriesIn(read('README').split('\n## ')[0]!);

/** Every id that a finding can have. */
export const listEntries = (): Entry[] => entriesIn(read('README'));

/** Links lead to other shipped pages, which a reader of this text cannot follow. */
export const pageOf = ({ id }: Entry): string => read(id).replace(/\[([^\]\n]+)\]\([\w./-]*(?:#[\w-]+)?\)/g, '$1');
