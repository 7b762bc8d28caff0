// Packages that are handed a server in order to watch it, and from which release they can watch one of SDK v2.
import { packageNameOf } from '../../engine/manifest.js';
import type { Value } from '../../analysis/flow/cells.js';

export const SENTRY = {
  /** Earlier releases look for `tool()`, and silently leave a server without it unwatched. */
  firstForV2: '10.48.0',
  /** Earlier releases read the client and the protocol version only from `initialize`. */
  firstForNewEra: '10.70.0',
};

export const AGNOST = 'agnost';
/** It works on private members, so only what has been run against SDK v2 is trusted. */
export const CHECKED_AGNOST = '0.2.x';

const packageOfExport = ({ kind, module, path }: Value, name: string): string | undefined =>
  kind === 'external' && path.at(-1) === name ? packageNameOf(module!) : undefined;

/** It returns the server that it is given. */
export const isSentryWrapper = (callee: Value): boolean =>
  packageOfExport(callee, 'wrapMcpServerWithSentry')?.startsWith('@sentry/') ?? false;

const isAgnostTracker = (callee: Value): boolean => packageOfExport(callee, 'trackMCP') === AGNOST;

export const isTelemetry = (callee: Value): boolean => isSentryWrapper(callee) || isAgnostTracker(callee);
