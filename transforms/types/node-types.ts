// TypeScript 6 loads no `@types` by itself, and neither does a config that has a list of its own.
import { findNodeAtLocation, parseTree } from 'jsonc-parser';
import { configsInUse } from '../../src/analysis/compiler/builds.js';
import type { CompilerConfig } from '../../src/analysis/compiler/config.js';
import { ownFilesOf } from '../../src/analysis/compiler/files.js';
import { rangeOf } from '../../src/analysis/versions.js';
import { DataFiles } from '../../src/engine/data-edits.js';
import type { Edit } from '../../src/engine/edits.js';
import { join } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { fixed } from '../../src/engine/transform.js';
import { SCOPE, V1 } from '../../src/mcp/sdk/routes.js';
import type { Migration } from '../../src/mcp/settings.js';
import { NODE_TYPES } from '../../src/mcp/types/shipped.js';
import { MESSAGES } from './messages.js';

const USES_NODE = /\bfrom\s*['"]node:|\bprocess\.\w|\bBuffer\.\w|<reference\s+types=['"]node['"]/;

function lacksNodeTypes(project: Project, { file, options, files, isComplete }: CompilerConfig): boolean {
  if (!isComplete || options.types?.some((name) => name === '*' || name === 'node')) return false;
  const mentions = (texts: Project['texts'], pattern: RegExp): boolean =>
    files.some((own) => pattern.test(texts.get(own) ?? ''));
  // Code that compiled with them gets them from one of its packages.
  if (mentions(project.original, USES_NODE)) return false;
  const owner = project.packageOf(file);
  const manifest = join(owner.dir, 'package.json');
  const isDeclared = project.texts.get(manifest)?.includes(`"${NODE_TYPES}"`) || rangeOf(project, owner, NODE_TYPES);
  // The declarations of SDK v2 name `Buffer`.
  const hasMoved =
    mentions(project.original, new RegExp(V1)) && mentions(project.texts, new RegExp(`${SCOPE}/(server|client)`));
  return Boolean(isDeclared) && (mentions(project.texts, USES_NODE) || (hasMoved && !options.skipLibCheck));
}

function withNodeTypes(project: Project, { file, options }: CompilerConfig): Edit[] {
  const list = findNodeAtLocation(parseTree(project.texts.get(file)!)!, ['compilerOptions', 'types']);
  const last = list?.children?.at(-1);
  if (last) return [{ file, start: last.offset + last.length, end: last.offset + last.length, text: ', "node"' }];
  const files = new DataFiles(project.texts);
  files.get(file).set(['compilerOptions'], 'types', [...(options.types ?? []), 'node'], true);
  return files.edits();
}

export const nodeTypes: Migration = {
  id: 'type-check',
  step: 'node-types',
  role: 'always',
  messages: MESSAGES,
  run: (project) =>
    configsInUse(ownFilesOf(project))
      .filter((config) => project.packageOf(config.file).selected && lacksNodeTypes(project, config))
      .map((config) => {
        const text = project.texts.get(config.file)!;
        const at = { file: config.file, offset: Math.max(0, text.indexOf('"compilerOptions"')) };
        return fixed(at, MESSAGES['node-types'](), withNodeTypes(project, config));
      }),
};
