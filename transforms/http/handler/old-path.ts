// With every request on the branch for new clients, the code behind that branch is dead.
import type { Edit } from '../../../src/engine/edits.js';
import { eraTestsOf, type Host } from '../facts/endpoints.js';
import { DeadCode } from '../sessions/facts/dead-code.js';
import { pruningEdits } from '../sessions/http-sessions-edits.js';
import { methodEdits } from '../sessions/http-sessions-methods.js';

/** Undefined if a test of the era would be left. `isWhole` says that no transport is left either. */
export function withoutOldPath(host: Host): { edits: Edit[]; isWhole: boolean } | undefined {
  const dead = new DeadCode(host, () => true);
  const { unusedCode } = dead;
  const isFolded = eraTestsOf(host.program).every((test) => !host.has(test) || unusedCode.isGone(test));
  if (!isFolded || unusedCode.unremovable.length > 0) return undefined;
  const hasSessions = host.endpoints.some(({ isMigrated, hasSessions }) => isMigrated && hasSessions);
  return {
    edits: [...pruningEdits(dead), ...(hasSessions ? methodEdits(host, dead) : [])],
    isWhole: host.endpoints.every(({ isMigrated, made }) => !isMigrated || unusedCode.isGone(made)),
  };
}
