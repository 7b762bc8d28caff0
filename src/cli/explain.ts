// `list` and `explain`.
import { MigrationError } from '../engine/errors.js';
import { listEntries, listTransforms, pageOf } from '../report/manual.js';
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

export function explain(given: string): number {
  const wanted = given.trim().toLowerCase();
  const entries = listEntries();
  const entry = entries.find(({ id }) => id === wanted);
  if (!entry) {
    const alike = entries.map(({ id }) => id).filter((id) => id.includes(wanted) || wanted.includes(id));
    const advice = alike.length > 0 ? `Did you mean ${alike.join(' or ')}?` : '`mcp-migrate list` names them all.';
    throw new MigrationError(`There is no transform called "${given}". ${advice}`);
  }
  process.stdout.write(pageOf(entry));
  return 0;
}
