import type { ts } from 'ts-morph';
import type { Edit } from './edits.js';
import type { Level } from './plan.js';
import type { Project } from './project.js';
import type { ImportRequest } from './syntax/imports.js';

export interface Place {
  file: string;
  offset: number;
}

/** Edits, across files, and the imports that they need. Applied whole or not at all. */
export type Fix = (Edit | ImportRequest)[];

/** A finding as a transform states it, before the planner gives it lines and columns. */
export interface Observation {
  at: ts.Node | Place;
  reason: string;
  level: Level;
  message: string;
  fix?: Fix;
  /** Files that would be left half working if any of them changed. The planner leaves them all alone. */
  holds?: readonly string[];
  /** For a remark that a later stage can settle. It is asked of the final project. */
  stillApplies?: (project: Project) => boolean;
}

export interface Transform<Settings> {
  id: string;
  /** `needed`: leaving it out breaks what the others did, which is reported. `always`: it cannot be left out. */
  role?: 'needed' | 'always';
  /** Its edits are the whole change: the imports that they leave unused stay. */
  isVerbatim?: boolean;
  run(project: Project, settings: Settings): Observation[] | Promise<Observation[]>;
}

/** The transforms of a stage see one parse of the project. */
export type Stage<Settings> = readonly Transform<Settings>[];

export const placeOf = (at: ts.Node | Place): Place =>
  'offset' in at ? at : { file: at.getSourceFile().fileName, offset: at.getStart() };

type At = Observation['at'];

export const fixed = (at: At, reason: string, message: string, fix: Fix): Observation => ({
  at,
  reason,
  level: 'fixed',
  message,
  fix,
});

export const review = (at: At, reason: string, message: string, fix?: Fix): Observation => ({
  at,
  reason,
  level: 'review',
  message,
  ...(fix && { fix }),
});

export const manual = (at: At, reason: string, message: string): Observation => ({
  at,
  reason,
  level: 'manual',
  message,
});
