// An instance serves one client. One that cannot be built anew gets a stand-in for each.
import { requestHelper } from '../../src/analysis/helper-imports.js';
import { clearHostsOf } from '../../src/analysis/http/barriers.js';
import { sharedConnectionsOf } from '../../src/analysis/http/freshness.js';
import { programOf } from '../../src/analysis/program.js';
import { excerpt } from '../../src/engine/syntax/nodes.js';
import { wrapInCall } from '../../src/engine/syntax/rewrite.js';
import { fixed } from '../../src/engine/transform.js';
import type { Migration } from '../settings.js';

export const sharedServer: Migration = {
  id: 'shared-server',
  role: 'needed',
  run: (project) =>
    clearHostsOf(programOf(project))
      .flatMap(sharedConnectionsOf)
      .map(({ receiver }) => {
        const helper = requestHelper(project, receiver, 'standInFor');
        const message = `${excerpt(receiver)} stays one instance, with all its state. Each client reaches it through a stand-in.`;
        return fixed(receiver, 'stand-in', message, [helper, ...wrapInCall(receiver, helper.local)]);
      }),
};
