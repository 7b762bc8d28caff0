import { describe, expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { migrate } from './support/projects.js';

const { input } = fixture('server-factory/required-by-commonjs');

async function migrated(exported: string, required: string, others = {}) {
  const { plan, after } = await migrate({
    ...input,
    'src/shop.js': input['src/shop.js'].replace('module.exports = { server };', exported),
    'src/index.js': input['src/index.js'].replace("const { server } = require('./shop');", required),
    ...others,
  });
  return { manual: plan.findings.filter(({ level }) => level === 'manual').map(({ reason }) => reason), after };
}

const NAMED = ['module.exports = { server };', "const { server } = require('./shop');"] as const;
const WHOLE = ['module.exports = server;', "const server = require('./shop');"] as const;

describe('a server that a CommonJS module exports', () => {
  test.each([
    [...WHOLE, 'module.exports = { createServer };', {}],
    ['exports.mcp = server;', "const { mcp: server } = require('./shop');", 'exports.createServer = createServer;', {}],
    [
      ...NAMED,
      'module.exports = { createServer, server };',
      { 'src/shop.test.js': `${NAMED[1]}\nconsole.log(server);` },
    ],
  ])('with `%s` and `%s` becomes `%s`', async (exported, required, expected, others) => {
    const { manual, after } = await migrated(exported, required, others);
    expect(manual).toEqual([]);
    expect(after['src/shop.js']).toContain(expected);
    expect(after['src/index.js']).toContain("const { createServer } = require('./shop');");
  });

  test.each([
    [NAMED, "module.exports = require('./shop');"],
    [NAMED, `${NAMED[1]}\nserver.tool('late', () => ({ content: [] }));`],
    [WHOLE, "process.on('SIGHUP', () => require('./shop').close());"],
  ])('is reported for %j, if another module has `%s`', async ([exported, required], other) => {
    const { manual } = await migrated(exported, `${required}\nrequire('./other');`, { 'src/other.js': other });
    expect(manual).toEqual(['one-instance']);
  });
});
