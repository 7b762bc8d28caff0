// The shipped pages of the transforms, which are the one source of their descriptions.
import fs from 'node:fs';
import { shippedFile } from '../engine/own-package.js';

export interface Entry {
  id: string;
  summary: string;
}

export const readPage = (name: string): string =>
  fs.readFileSync(shippedFile(`docs/transforms/${name}.md`), 'utf8').replaceAll('\r\n', '\n');

const entriesIn = (markdown: string): Entry[] =>
  Array.from(markdown.matchAll(/^\| \[([\w-]+)\]\(\1\.md\) *\| (.*?) *\|$/gm), ([, id, summary]) => ({
    id: id!,
    summary: summary!,
  }));

/** In the order in which they run. */
export const listTransforms = (): Entry[] => entriesIn(readPage('README').split('\n## ')[0]!);

/** Every id that a finding can have. */
export const listEntries = (): Entry[] => entriesIn(readPage('README'));

/** Links lead to other shipped pages, which a reader of this text cannot follow. */
export const withoutLinks = (markdown: string): string =>
  markdown.replace(/\[([^\]\n]+)\]\([\w./-]*(?:#[\w-]+)?\)/g, '$1');

export const pageOf = ({ id }: Entry): string => withoutLinks(readPage(id));

/** The rows of every table whose first column has this title, each as its cells by title. */
export function tableRowsIn(markdown: string, firstTitle: string): Record<string, string>[] {
  const cellsOf = (line: string): string[] =>
    line
      .split(/(?<!\\)\|/)
      .slice(1, -1)
      .map((cell) => cell.trim().replaceAll('\\|', '|'));
  return (markdown.match(/(?:^\|.*\n?)+/gm) ?? []).flatMap((table) => {
    const [titles = [], , ...rows] = table.trimEnd().split('\n').map(cellsOf);
    if (titles[0] !== firstTitle) return [];
    return rows.map((cells) => Object.fromEntries(titles.map((title, index) => [title, cells[index] ?? ''])));
  });
}

export const codeSpansIn = (markdown: string): string[] =>
  Array.from(markdown.matchAll(/`([^`]+)`/g), ([, span]) => span!);
