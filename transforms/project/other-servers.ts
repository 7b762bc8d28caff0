// Servers that a framework builds with a copy of SDK v1 of its own.
import { loadsOf } from '../../src/analysis/loads.js';
import { defineMessages } from '../../src/engine/messages.js';
import { manual } from '../../src/engine/transform.js';
import { moduleGraphOf } from '../../src/mcp/module-graph.js';
import { APPS_SERVER } from '../../src/mcp/sdk/ext-apps.js';
import { adviceOn, isFrameworkOnV1 } from '../../src/mcp/sdk/framework-releases.js';
import type { Migration } from '../../src/mcp/settings.js';

const MESSAGES = defineMessages({ framework: adviceOn });

export const otherServers: Migration = {
  id: 'other-servers',
  after: ['tasks'],
  messages: MESSAGES,
  run(project) {
    const graph = moduleGraphOf(project);
    return graph.sources.flatMap((source) => {
      const { fileName } = source;
      const load = loadsOf(source).find(
        ({ module }) => module !== APPS_SERVER && isFrameworkOnV1(project, fileName, module),
      );
      return load && !graph.isTest(fileName) && !graph.usesV1(fileName)
        ? manual(load.node, MESSAGES.framework(load.module!))
        : [];
    });
  },
};
