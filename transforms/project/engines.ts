// SDK v2 needs Node 20 and TypeScript 5.
import semver from 'semver';
import { rangeOf, versionOrRangeOf } from '../../src/analysis/versions.js';
import { DataFiles } from '../../src/engine/data-edits.js';
import { valueAt } from '../../src/engine/manifest.js';
import { defineMessages } from '../../src/engine/messages.js';
import { basename, isWithin, join } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { fixed, manual, review, type Observation } from '../../src/engine/transform.js';
import type { Package } from '../../src/engine/workspace.js';
import { packageUsesOf } from '../../src/mcp/package-uses.js';
import { isReleaseForV2 } from '../../src/mcp/sdk/framework-releases.js';
import { MCP_HANDLER } from '../../src/mcp/sdk/frameworks.js';
import type { Migration } from '../../src/mcp/settings.js';

const MESSAGES = defineMessages({
  node: (range: string) => `SDK v2 needs Node 20, so \`engines.node\` is now \`${range}\`.`,
  typescript: 'The types of SDK v2 need TypeScript 5.0 or later. Upgrade it.',
  image: 'SDK v2 needs Node 20, and this image has an older one. Use a newer image.',
  workflow: 'SDK v2 needs Node 20, and this job runs on an older one. Raise its `node-version`.',
});

const NODE = '>=20';

function withoutOldNode(range: string): string {
  const kept = range
    .split('||')
    .map((part) => part.trim())
    .filter((part) => semver.intersects(part, NODE));
  return (
    kept
      .map((part) => (semver.intersects(part, '<20') ? [NODE, ...(part.match(/<=?\s*\S+/) ?? [])].join(' ') : part))
      .join(' || ') || NODE
  );
}

function inManifest(project: Project, owner: Package): Observation[] {
  const file = join(owner.dir, 'package.json');
  const at = (key: string): { file: string; offset: number } => ({
    file,
    offset: Math.max(0, project.texts.get(file)?.indexOf(`"${key}"`) ?? 0),
  });
  const found: Observation[] = [];
  const node = valueAt(owner.manifest, 'engines', 'node');
  if (typeof node === 'string' && semver.validRange(node) && semver.intersects(node, '<20')) {
    const files = new DataFiles(project.texts);
    files.get(file).set(['engines'], 'node', withoutOldNode(node));
    if (files.edits().length > 0) found.push(fixed(at('engines'), MESSAGES.node(withoutOldNode(node)), files.edits()));
  }
  const typeScript = versionOrRangeOf(project, owner, 'typescript');
  if (typeScript && rangeOf(project, owner, 'typescript') && !semver.intersects(typeScript, '>=5.0.0'))
    found.push(manual(at('typescript'), MESSAGES.typescript()));
  return found;
}

function inDeployment(project: Project, owners: readonly Package[]): Observation[] {
  return [...project.texts].flatMap(([file, text]) => {
    if (!owners.some(({ dir }) => isWithin(dir, project.packageOf(file).dir))) return [];
    const image = /^dockerfile/i.test(basename(file))
      ? /^[ \t]*FROM[ \t]+(?:--\S+[ \t]+)?\S*\bnode:1\d\b/im.exec(text)
      : null;
    if (image) return manual({ file, offset: image.index }, MESSAGES.image());
    const workflow = /\.ya?ml$/i.test(file) ? /\bnode-version:(?<!#.{0,200})[ \t['"]*1\d\b/.exec(text) : null;
    return workflow ? review({ file, offset: workflow.index }, MESSAGES.workflow()) : [];
  });
}

export const engines: Migration = {
  id: 'engines',
  after: ['dependencies'],
  messages: MESSAGES,
  run(project) {
    const isOnV2 = (owner: Package): boolean => {
      const { usesV2, modules } = packageUsesOf(project)(owner);
      return (
        usesV2 || (modules.has(MCP_HANDLER) && isReleaseForV2(project, join(owner.dir, 'package.json'), MCP_HANDLER))
      );
    };
    const owners = project.packages.filter((owner) => owner.selected && isOnV2(owner));
    return [...owners.flatMap((owner) => inManifest(project, owner)), ...inDeployment(project, owners)];
  },
};
