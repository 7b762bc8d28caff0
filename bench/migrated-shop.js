// Migrates a copy of `shop`, and runs it in a process of its own.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { planMigration, writePlan } from '../dist/src/index.js';

const here = path.dirname(fileURLToPath(import.meta.url));

export const VARIANTS = { 'sessions removed': {}, 'sessions kept': { skip: ['http-sessions'] } };

const LAUNCHER = `
import { listener } from './src/index.js';
listener.on('listening', () => process.send(listener.address().port));
process.on('message', () => {
  gc();
  process.send(process.memoryUsage());
});
`;

/** Calls `use` with the endpoint's URL, and a function that gives the server's memory after a full collection. */
export async function withMigratedShop(options, use) {
  const cwd = fs.mkdtempSync(path.join(os.tmpdir(), 'mcp-migrate-bench-'));
  let server;
  try {
    fs.cpSync(path.join(here, 'shop'), cwd, { recursive: true });
    await writePlan(await planMigration({ cwd, ...options }));
    fs.symlinkSync(path.join(here, '../node_modules'), path.join(cwd, 'node_modules'), 'junction');
    fs.writeFileSync(path.join(cwd, 'launcher.js'), LAUNCHER);
    server = fork('launcher.js', { cwd, env: { ...process.env, PORT: '0' }, execArgv: ['--expose-gc'] });
    const reply = async () => (await once(server, 'message'))[0];
    const memory = () => {
      server.send('measure');
      return reply();
    };
    return await use(`http://127.0.0.1:${await reply()}/mcp`, memory);
  } finally {
    server?.kill();
    fs.rmSync(cwd, { recursive: true, force: true });
  }
}
