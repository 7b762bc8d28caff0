// A page that stands alone: markup that escapes what is put into it, and a policy that allows nothing else to load.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { shippedFile } from '../engine/own-package.js';
import { piecesOf, printable } from './text.js';

export class Markup {
  constructor(readonly source: string) {}
}

type Content = Markup | string | number | false | undefined | readonly Content[];

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (content === false || content === undefined) return '';
  if (typeof content === 'object') return content.map(sourceOf).join('');
  return printable(String(content)).replace(/[&<>"']|(?<=##)\[/g, (found) => `&#${found.charCodeAt(0)};`);
}

/** Not called `html`, as Prettier would then put white space into the code that is shown. */
export const markup = (parts: TemplateStringsArray, ...contents: Content[]): Markup =>
  new Markup(parts.map((part, index) => part + sourceOf(contents[index])).join(''));

export const withCode = (message: string): Markup[] =>
  piecesOf(message).map(({ text, isCode }) => (isCode ? markup`<code>${text}</code>` : markup`${text}`));

/** A browser hashes what it has parsed, in which every line ends with a line feed. */
const asset = (name: string): string => fs.readFileSync(shippedFile(`assets/${name}`), 'utf8').replaceAll('\r\n', '\n');

const allowing = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

/** `own` names the page's files in `assets`. */
export function page(title: string, body: Markup, own: { style: string; script?: string }): string {
  const [style, script] = [asset('page.css') + asset(own.style), own.script && asset(own.script)];
  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${allowing(style)}${script && markup`; script-src ${allowing(script)}`}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${new Markup(style)}</style>
</head>
<body>
${body}
${script && markup`<script>${new Markup(script)}</script>`}
</body>
</html>
`.source;
}
