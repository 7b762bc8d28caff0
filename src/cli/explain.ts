// `list` and `explain`.
import { MigrationError } from '../engine/errors.js';
import { listEntries, listTransforms, pageOf, type Entry } from '../report/manual.js';
import { fenced } from '../report/markdown-text.js';
import { descriptionOf, documentationOf, exampleOf, nameOfReason } from '../report/reasons.js';
import { asJson } from '../report/text.js';

export function list(format: 'text' | 'json'): number {
  const transforms = listTransforms();
  const width = Math.max(...transforms.map(({ id }) => id.length));
  process.stdout.write(
    format === 'json'
      ? asJson({ schemaVersion: 1, transforms })
      : transforms.map(({ id, summary }) => `${id.padEnd(width)}  ${summary}\n`).join(''),
  );
  return 0;
}

const isAlike = (known: string, wanted: string): boolean => known.includes(wanted) || wanted.includes(known);

const reasonNamesOf = (transform: string): string[] => documentationOf(transform).reasons.map(({ name }) => name);

function entryNamed(wanted: string): Entry {
  const entries = listEntries();
  const entry = entries.find(({ id }) => id === wanted);
  if (entry) return entry;
  const ids = entries.map(({ id }) => id);
  const alike = [
    ...ids.filter((id) => wanted !== '' && isAlike(id, wanted)),
    ...ids.filter((id) => reasonNamesOf(id).includes(wanted)).map((id) => `${id}/${wanted}`),
  ];
  const advice = alike.length > 0 ? `Did you mean ${alike.join(' or ')}?` : '`mcp-migrate list` names them all.';
  throw new MigrationError(`There is no transform called "${wanted}". ${advice}`);
}

function explainReason(transform: string, reason: string): string {
  const id = { transform, reason };
  const [description, example] = [descriptionOf(id), exampleOf(id)];
  if (!description && !example)
    throw new MigrationError(
      `${transform} has no reason called "${reason}". Its reasons are: ${reasonNamesOf(transform).join(', ')}.`,
    );
  const blocks = [
    `# ${nameOfReason(id)}${description?.level ? ` (${description.level})` : ''}`,
    description?.meaning,
    ...(example ? ['## Finishing by hand', example.advice, fenced(example.diff, 'diff')] : []),
    `\`mcp-migrate explain ${transform}\` describes the whole transform.`,
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

/** Takes `<transform>` or `<transform>/<reason>`. */
export function explain(given: string): number {
  const [transform = '', ...rest] = given.trim().toLowerCase().split('/');
  const [entry, reason] = [entryNamed(transform), rest.join('/')];
  process.stdout.write(reason === '' ? pageOf(entry) : explainReason(entry.id, reason));
  return 0;
}
