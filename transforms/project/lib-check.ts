// The types of SDK v2 name `ErrorOptions`, which the compiler's library has had only since ES2022.
import { configAt } from '../../src/analysis/compiler/config.js';
import { ownFilesOf } from '../../src/analysis/compiler/files.js';
import { DataFiles } from '../../src/engine/data-edits.js';
import { defineMessages } from '../../src/engine/messages.js';
import { join } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { fixed, type Observation } from '../../src/engine/transform.js';
import type { Package } from '../../src/engine/workspace.js';
import { packageUsesOf } from '../../src/mcp/package-uses.js';
import { V1 } from '../../src/mcp/sdk/routes.js';
import type { Migration } from '../../src/mcp/settings.js';

const MESSAGES = defineMessages({
  'old-library':
    'The types of SDK v2 need the ES2022 library, which this config does not have, so `skipLibCheck` is now on.',
});

const HAS_ERROR_OPTIONS = /^lib\.es((next|202[2-9]|20[3-9]\d)(\.full)?|(next|2022)\.error)\.d\.ts$/;

function inPackage(project: Project, owner: Package): Observation[] {
  const file = join(owner.dir, 'tsconfig.json');
  const { options, isComplete } = configAt(ownFilesOf(project), file);
  const libraries = options.lib ?? [ts.getDefaultLibFileName(options)];
  if (!isComplete || options.skipLibCheck || libraries.some((name) => HAS_ERROR_OPTIONS.test(name))) return [];
  const files = new DataFiles(project.texts);
  files.get(file).set(['compilerOptions'], 'skipLibCheck', true, true);
  const offset = Math.max(0, project.texts.get(file)!.indexOf('"compilerOptions"'));
  return [fixed({ file, offset }, MESSAGES['old-library'](), files.edits())];
}

export const libCheck: Migration = {
  id: 'lib-check',
  after: ['dependencies'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    // A package that was on v2 already has its own answer to this.
    const wasOnV1 = ({ dir }: Package): boolean =>
      project.original.get(join(dir, 'package.json'))?.includes(`"${V1}"`) ?? false;
    return project.packages
      .filter((owner) => owner.selected && wasOnV1(owner) && packageUsesOf(project)(owner).usesV2)
      .flatMap((owner) => inPackage(project, owner));
  },
};
