import type { ts } from 'ts-morph';
import { groupBy, unique } from './collections.js';
import { isIgnoredByComment } from './comment-markers.js';
import { Draft, type Pin } from './draft.js';
import { EditSet, type Edit, type Range } from './edits.js';
import { MigrationError, TooComplexError } from './errors.js';
import { withForecasts, type ForecastResult, type Forecast } from './forecast.js';
import { ignoreMatcher, type IgnoreOptions } from './ignore-globs.js';
import { isWithin } from './paths.js';
import { byCodeUnit, verdictOf, worstFirst, type FileChange, type Finding, type Lines, type Plan } from './plan.js';
import { openProject, withoutPackageOf, type Project, type Relevance } from './project.js';
import { BYTE_ORDER_MARK } from './read.js';
import { finish } from './style/finish.js';
import { importEdits, orphanedImportEdits, type ImportRequest } from './syntax/imports.js';
import { placeOf, type Observation, type Reported, type Stage, type Transform } from './transform.js';
import { newWordsIn } from './words.js';
import { declaresDependencies, shown, type Workspace } from './workspace.js';

export interface Selection extends IgnoreOptions {
  only?: readonly string[] | undefined;
  skip?: readonly string[] | undefined;
}

type EditRange = Pick<Lines, 'words' | 'isImport'> & { from: Pin; to: Pin };

type DraftFinding = Pick<Finding, 'transform' | 'reason' | 'level' | 'message' | 'checkedBy'> & {
  blocks: Observation['blocks'];
  pin: Pin;
  edited: EditRange[];
  stillApplies: Observation['stillApplies'];
  finalMessage: Observation['finalMessage'];
};

type RequestedImport = ImportRequest & { by: DraftFinding };

const MAX_PASSES = 20;

/** One attempt at the whole migration, with some files held as they are. */
class Attempt<Settings> {
  readonly noted: DraftFinding[] = [];
  /** For each needed transform that was left out, the first place that it would have changed. */
  readonly omitted = new Map<string, DraftFinding>();
  readonly newlyHeld = new Set<string>();
  /** Why files are held. The next attempt may not get as far as finding these again. */
  readonly holding: DraftFinding[] = [];
  private formatted: Project['texts'] | undefined;

  /** `held` is undefined in a forecast, which goes on as if every finding that would hold files were fixed. */
  constructor(
    readonly draft: Draft,
    private readonly settings: Settings,
    private readonly isSelected: (transform: Transform<Settings>) => boolean,
    private readonly held: ReadonlySet<string> | undefined,
  ) {}

  /** Formats the files that have changed since it last did. */
  async format(): Promise<void> {
    const { draft, formatted } = this;
    const files = draft.changedFiles().filter((file) => draft.project.texts.get(file) !== formatted?.get(file));
    await finish(draft, files);
    this.formatted = draft.project.texts;
  }

  async runStage(stage: Stage<Settings>): Promise<void> {
    if (stage.some(({ judgesResult }) => judgesResult)) await this.format();
    for (let pass = 0; pass < MAX_PASSES; pass++) if (await this.runPass(stage)) return;
    throw new Error(`the fixes of ${stage.map(({ id }) => id).join(', ')} keep overlapping`);
  }

  /** The findings so far that no later stage has settled. */
  openFindings(): DraftFinding[] {
    return this.noted.filter(({ stillApplies }) => stillApplies?.(this.draft.project) ?? true);
  }

  private reported(): Reported[] {
    return this.openFindings()
      .filter(({ level }) => level === 'manual')
      .map((noted) => ({
        ...noted,
        at: this.draft.currentPlace(noted.pin),
        amend: (change) => Object.assign(noted, change),
      }));
  }

  /** Returns whether the stage is done: a fix that overlaps another waits for the next pass. */
  private async runPass(stage: Stage<Settings>): Promise<boolean> {
    const { project } = this.draft;
    const edits = new EditSet();
    const imports: RequestedImport[] = [];
    const remarks: DraftFinding[] = [];
    const taken: [DraftFinding, Edit][] = [];
    let done = true;
    for (const transform of stage) {
      for (const observation of await transform.run(project, this.settings, () => this.reported())) {
        if (!this.counts(transform, observation)) continue;
        const { fix } = observation;
        if (!fix) remarks.push(this.note(transform, observation));
        else if (!edits.add(fix.filter((part): part is Edit => 'start' in part))) done = false;
        else {
          const by = this.note(transform, observation);
          for (const part of fix) {
            if ('module' in part) imports.push({ ...part, by });
            else taken.push([by, part]);
          }
          this.noted.push(by);
          observation.onTaken?.();
        }
      }
    }
    if (this.newlyHeld.size > 0) return true;
    if (done) for (const remark of remarks) this.noted.push(remark);
    // The text of an edit may grow until the stage is over.
    for (const [by, edit] of taken) by.edited.push(...this.traceOf(edit));
    this.draft.apply(edits.byFile);
    if (!stage.some(({ isVerbatim }) => isVerbatim)) this.settleImports(project, imports, [...edits.byFile.keys()]);
    return done;
  }

  private settleImports(before: Project, requests: RequestedImport[], edited: string[]): void {
    const sourceOf = (file: string): ts.SourceFile => this.draft.project.sources.get(file)!;
    const added = new Map<string, Edit[]>();
    for (const [file, wanted] of groupBy(requests, (request) => request.file)) {
      const edits = importEdits(sourceOf(file), wanted);
      added.set(file, edits);
      const pins = edits.map((edit) => this.pinsOf(file, edit));
      for (const { by, local } of wanted)
        by.edited.push(...pins.map((range): EditRange => ({ ...range, words: [local], isImport: true })));
    }
    this.draft.apply(added);
    const known = edited.filter((file) => before.sources.has(file));
    this.draft.apply(
      new Map(known.map((file) => [file, orphanedImportEdits(before.sources.get(file)!, sourceOf(file))])),
    );
  }

  private counts(transform: Transform<Settings>, observation: Observation): boolean {
    const { project } = this.draft;
    const { file, offset } = placeOf(observation.at);
    const source = project.sources.get(file);
    if (source && isIgnoredByComment(source, offset, observation.transform ?? transform.id)) return false;
    if (transform.judgesResult && !observation.fix) return true;
    if (source && !project.packageOf(file).selected) return false;
    if (observation.holds) {
      for (const kept of observation.holds) if (this.held?.has(kept) === false) this.newlyHeld.add(kept);
      this.holding.push(this.note(transform, observation));
      return false;
    }
    const touched = observation.fix?.map((part) => part.file) ?? [];
    if (touched.some((changed) => this.held?.has(changed))) return false;
    // These findings describe the effects of a change, and a held file does not change.
    if (this.held?.has(file) && (observation.level === 'review' || transform.role === 'needed')) return false;
    const ignored = [file, ...touched].find(project.isIgnored);
    if (ignored === undefined && this.isSelected(transform)) return true;
    if (ignored !== undefined && !transform.servesOtherFiles) return false;
    if (transform.role !== undefined && observation.fix && !this.omitted.has(transform.id)) {
      const message =
        ignored === undefined
          ? `\`${transform.id}\` was left out of this run, and the other changes do not work without it. Run again with it, or make its changes by hand.`
          : `\`${transform.id}\` has to change ${shown(project, ignored)}, which is ignored, and the other changes do not work without that. Run again without ignoring it, or change it by hand.`;
      this.omitted.set(
        transform.id,
        this.note(transform, { at: observation.at, reason: 'left-out', level: 'manual', message }),
      );
    }
    return false;
  }

  private note({ id }: Transform<Settings>, observation: Observation): DraftFinding {
    const {
      at,
      reason,
      level,
      message,
      transform = id,
      stillApplies,
      finalMessage,
      holds,
      blocks = holds && 'sdk',
    } = observation;
    const pin = this.draft.pin(placeOf(at));
    return {
      transform,
      reason,
      level,
      message,
      blocks,
      stillApplies,
      finalMessage,
      pin,
      edited: [],
    };
  }

  /** The place of an edit, and that of any code which it moves. */
  private traceOf(edit: Edit): EditRange[] {
    const { file, start, end, moves } = edit;
    const replaced = this.draft.project.texts.get(file)?.slice(start, end) ?? '';
    return [
      { ...this.pinsOf(file, edit), words: newWordsIn(edit.text, replaced) },
      ...(moves ? [{ ...this.pinsOf(file, moves), words: [] }] : []),
    ];
  }

  private pinsOf(file: string, { start, end }: Range): Pick<EditRange, 'from' | 'to'> {
    const [from, to] = [start, Math.max(start, end - 1)].map((offset) => this.draft.pin({ file, offset }));
    return { from: from!, to: to! };
  }
}

function selector<Settings>(
  stages: readonly Stage<Settings>[],
  { only, skip = [] }: Selection,
): (transform: Transform<Settings>) => boolean {
  const ids = unique(stages.flat().map(({ id }) => id));
  const unknown = [...(only ?? []), ...skip].find((id) => !ids.includes(id));
  if (unknown !== undefined)
    throw new MigrationError(`There is no transform called "${unknown}". The transforms are: ${ids.join(', ')}.`);
  return ({ id, role }) => role === 'always' || ((only?.includes(id) ?? true) && !skip.includes(id));
}

const toFinding = (
  draft: Draft,
  { pin, edited, finalMessage, blocks, checkedBy, ...noted }: DraftFinding,
): Finding => ({
  transform: noted.transform,
  reason: noted.reason,
  level: noted.level,
  message: noted.message,
  ...finalMessage?.(draft.project),
  ...(blocks && { blocks }),
  ...(checkedBy && { checkedBy }),
  file: shown(draft.project, pin.file),
  ...draft.originalPosition(pin),
  migrated: draft.currentPosition(pin),
  edits: edited.map(({ from, to, ...written }) => ({
    ...written,
    file: shown(draft.project, from.file),
    first: draft.originalPosition(from).line,
    last: draft.originalPosition(to).line,
  })),
});

function toPlan(draft: Draft, noted: DraftFinding[], holding: Iterable<Finding>): Plan {
  const { project } = draft;
  const changed = draft.changedFiles().sort(byCodeUnit);
  const files = changed.map((file): FileChange => {
    const mark = project.withByteOrderMark.has(file) ? BYTE_ORDER_MARK : '';
    const before = project.original.get(file);
    return {
      path: shown(project, file),
      before: before === undefined ? undefined : mark + before,
      after: draft.deleted.has(file) ? '' : mark + project.texts.get(file)!,
      isDeleted: draft.deleted.has(file),
      outsidePaths: !project.targets.some((target) => isWithin(file, target)),
    };
  });
  const findings = [...holding, ...noted.map((found) => toFinding(draft, found))].sort(worstFirst);
  const manifests = changed.filter(declaresDependencies);
  const installIn = unique(manifests.map((file) => shown(project, project.packageOf(file).installRoot)));
  return { cwd: project.cwd, verdict: verdictOf(files, findings), files, findings, installIn };
}

/** The manual work that the stages find with nothing held, at its places in `real`. */
async function runForecast<Settings>(
  attempt: Attempt<Settings>,
  stages: readonly Stage<Settings>[],
  real: Draft,
): Promise<ForecastResult> {
  const { draft } = attempt;
  let isComplete = true;
  try {
    for (const stage of stages) await attempt.runStage(stage);
  } catch {
    // The stages have met code that a blocker normally keeps from them. That must not cost the user the plan.
    isComplete = false;
  }
  const findings = [...attempt.holding, ...attempt.openFindings()]
    .filter(({ level, pin }) => level === 'manual' && draft.project.original.has(pin.file))
    .map((noted) => toFinding(real, { ...noted, pin: draft.originalPin(noted.pin), edited: [] }));
  return { findings, isComplete };
}

/** Plans all the stages or, if they are given, some of them. What one plan has held stays held in the next. */
export type Planner<Settings> = (some?: readonly Stage<Settings>[]) => Promise<Plan>;

export function openPlanner<Settings>(
  workspace: Workspace,
  relevance: Relevance,
  allStages: readonly Stage<Settings>[],
  settings: Settings,
  selection: Selection,
  onProgress?: (step: string) => void,
  forecast?: Forecast<Settings>,
): Planner<Settings> {
  const isSelected = selector(allStages, selection);
  let project = openProject(workspace, ignoreMatcher(workspace, selection), relevance);
  const held = new Set<string>();
  const holding = new Map<string, Finding>();
  return async (stages = allStages) => {
    for (;;) {
      // A new object, so that no fact that an earlier attempt cached is reused.
      const attempt = new Attempt(new Draft({ ...project }), settings, isSelected, held);
      // A forecast need not repeat the stages that it shares with an attempt that holds nothing.
      const shared = held.size > 0 ? 0 : stages.findIndex((stage, index) => stage !== forecast?.stages[index]);
      let fork: Draft | undefined;
      try {
        for (const [index, stage] of stages.entries()) {
          onProgress?.(`Planning, step ${index + 1} of ${stages.length}`);
          if (index === shared) fork = attempt.draft.fork();
          if (attempt.newlyHeld.size === 0) await attempt.runStage(stage);
        }
      } catch (error) {
        if (!(error instanceof TooComplexError && project.sources.has(error.file))) throw error;
        project = withoutPackageOf(project, error);
        continue;
      }
      for (const found of attempt.holding.map((noted) => toFinding(attempt.draft, noted))) {
        const { transform, reason, file, line, column } = found;
        holding.set([transform, reason, file, line, column].join(), { ...found, migrated: { line, column } });
      }
      for (const file of attempt.newlyHeld) held.add(file);
      if (attempt.newlyHeld.size > 0) continue;

      const { draft, omitted } = attempt;
      const noted = attempt.openFindings();
      await attempt.format();
      const told = draft.changedFiles().length > 0 ? [...noted, ...omitted.values()] : noted;
      const plan = toPlan(draft, told, holding.values());
      if (!forecast || stages !== allStages || !plan.findings.some(({ blocks }) => blocks)) return plan;

      onProgress?.('Looking for the work that follows the blockers');
      const unblocked = new Attempt(fork!, settings, isSelected, undefined);
      return withForecasts(plan, await runForecast(unblocked, forecast.stages.slice(shared), draft), forecast, project);
    }
  };
}
