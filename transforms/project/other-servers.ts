// Servers that are not built on the SDK directly.
import { ts } from 'ts-morph';
import { loadsOf } from '../../src/analysis/loads.js';
import { moduleGraphOf } from '../../src/analysis/module-graph.js';
import { isFramework } from '../../src/analysis/sdk/frameworks.js';
import { isSdk } from '../../src/analysis/sdk/routes.js';
import { comparedWith } from '../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../src/engine/syntax/parse.js';
import { manual, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../settings.js';

/** The method's name as a `case`, in a comparison or as the key of a table. */
const dispatchOn = (source: ts.SourceFile, method: string): ts.Node | undefined =>
  nodesOf(source).find(
    (node) =>
      ts.isStringLiteralLike(node) &&
      node.text === method &&
      (comparedWith(node) !== undefined || (node.parent as ts.NamedDeclaration).name === node),
  );

export const otherServers: Migration = {
  id: 'other-servers',
  run(project) {
    const graph = moduleGraphOf(project);
    return graph.sources
      .filter(({ fileName }) => !graph.isTest(fileName) && !graph.usesV1(fileName))
      .flatMap((source): Observation[] => {
        if (
          !/mcp|tools\/list/i.test(source.text) ||
          graph.groupOf(source.fileName).some((file) => graph.modulesNamedBy(file).some(isSdk))
        )
          return [];
        const framework = loadsOf(source).find(({ module }) => isFramework(module));
        if (framework)
          return [
            manual(
              framework.node,
              'framework',
              `This server is built on \`${framework.module}\`, which decides the protocol that it speaks. Move to a release of it that supports 2026-07-28.`,
            ),
          ];
        const dispatch = dispatchOn(source, 'tools/call') && dispatchOn(source, 'tools/list');
        const isDone = source.text.includes('server/discover');
        return dispatch && !isDone
          ? [
              manual(
                dispatch,
                'no-sdk',
                'This server answers JSON-RPC itself, and speaks only the old protocol. Add `server/discover`, `resultType` and the cache fields, or move it onto the SDK.',
              ),
            ]
          : [];
      });
  },
};
