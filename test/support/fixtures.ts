import fs from 'node:fs';
import path from 'node:path';
import { built } from './install.js';
import { ROOT, migrate, readFiles } from './projects.js';

const readJson = (file: string) => (fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, 'utf8')) : undefined);

const DEFAULT_MANIFEST = fs.readFileSync(path.join(ROOT, 'fixtures/package.default.json'), 'utf8');

export const FIXTURES = fs
  .readdirSync(path.join(ROOT, 'fixtures'))
  .filter((id) => !id.includes('.'))
  .flatMap((id) =>
    fs.readdirSync(path.join(ROOT, 'fixtures', id)).map((name) => {
      const dir = path.join(ROOT, 'fixtures', id, name);
      const own = readFiles(path.join(dir, 'input'));
      const input = { 'package.json': DEFAULT_MANIFEST, ...own };
      const options = readJson(path.join(dir, 'options.json')) ?? {};
      let migration: ReturnType<typeof migrate> | undefined;
      return {
        id,
        name,
        dir,
        title: `${id}/${name}`,
        own,
        input,
        options,
        /** It is planned once for each worker, so a test only reads it. */
        migration: () => (migration ??= migrate(input, options)),
        calls: readJson(path.join(dir, 'calls.json')),
        http: readJson(path.join(dir, 'http.json')),
      };
    }),
  );

export const fixture = (title: string) => FIXTURES.find((found) => found.title === title)!;

const migrations = new Map<string, Promise<{ dir: string; isHttp: boolean }>>();

/** A fixture that is migrated and built, once for each worker. */
export function migrated(title: string) {
  const { input, migration } = fixture(title);
  const isHttp = input['src/index.ts']?.includes('process.env.PORT');
  if (!migrations.has(title))
    migrations.set(
      title,
      migration().then(({ after }) => ({ dir: built(after), isHttp })),
    );
  return migrations.get(title)!;
}
