// An npm registry on the loopback interface, with some of this repository's own packages.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { inject } from 'vitest';
import { createProject } from './projects.js';

/** Only what Node loads as ES modules, so that an install is quick. */
function pack(folder: string) {
  const [source, dir] = [fs.realpathSync(path.join(inject('packages'), folder)), createProject({})];
  fs.cpSync(source, path.join(dir, 'package'), {
    recursive: true,
    filter: (file) =>
      !/\.([cm]?ts|cjs|map|md)$|node_modules|locales|build.es(m|next)$/.test(path.relative(source, file)),
  });
  const tarball = execFileSync('tar', ['-czf', '-', '-C', dir, 'package'], { maxBuffer: Infinity });
  return { manifest: JSON.parse(fs.readFileSync(path.join(source, 'package.json'), 'utf8')), tarball };
}

/** `folders` are names in node_modules. */
export async function startRegistry(folders: string[]) {
  const packed = folders.map(pack);
  const server = http.createServer((request, response) => {
    const wanted = decodeURIComponent(request.url!.slice(1));
    const tarballOf = ({ name, version }) => `${name}/-/${path.basename(name)}-${version}.tgz`;
    const file = packed.find(({ manifest }) => tarballOf(manifest) === wanted);
    if (file) return void response.end(file.tarball);
    const releases = packed
      .filter(({ manifest }) => manifest.name === wanted)
      .map(({ manifest, tarball }) => ({
        ...manifest,
        dist: { tarball: `${url}/${tarballOf(manifest)}`, shasum: createHash('sha1').update(tarball).digest('hex') },
      }));
    response.writeHead(releases.length > 0 ? 200 : 404, { 'content-type': 'application/json' }).end(
      JSON.stringify({
        name: wanted,
        'dist-tags': { latest: releases.at(-1)?.version },
        versions: Object.fromEntries(releases.map((release) => [release.version, release])),
        time: Object.fromEntries(releases.map(({ version }) => [version, '2020-01-01T00:00:00.000Z'])),
      }),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, close: () => server.close() };
}
