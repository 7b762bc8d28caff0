import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

/** One folder holds the temporary projects of a run. */
export default function setup(project) {
  const dir = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'mcp-migrate-test-')));
  project.provide('scratch', dir);
  return () => fs.rmSync(dir, { recursive: true, force: true });
}
