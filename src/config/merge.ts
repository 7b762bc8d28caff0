// Lays one source of options over another.
import type { Config } from './keys.js';

/** Each option that `stronger` sets replaces that of `weaker`. Lists are replaced, and not joined. */
export function overlay<Weaker extends Config, Stronger extends object>(
  weaker: Weaker,
  stronger: Stronger,
): Weaker & Stronger {
  const given: Config = Object.fromEntries(Object.entries(stronger).filter(([, value]) => value !== undefined));
  // `--only cors` asks for that transform, whatever the file skips.
  const skip = given.only && weaker.skip?.filter((id) => !given.only!.includes(id));
  return { ...weaker, ...(skip && { skip }), ...given } as Weaker & Stronger;
}
