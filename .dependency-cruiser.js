// Imports point one way: a folder may import those listed before it, and none after it.
const CORE = ['src/engine', 'src/analysis', 'src/mcp'];
const FEATURES = [
  'sdk',
  'project',
  'questions',
  'lifecycle',
  'stdio',
  'http',
  'catalogue',
  'no-sdk',
  'integrations',
  'checks',
  'add-test',
  'types',
].map((name) => `transforms/${name}`);
const COMMANDS = ['git', 'verify', 'report', 'config', 'codemods', 'forge', 'pr', 'batch', 'cli'].map(
  (name) => `src/${name}`,
);
const LAYERS = [...CORE, ...FEATURES, ...COMMANDS];

const within = (folders) => `^(${folders.join('|')})/`;

export default {
  forbidden: [
    {
      name: 'no-cycle',
      severity: 'error',
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } },
    },
    { name: 'unresolved', severity: 'error', from: {}, to: { couldNotResolve: true, path: '^\\.' } },
    ...LAYERS.slice(0, -1).map((layer, index) => ({
      name: `one-way-${layer.replace('/', '-')}`,
      severity: 'error',
      from: { path: within([layer]) },
      to: { path: within(LAYERS.slice(index + 1)) },
    })),
    {
      name: 'commands-see-only-the-plan',
      severity: 'error',
      from: { path: within(COMMANDS), pathNot: '^src/(codemods|cli)/' },
      to: { path: within(['src/analysis', 'src/mcp', 'transforms']) },
    },
  ],
  options: { doNotFollow: { path: 'node_modules' }, tsPreCompilationDeps: true },
};
