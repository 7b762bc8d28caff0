// Facts that only the project's owner knows, and states in a comment.
import type { ts } from 'ts-morph';
import { markersAt } from '../engine/comment-markers.js';

export const DECISIONS = ['safe-to-repeat', 'stateless', 'within-round-limit', 'safe-to-suspend'] as const;

export type Decision = (typeof DECISIONS)[number];

/** Whether a node is in a statement or a member, or on a line, that has the comment. */
export const isDecided = (node: ts.Node, decision: Decision): boolean =>
  markersAt(node.getSourceFile(), node.getStart(), 'decision').some(({ words }) => words[0] === decision);

/** The comment to add, for a message. */
export const commentFor = (decision: Decision): string => `\`// mcp-migrate: ${decision}\``;
