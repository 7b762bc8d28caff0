import type { ts } from '../../../src/engine/syntax/compiler.js';
import { fileOf } from '../../../src/engine/syntax/nodes.js';
import { mocksIn, type ModuleMock } from '../../../src/mcp/module-mocks.js';
import type { Program } from '../../../src/mcp/program.js';
import { SCOPE, SERVER } from '../../../src/mcp/sdk/routes.js';

/** The mocks by which tests stand in for the HTTP transport that is made at `made`. */
export const transportMocksOf = ({ graph, project }: Program, made: ts.Node): ModuleMock[] =>
  graph
    .groupOf(fileOf(made))
    .flatMap((file) => (graph.isTest(file) ? (project.sources.get(file) ?? []) : []))
    .flatMap(mocksIn)
    .filter(
      ({ module, node }) =>
        module === `${SCOPE}/node` || (module === SERVER && node.getText().includes('HTTPServerTransport')),
    );
