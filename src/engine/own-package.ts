// The files that mcp-migrate ships beside its code.
import { createRequire } from 'node:module';
import path from 'node:path';

const require = createRequire(import.meta.url);

export const { version: VERSION } = require('mcp-migrate/package.json') as { version: string };

export const shippedFile = (name: string): string =>
  path.join(path.dirname(require.resolve('mcp-migrate/package.json')), name);
