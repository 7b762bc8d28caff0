import type { ts } from 'ts-morph';

export type Cause =
  | 'side-effect'
  | 'state-changes'
  | 'own-state'
  | 'overwrites'
  | 'untraced'
  | 'cached'
  | 'immovable'
  | 'narrowed'
  | 'shared-variable'
  | 'late-set-up'
  | 'early-message'
  | 'not-connected'
  | 'left-alone'
  | 'copied'
  | 'close-hook'
  | 'closed-elsewhere'
  | 'overridden'
  | 'two-copies';

/** What keeps a server from being built by a factory. */
export class Blocker {
  constructor(
    readonly cause: Cause,
    readonly node: ts.Node,
  ) {}
}

export const blockerAt = (cause: Cause, node: ts.Node | undefined): Blocker | undefined =>
  node && new Blocker(cause, node);
