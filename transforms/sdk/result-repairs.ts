// Finds the best repair of each result that the checker accepts. One that fails gives way to the next, and last to a cast.
import { getOrCreate, unique } from '../../src/engine/collections.js';
import { isIgnoredByComment } from '../../src/engine/comment-markers.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf, isInlineFunction, returnedBy } from '../../src/engine/syntax/nodes.js';
import type { Fix } from '../../src/engine/transform.js';
import { moduleGraphOf } from '../../src/mcp/module-graph.js';
import { isV1 } from '../../src/mcp/sdk/routes.js';
import { isAccepted, slotOf, takesRequest, verdictOn } from './facts/handler-assignability.js';
import { SourceTracer, type Source } from './facts/result-sources.js';
import { TypeCheck } from './facts/type-check.js';
import { isPromise } from './facts/assignability.js';
import { SpeculativeCheck, filesAffectedBy } from './facts/speculative-check.js';
import type { TypedHandler } from './facts/typed-results.js';
import { castResult } from './result-casts.js';
import { annotate, cast, plainType, sdkType } from './result-edits.js';

export type RepairKind = 'literal-type' | 'result-annotation' | 'result-cast' | 'unchecked-result';

export interface Repair {
  handler: TypedHandler;
  kind: RepairKind;
  fix: Fix;
}

/** What a handler returns in one place, or the handler as a whole. */
interface Result {
  handler: TypedHandler;
  node: ts.Expression;
  /** What to repair. Of no use once it is cast. */
  sources: Source[];
  cast?: 'result-cast' | 'unchecked-result';
}

/** With more literals than this, one annotation reads better. */
const FEW_LITERALS = 3;
/** With more files than this to edit, one cast is the smaller change. */
const FEW_FILES = 4;

const CAST_MAY_BE_A_MISTAKE = 2352;

export class RepairSearch {
  private check: TypeCheck;
  private results: Result[];
  private readonly files: string[];
  /** For each source, the repairs that are still to be tried, best first. */
  private readonly choices = new Map<Source, (RepairKind | undefined)[]>();
  private readonly tracer: SourceTracer;

  /** The handlers are of one package, and share the options. `packages` are shipped types to load besides the SDK's. */
  constructor(
    private readonly project: Project,
    private readonly options: ts.CompilerOptions,
    private readonly handlers: readonly TypedHandler[],
    transformId: string,
    packages: readonly string[] = [],
  ) {
    this.files = unique([...handlers.flatMap(({ call, module }) => [fileOf(call), module]), ...packages]);
    this.check = new TypeCheck(project, options, this.files);
    const owner = project.packageOf(this.files[0]!);
    const graph = moduleGraphOf(project);
    // Where a server stays on v1, the planner holds files that we cannot name here.
    const hasHeldFiles = graph.sources.some(
      ({ fileName }) => project.packageOf(fileName) === owner && graph.modulesNamedBy(fileName).some(isV1),
    );
    this.tracer = new SourceTracer(this.check, (node) => {
      const [file, source] = [fileOf(node), node.getSourceFile()];
      return (
        project.sources.get(file) === source &&
        project.packageOf(file) === owner &&
        !project.isIgnored(file) &&
        !isIgnoredByComment(source, node.getStart(), transformId) &&
        (!hasHeldFiles || this.files.includes(file))
      );
    });
    this.results = handlers
      .filter((handler) => !isAccepted(this.check, handler))
      .flatMap((handler) => this.mismatchesOf(handler));
  }

  get hasUncheckedResults(): boolean {
    return this.results.some(({ cast }) => cast === 'unchecked-result');
  }

  repairs(): Repair[] {
    const files = unique([
      ...this.files,
      ...this.activeSources().flatMap((source) => filesAffectedBy(this.project, source.node)),
    ]);
    if (files.length > this.files.length) this.check = new TypeCheck(this.project, this.options, files);
    const checkWith = (edited: ReadonlyMap<string, string>): TypeCheck =>
      new TypeCheck(this.project, this.options, files, edited);
    while (this.results.length > 0) {
      const repairs = this.currentRepairs();
      const speculative = new SpeculativeCheck(
        this.check,
        repairs.flatMap(({ fix }) => fix),
        checkWith,
      );
      if (
        !this.dropMismatches(speculative) &&
        !this.dropMismatchedHandlers(speculative) &&
        !this.dropHarmful(speculative)
      )
        return repairs;
    }
    return [];
  }

  private mismatchesOf(handler: TypedHandler): Result[] {
    const fn = handler.handler;
    if (!takesRequest(this.check, handler)) return [{ handler, node: fn, sources: [], cast: 'unchecked-result' }];
    const returned = isInlineFunction(fn) && !fn.type ? returnedBy(fn) : [];
    const mismatches = returned.filter((value) => verdictOn(this.check, handler, value, false) !== 'fits');
    if (mismatches.length > 0) return mismatches.map((value) => this.resultAt(handler, value, [value], fn));
    const inner = ts.isCallExpression(fn) ? fn.arguments.find(isInlineFunction) : undefined;
    const declaration = inner ?? this.check.typeOf(fn).getCallSignatures()[0]?.getDeclaration();
    const isInferred = declaration && (declaration === fn || !declaration.type) && this.tracer.isEditable(declaration);
    return [this.resultAt(handler, fn, isInferred ? returnedBy(declaration) : [], declaration ?? fn)];
  }

  /** `values` are what the function `owner` returns for this result. */
  private resultAt(handler: TypedHandler, node: ts.Expression, values: ts.Expression[], owner: ts.Node): Result {
    const slot = slotOf(this.check, handler);
    if (verdictOn(this.check, handler, node, node === handler.handler) === 'uncertain')
      return { handler, node, sources: [], cast: 'unchecked-result' };
    const sources = values.length > 0 ? this.tracer.sourcesOf(values, slot, owner) : undefined;
    const files = unique(sources?.filter(({ hasObjects }) => hasObjects).map((source) => fileOf(source.node)) ?? []);
    const { isTest } = moduleGraphOf(this.project);
    const isForTestAlone = isTest(fileOf(node)) && !files.every(isTest);
    if (!sources || files.length > FEW_FILES || isForTestAlone)
      return { handler, node, sources: [], cast: 'result-cast' };
    return { handler, node, sources: unique([...sources, this.tracer.sourceAt(owner, slot)]) };
  }

  /** `undefined` leaves the source as it is, for the repairs of the sources inside it to fix. */
  private choicesFor(source: Source): (RepairKind | undefined)[] {
    return getOrCreate(this.choices, source, () => {
      const { node, literals, written, hasObjects } = source;
      const annotation = written && !ts.isSetAccessor(node) ? (['result-annotation'] as const) : [];
      if ((node as ts.HasType).type) return [...annotation];
      if (literals.size === 0) return hasObjects || ts.isFunctionLike(node) ? [undefined, ...annotation] : [];
      return literals.size > FEW_LITERALS ? [...annotation, 'literal-type'] : ['literal-type', ...annotation];
    });
  }

  private activeSources(): Source[] {
    return unique(this.results.flatMap(({ sources, cast }) => (cast ? [] : sources)));
  }

  private currentRepairs(): Repair[] {
    const ofSources = this.activeSources().flatMap((source): Repair[] => {
      const { handler } = this.results.find(({ sources, cast }) => !cast && sources.includes(source))!;
      const [kind] = this.choicesFor(source);
      const { node, literals, written } = source;
      if (kind === 'literal-type')
        return [{ handler, kind, fix: [...literals].flatMap((literal) => cast(literal, plainType('const'))) }];
      if (!kind) return [];
      const type = this.check.typeOf(node);
      const isAsync = isPromise((ts.isFunctionLike(node) && type.getCallSignatures()[0]?.getReturnType()) || type);
      return [{ handler, kind, fix: annotate(node, sdkType(node, handler.module, written!), isAsync) }];
    });
    const casts = this.results.flatMap((result) =>
      result.cast
        ? [
            {
              handler: result.handler,
              kind: result.cast,
              fix: castResult(this.check, result.handler, result.node, result.cast === 'unchecked-result'),
            },
          ]
        : [],
    );
    return [...ofSources, ...casts];
  }

  private isAnnotated(node: ts.Node): boolean {
    return this.activeSources().some(
      (source) => source.node === node && this.choicesFor(source)[0] === 'result-annotation',
    );
  }

  /** The next choice for the innermost of the sources that have one. Without any, the results are cast. */
  private tryNextRepair(results: readonly Result[]): void {
    const advanced = new Set<Source>();
    for (const result of results) {
      const open = result.sources.filter((source) => advanced.has(source) || this.choicesFor(source).length > 1);
      const repaired = open.filter((source) => advanced.has(source) || this.choicesFor(source)[0]);
      const constants = open.filter(({ node }) => node !== result.handler.handler);
      const next = [repaired, constants.filter(({ hasObjects }) => hasObjects).slice(-1), open.slice(-1)].find(
        ({ length }) => length > 0,
      );
      if (!next) result.cast = 'result-cast';
      for (const source of next ?? []) {
        if (!advanced.has(source)) this.choicesFor(source).shift();
        advanced.add(source);
      }
    }
  }

  private dropMismatches(speculative: SpeculativeCheck): boolean {
    const mismatches = this.results.filter(
      ({ handler, node, cast }) =>
        !cast &&
        !this.isAnnotated(handler.handler) &&
        verdictOn(speculative.after, handler, speculative.counterpartOf(node), node === handler.handler) !== 'fits',
    );
    this.tryNextRepair(mismatches);
    return mismatches.length > 0;
  }

  /** Results that fit one by one can fail together, and a handler can also end with none. */
  private dropMismatchedHandlers(speculative: SpeculativeCheck): boolean {
    const mismatches = unique(this.results.map(({ handler }) => handler)).filter(
      (handler) =>
        !this.results.some(({ node, cast }) => cast && node === handler.handler) &&
        verdictOn(speculative.after, handler, speculative.counterpartOf(handler.handler), true) !== 'fits',
    );
    for (const handler of mismatches) {
      const whole: Result = { handler, node: handler.handler, sources: [], cast: 'unchecked-result' };
      this.results = [...this.results.filter((result) => result.handler !== handler), whole];
    }
    return mismatches.length > 0;
  }

  /** Drops the repairs that bring an error, or that may bring one for the user's compiler. */
  private dropHarmful(speculative: SpeculativeCheck): boolean {
    const repaired = this.activeSources().filter((source) => this.choicesFor(source)[0]);
    const casts = this.results.filter(({ cast }) => cast === 'result-cast');
    const covers = (node: ts.Node, file: string, offset: number): boolean =>
      fileOf(node) === file && node.getStart() <= offset && offset <= node.end;
    // The mismatch that is being repaired must not excuse an error in the same place.
    const isMismatch = ({ file, start = 0, messageText }: ts.Diagnostic): boolean =>
      this.handlers.some(({ handler }) => covers(handler, file!.fileName, start)) &&
      /assignable|missing|overload|known properties|in common/.test(ts.flattenDiagnosticMessageText(messageText, ''));
    const files = unique([
      ...casts.map(({ node }) => fileOf(node)),
      ...repaired.flatMap((found) => filesAffectedBy(this.project, found.node)),
    ]);
    const [harmful, refused] = [new Set<Source>(), new Set<Result>()];
    for (const file of files) {
      const suspects = repaired.filter((source) => filesAffectedBy(this.project, source.node).includes(file));
      const annotated = suspects.filter((source) => this.choicesFor(source)[0] === 'result-annotation');
      const uses = suspects.length > 0 ? speculative.uncheckableUsesIn(file, annotated.length > 0) : [];
      const problems = [
        ...speculative.newErrorsIn(file, isMismatch),
        ...uses.map((use) => ({ offset: use.getStart(), code: 0 })),
      ];
      for (const { offset, code } of problems) {
        const failed = casts.find(({ node }) => code === CAST_MAY_BE_A_MISTAKE && covers(node, file, offset));
        const around = annotated.filter(({ node }) => covers(node, file, offset)).slice(-1);
        if (failed) refused.add(failed);
        else
          for (const source of [around, annotated, suspects].find(({ length }) => length > 0) ?? [])
            harmful.add(source);
      }
    }
    for (const result of refused) result.cast = 'unchecked-result';
    for (const source of harmful) this.choicesFor(source).shift();
    return harmful.size + refused.size > 0;
  }
}
