// A stage builds on what the plain files gave in the stage before. It has to come out as if solved afresh.
import { expect, test } from 'vitest';
import { Program, programOf } from '../dist/src/mcp/program.js';
import { relevantFilesOf } from '../dist/src/mcp/relevant-files.js';
import { usesMcp } from '../dist/src/mcp/sdk/uses-mcp.js';
import { openProject, withTexts } from '../dist/src/engine/project.js';
import { readWorkspace } from '../dist/src/engine/workspace.js';
import { FIXTURES } from './support/fixtures.js';
import { createProject } from './support/projects.js';

const open = (files) => openProject(readWorkspace(createProject(files), ['.'], usesMcp), () => false, relevantFilesOf);

const placeOf = (node) => node && `${node.getSourceFile().fileName}:${node.pos}`;

const factsOf = ({ nodes, flow }) =>
  nodes.map((node) =>
    [
      ...flow.valuesOf(node).map((value) => [value.kind, value.role, value.module, value.path, placeOf(value.node)]),
      ...[...(flow.callers.get(node) ?? [])].map(placeOf),
    ]
      .map(String)
      .sort()
      .join(),
  );

test('nothing of one stage is left in the next', () => {
  const server = (use: string) => `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { keep, shelf } from './shelf.js';
const server = new McpServer({ name: 'shop', version: '1.0.0' });
${use}`;
  const first = open({
    'package.json': '{}',
    'index.js': server('keep(server, () => 1); shelf.extra = server; shelf.items.push(server);'),
    'shelf.js': `export const shelf = { items: ['tea', 2] };
export const keep = (item, then) => (shelf.items.push(item), then?.(item.server), shelf.extra);
keep('jam');`,
  });
  const earlier = programOf(first);
  expect(factsOf(earlier).join()).toContain('modelled,server');
  const next = withTexts(first, new Map([[`${first.cwd}/index.js`, server('keep(3);')]]));
  const later = programOf(next);
  expect(factsOf(later)).toEqual(factsOf(new Program(next, later.graph.sdkSources)));
  expect(() => earlier.flow).toThrow('an earlier stage');
});

test('the fixtures with plain files come out the same in layers', () => {
  const layered = FIXTURES.filter(({ own }) => Object.keys(own).length > 2)
    .map(({ input }) => programOf(open(input)))
    .filter(({ graph }) => graph.sdkSources.some(({ fileName }) => !graph.loadsSdk(fileName)));
  expect(layered.length).toBeGreaterThan(5);
  for (const program of layered)
    expect(factsOf(program)).toEqual(factsOf(new Program(program.project, program.graph.sdkSources)));
});
