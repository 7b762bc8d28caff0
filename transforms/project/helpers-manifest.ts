// A package that publishes its source file by file has to list the helper module, while there is one.
import { DataFiles } from '../../src/engine/data-edits.js';
import type { Edit } from '../../src/engine/edits.js';
import { parseJsonObject } from '../../src/engine/manifest.js';
import { join, relative } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';

function publishedBy(project: Project, file: string): unknown[] {
  const published: unknown = project.packageOf(file).manifest['files'];
  return Array.isArray(published) ? published : [];
}

const names = (entry: unknown, dir: string, file: string): boolean => join(String(entry), '.') === relative(dir, file);

export function listInManifest(project: Project, file: string, importers: readonly string[]): Edit[] {
  const { dir } = project.packageOf(file);
  const published = publishedBy(project, file);
  const isListedByName = (other: string): boolean => published.some((entry) => names(entry, dir, other));
  if (!importers.some(isListedByName) || isListedByName(file)) return [];
  const files = new DataFiles(project.texts);
  files.get(join(dir, 'package.json')).set([], 'files', [...published, relative(dir, file)]);
  return files.edits();
}

export function unlistInManifest(project: Project, files: DataFiles, file: string): void {
  const { dir } = project.packageOf(file);
  const manifest = join(dir, 'package.json');
  // From the text, as this run may have listed another module.
  const { files: published } = parseJsonObject(project.texts.get(manifest) ?? '{}', manifest);
  if (!Array.isArray(published)) return;
  const rest = published.filter((entry) => !names(entry, dir, file));
  if (rest.length < published.length) files.get(manifest).set([], 'files', rest);
}
