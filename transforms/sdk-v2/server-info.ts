// Older releases of SDK v1 let a server's name and version carry any other member. v2's type does not.
import { ts } from 'ts-morph';
import { programOf } from '../../src/analysis/program.js';
import { SERVER, isV1 } from '../../src/analysis/sdk/routes.js';
import { constructionsOf, serversOf } from '../../src/analysis/sdk/serving.js';
import { requestImport } from '../../src/engine/syntax/imports.js';
import { inTypeScript, keyOf } from '../../src/engine/syntax/nodes.js';
import { insertAt } from '../../src/engine/syntax/rewrite.js';
import { review } from '../../src/engine/transform.js';
import type { Migration } from '../settings.js';

const KNOWN_KEYS = new Set(['name', 'version', 'title', 'description', 'icons', 'websiteUrl']);

export const serverInfo: Migration = {
  id: 'server-info',
  role: 'needed',
  run(project) {
    const program = programOf(project);
    return serversOf(program)
      .filter(({ module }) => isV1(module))
      .flatMap((server) => constructionsOf(program, server))
      .flatMap(({ arguments: given }) => {
        const info = given?.[0];
        const stray =
          info && inTypeScript(info) && ts.isObjectLiteralExpression(info)
            ? info.properties.find((member) => !KNOWN_KEYS.has(keyOf(member) ?? 'name'))
            : undefined;
        if (!stray) return [];
        const type = requestImport(stray, SERVER, 'Implementation', true);
        const message = `\`${keyOf(stray)}\` has no effect beside the server's name, and is kept under a cast. Delete it, or move it to the second argument.`;
        return review(stray, 'stray-member', message, [type, insertAt(stray, stray.parent.end, ` as ${type.local}`)]);
      });
  },
};
