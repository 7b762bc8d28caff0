// The ports that a process of ours listens on. The system is asked, so that no other program's port is ever touched.
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import pidtree from 'pidtree';
import { x } from 'tinyexec';
import { closure, groupBy } from '../engine/collections.js';
import type { Running } from '../engine/processes.js';

const LOOPBACKS = ['127.0.0.1', '::1'] as const;

export interface Listener {
  /** The loopback address that reaches it. */
  host: (typeof LOOPBACKS)[number];
  port: number;
}

/** Listens for a moment, and resolves to the port. It rejects if the port is taken. */
async function tryListening(port: number, host: string): Promise<number> {
  const holder = net.createServer().listen(port, host);
  await once(holder, 'listening');
  const address = holder.address() as net.AddressInfo;
  await once(holder.close(), 'close');
  return address.port;
}

export const freePort = (): Promise<number> => tryListening(0, LOOPBACKS[0]);

const isTakenAt = (port: number, host: string): Promise<boolean> =>
  tryListening(port, host).then(
    () => false,
    ({ code }: NodeJS.ErrnoException) => code !== 'EADDRNOTAVAIL' && code !== 'EAFNOSUPPORT',
  );

export const isTaken = async (port: number): Promise<boolean> =>
  (await isTakenAt(port, LOOPBACKS[0])) || isTakenAt(port, LOOPBACKS[1]);

/** A process may end, or close a file, while it is looked at. */
function orElse<Value>(read: () => Value, fallback: Value): Value {
  try {
    return read();
  } catch {
    return fallback;
  }
}

const procText = (name: string): string => orElse(() => fs.readFileSync(`/proc/${name}`, 'utf8'), '');

/** The wildcard and the loopback address of each family, as /proc/net writes them. */
const HOST_BY_HEX = new Map<string, Listener['host']>([
  ['00000000', '127.0.0.1'],
  ['0100007F', '127.0.0.1'],
  ['0'.repeat(32), '::1'],
  [`${'0'.repeat(24)}01000000`, '::1'],
]);

const LISTEN_STATE = '0A';

/** A slim image has neither `ps` nor `lsof`. */
export function listenersByProc(root: number): Listener[] {
  const processes = fs.readdirSync('/proc').flatMap((name) => {
    const [, parent, group] = (/^\d+$/.test(name) && /\) \S (\d+) (\d+)[^)]*$/.exec(procText(`${name}/stat`))) || [];
    return parent ? [{ pid: Number(name), parent: Number(parent), group: Number(group) }] : [];
  });
  const children = groupBy(processes, ({ parent }) => parent);
  const ours = closure(
    processes.filter(({ group }) => group === root),
    ({ pid }) => children.get(pid) ?? [],
  );
  const files = [...ours].flatMap(({ pid }) =>
    orElse(() => fs.readdirSync(`/proc/${pid}/fd`), []).map((fd) =>
      orElse(() => fs.readlinkSync(`/proc/${pid}/fd/${fd}`), ''),
    ),
  );
  return `${procText('net/tcp')}${procText('net/tcp6')}`.split('\n').flatMap((line) => {
    const [, local = '', , state, , , , , , inode] = line.trim().split(/\s+/);
    const [address = '', port = ''] = local.split(':');
    const host = HOST_BY_HEX.get(address);
    return host && state === LISTEN_STATE && files.includes(`socket:[${inode}]`)
      ? [{ host, port: parseInt(port, 16) }]
      : [];
  });
}

const treeOf = (root: number): Promise<number[]> => pidtree(root, { root: true }).catch(() => []);

const outputOf = (program: string, args: string[]): Promise<string> =>
  Promise.resolve(x(program, args)).then(
    ({ stdout }) => stdout,
    () => '',
  );

async function listenersByLsof(root: number): Promise<Listener[]> {
  const pids = await treeOf(root);
  if (pids.length === 0) return [];
  const output = await outputOf('lsof', ['-nP', '-a', '-p', pids.join(), '-iTCP', '-sTCP:LISTEN', '-Ftn']);
  return [...output.matchAll(/^tIPv([46])\nn(?:\*|127\.0\.0\.1|\[::1\]):(\d+)$/gm)].map(([, family, port]) => ({
    host: LOOPBACKS[family === '4' ? 0 : 1],
    port: Number(port),
  }));
}

/** The state's name is in the user's language, so a listener is told by its having no remote port. */
async function listenersByNetstat(root: number): Promise<Listener[]> {
  const [pids, output] = await Promise.all([treeOf(root), outputOf('netstat', ['-ano'])]);
  return [...output.matchAll(/^ *TCP +(0\.0\.0\.0|127\.0\.0\.1|\[::1?\]):(\d+) +\S+:0 .* (\d+)\r?$/gm)]
    .filter(([, , , pid]) => pids.includes(Number(pid)))
    .map(([, address, port]) => ({ host: LOOPBACKS[address!.startsWith('[') ? 1 : 0], port: Number(port) }));
}

/** Each names `localhost`, which a server's list of allowed hosts has, unless that name may lead to another program. */
export async function originsOf({ child: { pid } }: Running): Promise<URL[]> {
  if (pid === undefined) return [];
  const list = { linux: listenersByProc, win32: listenersByNetstat }[process.platform as string] ?? listenersByLsof;
  const origins: URL[] = [];
  for (const [port, listeners] of groupBy(await list(pid), (listener) => listener.port)) {
    const other = LOOPBACKS.find((address) => listeners.every(({ host }) => host !== address));
    const isShared = other !== undefined && (await isTakenAt(port, other));
    origins.push(new URL(`http://${!isShared ? 'localhost' : other === '::1' ? '127.0.0.1' : '[::1]'}:${port}`));
  }
  return origins;
}
