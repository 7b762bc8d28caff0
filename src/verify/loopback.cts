// Preloaded into a server that `--verify` starts, so that no other machine can reach it.
import type net from 'node:net';

// eslint-disable-next-line @typescript-eslint/no-require-imports
const { prototype } = (require('node:net') as typeof net).Server;
const { listen } = prototype;

const onLoopback = (host: unknown): unknown =>
  /^(localhost|127\.[\d.]+|::1)$/.test(String(host)) ? host : '127.0.0.1';

prototype.listen = function (this: net.Server, ...args: unknown[]) {
  const [first, second] = args;
  if (typeof first === 'object' && first !== null) {
    if ('port' in first) args[0] = { ...first, host: onLoopback('host' in first ? first.host : undefined) };
  } else if (typeof first === 'function' || args.length === 0) args.unshift(0, onLoopback(undefined));
  else if (Number(first ?? 0) >= 0) args.splice(1, typeof second === 'string' ? 1 : 0, onLoopback(second));
  return Reflect.apply(listen, this, args) as net.Server;
};
