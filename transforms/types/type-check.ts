// No list of known differences is complete, so the compiler has the last word on the migrated code.
import fs from 'node:fs';
import { join } from '../../src/engine/paths.js';
import { manual } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';
import { MAX_BUILD_MIB, allNewErrors, changedFilesOf } from './facts/new-errors.js';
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
    return Array.from(allNewErrors(project, isInstalled), ({ build, errors }) =>
      errors
        ? errors.map((error) =>
            manual({ file: error.source.fileName, offset: error.start }, MESSAGES['new-error'](error, isInstalled)),
          )
        : manual({ file: build.config ?? build.roots[0]!, offset: 0 }, MESSAGES['not-checked'](MAX_BUILD_MIB)),
    ).flat();
  },
};
