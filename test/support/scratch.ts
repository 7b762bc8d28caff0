import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { preparePackages } from './packages.js';

/** One folder holds the temporary projects of a run. */
export default async function setup(project) {
  const dir = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'mcp-migrate-test-')));
  const packages = path.join(dir, 'packages/node_modules');
  await preparePackages(packages);
  project.provide('scratch', dir);
  project.provide('packages', packages);
  return () => fs.rmSync(dir, { recursive: true, force: true });
}
