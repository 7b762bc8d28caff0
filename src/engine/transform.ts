import type { ts } from 'ts-morph';
import type { Edit } from './edits.js';
import type { Message, Messages } from './messages.js';
import type { Blocked, Finding, Level } from './plan.js';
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
  /** The id to report it under, if it repeats another transform's finding. */
  transform?: string;
  /** Called if the fix is taken, before the next transform of the stage runs. */
  onTaken?: () => void;
  /** Files that would be left half working if any of them changed. The planner leaves them all alone. */
  holds?: readonly string[];
  /** What its server cannot do until it is fixed. `holds` implies `sdk`. */
  blocks?: Blocked;
  /** For a remark that a later stage can settle. It is asked of the final project. */
  stillApplies?: (project: Project) => boolean;
  /** For a message about code that a later stage can change again. It is asked of the final project. */
  finalMessage?: (project: Project) => Message;
}

/** A manual finding of an earlier stage, at its place in the current text. */
export interface Reported extends Pick<Finding, 'transform' | 'reason' | 'message'> {
  at: Place;
  amend(change: Partial<Pick<Finding, 'message' | 'checkedBy'>>): void;
}

export interface Transform<Settings> {
  id: string;
  /** Its name in `after`, if it is a side step of a transform that has work to do at several points. */
  step?: string;
  /** The ids of the transforms of its phase whose edits it has to see. */
  after?: readonly string[];
  /** Every message that it can report. */
  messages: Messages;
  /** `needed`: leaving it out breaks what the others did, which is reported. `always`: it cannot be left out. */
  role?: 'needed' | 'always';
  /** The changes in other files depend on its edits, so it is reported as left out if `--ignore` covers its file. */
  servesOtherFiles?: boolean;
  /** Its edits are the whole change: the imports that they leave unused stay. */
  isVerbatim?: boolean;
  /** It gets the text as the formatter leaves it, and what it reports counts also in a file that may not change. */
  judgesResult?: boolean;
  run(project: Project, settings: Settings, reported?: () => Reported[]): Observation[] | Promise<Observation[]>;
}

/** The transforms of a stage see one parse of the project. */
export type Stage<Settings> = readonly Transform<Settings>[];

export const placeOf = (at: ts.Node | Place): Place =>
  'offset' in at ? at : { file: at.getSourceFile().fileName, offset: at.getStart() };

type At = Observation['at'];

export const fixed = (at: At, message: Message, fix: Fix): Observation => ({ at, level: 'fixed', ...message, fix });

export const review = (at: At, message: Message, fix?: Fix): Observation => ({
  at,
  level: 'review',
  ...message,
  ...(fix && { fix }),
});

export const manual = (at: At, message: Message): Observation => ({ at, level: 'manual', ...message });
