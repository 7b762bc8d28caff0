import fs from 'node:fs';
import path from 'node:path';
import { ROOT, createProject } from './projects.js';

// The tests have no network. This package manager links what package.json declares, and leaves scripts to npm.
const TOOLS = createProject({
  yarn: `#!/bin/sh\n[ "$1" = run ] && exec npm --silent "$@"\nexec node "$(dirname "$0")/install.cjs"\n`,
  'install.cjs': `const fs = require('node:fs');
    for (const name of Object.keys(require(process.cwd() + '/package.json').dependencies)) {
      if (name === process.env.UNPUBLISHED) throw new Error('404 ' + name);
      fs.mkdirSync(require('node:path').dirname('node_modules/' + name), { recursive: true });
      fs.symlinkSync(${JSON.stringify(`${ROOT}/node_modules/`)} + name, 'node_modules/' + name);
      if (name !== 'prettier') continue;
      fs.mkdirSync('node_modules/.bin');
      fs.symlinkSync('../prettier/bin/prettier.cjs', 'node_modules/.bin/prettier');
    }`,
});
fs.chmodSync(path.join(TOOLS, 'yarn'), 0o755);

export const PATH = `${TOOLS}${path.delimiter}${process.env.PATH}`;

export const SERVER = `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';

if (process.env.NO_KEY) throw new Error('Set SHOP_KEY');
const server = new McpServer({ name: 'shop', version: '1.0.0' });
server.tool('greet', () => ({ content: [{ type: 'text', text: 'Hello' }] }));
await server.connect(new StdioServerTransport());
`;

export const shop = (more = {}, manifest = {}) => ({
  'package.json': JSON.stringify({
    name: 'shop',
    type: 'module',
    bin: 'dist/index.js',
    scripts: { build: 'cp -r src dist', test: 'node --test' },
    dependencies: { '@modelcontextprotocol/sdk': '^1.32.3' },
    ...manifest,
  }),
  'yarn.lock': '',
  'src/index.js': SERVER,
  ...more,
});
