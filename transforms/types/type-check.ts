// No list of known differences is complete, so the compiler has the last word on the migrated code.
import fs from 'node:fs';
import { join } from '../../src/engine/paths.js';
import { manual } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';
import { changedFilesOf, hasNewCompiler } from './facts/changes.js';
import { MAX_BUILD_MIB, checkAll } from './facts/checked-builds.js';
import { DEPRECATED } from './facts/deprecations.js';
import { MESSAGES } from './messages.js';

export const typeCheck: Migration = {
  id: 'type-check',
  after: ['type-repairs'],
  role: 'always',
  judgesResult: true,
  messages: MESSAGES,
  run(project, { checksTypes }) {
    if (!checksTypes || changedFilesOf(project).length === 0) return [];
    const isInstalled = changedFilesOf(project).some((file) =>
      fs.existsSync(join(project.packageOf(file).installRoot, 'node_modules')),
    );
    const { observations, unchecked } = checkAll(project, isInstalled, (errors) =>
      errors.map((error) => ({
        errors: [error],
        observation: manual(
          { file: error.source.fileName, offset: error.start },
          DEPRECATED.includes(error.code)
            ? MESSAGES.deprecated(error)
            : MESSAGES['new-error'](error, isInstalled, hasNewCompiler(project, error.source.fileName)),
        ),
      })),
    );
    return [
      ...observations,
      ...unchecked.map(({ config, roots }) =>
        manual({ file: config ?? roots[0]!, offset: 0 }, MESSAGES['not-checked'](MAX_BUILD_MIB)),
      ),
    ];
  },
};
