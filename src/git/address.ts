// The ways in which git names a repository on another machine.
import { x } from 'tinyexec';

export interface Address {
  /** `https`, `http`, `ssh` or `git`. */
  scheme: string;
  hostname: string;
  /** Empty for the default of the scheme. */
  port: string;
  /** With no slash at either end, and no `.git`. */
  path: string;
}

const trimmed = (path: string): string => path.replace(/^\/+|(\.git)?\/?$/gi, '');

/** Undefined for a local path, and for what only one of git's helper programs understands. */
export function parseAddress(url: string): Address | undefined {
  const scheme = /^(?:git\+)?(https?|ssh|git):\/\//i.exec(url)?.[1]?.toLowerCase();
  if (scheme !== undefined) {
    if (!URL.canParse(url)) return undefined;
    const { hostname, port, pathname } = new URL(url);
    return { scheme, hostname: hostname.toLowerCase(), port, path: trimmed(pathname) };
  }
  // As scp writes it. One letter before the colon is a Windows drive.
  const [, hostname, path] = /^(?:\w[\w.-]*@)?(\w[\w.-]+):(?!:|\/\/)(.+)$/.exec(url) ?? [];
  return hostname && path
    ? { scheme: 'ssh', hostname: hostname.toLowerCase(), port: '', path: trimmed(path) }
    : undefined;
}

/** Takes the login out of each HTTP URL in a text. */
export const withoutLogins = (text: string): string => text.replace(/(https?:\/\/)[^\s/]*@/gi, '$1');

/** The host that an alias in the user's SSH config stands for. It connects to nothing. */
export async function realHostOf({ scheme, hostname }: Address): Promise<string> {
  if (scheme !== 'ssh') return hostname;
  const config = await x('ssh', ['-G', '--', hostname], { nodePath: false }).then(
    ({ stdout }) => stdout,
    () => '',
  );
  return /^hostname (\S+)/m.exec(config)?.[1] ?? hostname;
}
