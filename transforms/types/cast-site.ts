// What the repairs that add a cast share: the node of an error, and the SDK's name for the type that is wanted there.
import { memoize } from '../../src/engine/collections.js';
import type { Message } from '../../src/engine/messages.js';
import { join } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { parseSource } from '../../src/engine/syntax/parse.js';
import { setNeighbours } from '../../src/engine/syntax/style.js';
import { fixed, type Fix } from '../../src/engine/transform.js';
import { CLIENT, SERVER } from '../../src/mcp/sdk/routes.js';
import { entryOf, isShipped } from '../../src/mcp/types/shipped.js';
import type { TypeName } from '../sdk/facts/result-sources.js';
import { membersOf } from '../sdk/facts/assignability.js';
import { sdkType, type WrittenType } from '../sdk/result-edits.js';
import type { CompilerError } from './facts/errors.js';
import type { Response } from './facts/new-errors.js';
import { nodeAround } from './facts/positions.js';
import type { Repair } from './repairs.js';

const parsedAgain = memoize(({ fileName, text }: ts.SourceFile) => parseSource(fileName, text) as ts.SourceFile);

/** Whether a type is one of the objects that the protocol defines. */
export const isOfSdk = (type: ts.Type): boolean =>
  type.getSymbol()?.declarations?.some((node) => isShipped(node.getSourceFile()) && ts.isTypeLiteralNode(node)) ??
  false;

/** Parentheses around what this reads from would end an optional chain, so that it would run on `undefined`. */
export const continuesChain = (node: ts.Node): boolean =>
  ts.isOptionalChain(node) && (ts.isNonNullExpression(node) || !node.questionDotToken);

const keysOf = (type: ts.Type): string =>
  String(
    type
      .getProperties()
      .map(({ name }) => name)
      .sort(),
  );

export class CastSite {
  /** What the error marks, in the checker's tree. */
  readonly node: ts.Node;
  readonly checker: ts.TypeChecker;
  private readonly tree: ts.SourceFile;

  constructor(
    private readonly project: Project,
    readonly error: CompilerError,
  ) {
    const { program, source, start, end } = error;
    this.node = nodeAround(source, start, end);
    this.checker = program.getTypeChecker();
    this.tree = project.sources.get(source.fileName) ?? parsedAgain(source);
    if (!project.sources.has(source.fileName)) setNeighbours(this.tree, () => project.sources.values());
  }

  /** The same node in the tree that edits are made from. */
  editable<Found extends ts.Node>(node: Found): Found {
    return ts.findAncestor(nodeAround(this.tree, node.getStart(), node.end), ({ kind }) => kind === node.kind) as Found;
  }

  /** The first of some types of the SDK that an expression is asked to have. */
  wantedOf(value: ts.Expression, names: readonly TypeName[]): { type: ts.Type; written: WrittenType } | undefined {
    const { checker } = this;
    const module = this.sdkModule();
    const context = checker.getContextualType(value);
    if (!module || !context) return undefined;
    const exports = checker.getSymbolAtLocation(this.error.program.getSourceFile(entryOf(module))!)!;
    const given = checker.getWidenedType(checker.getTypeAtLocation(value));
    for (const name of names) {
      const whole = checker.getDeclaredTypeOfSymbol(checker.tryGetMemberInModuleExports(name.name, exports)!);
      const type = name.key === undefined ? whole : checker.getTypeOfSymbol(whole.getProperty(name.key)!);
      const wanted = membersOf(context)
        .flatMap((kind) => (name.isList ? (kind.getNumberIndexType() ?? []) : kind))
        .filter(isOfSdk);
      const isWanted = wanted.some((kind) => keysOf(kind) === keysOf(type) && checker.isTypeAssignableTo(type, kind));
      if (isWanted && (wanted.length === 1 || checker.isTypeAssignableTo(given, type)))
        return { type, written: sdkType(this.editable(value), module, name) };
    }
    return undefined;
  }

  /** One that the package depends on already, since its manifest is written by now. */
  private sdkModule(): string | undefined {
    const { fileName, text } = this.tree;
    const manifest = this.project.texts.get(join(this.project.packageOf(fileName).dir, 'package.json')) ?? '';
    const loaded = [SERVER, CLIENT].filter((name) => this.error.program.getSourceFile(entryOf(name)));
    return loaded.find((name) => text.includes(name)) ?? loaded.find((name) => manifest.includes(`"${name}"`));
  }
}

/** Errors that ask for the same edits are repaired once. */
export const castRepair = (
  codes: readonly number[],
  mayApply: Repair['mayApply'],
  repairOne: (site: CastSite) => [Message, Fix] | undefined,
): Repair => ({
  mayApply,
  apply(project, errors) {
    const byFix = new Map<string, Response>();
    for (const error of errors.filter(({ code }) => codes.includes(code))) {
      const repaired = repairOne(new CastSite(project, error));
      if (!repaired) continue;
      const key = JSON.stringify(repaired[1]);
      const observation = fixed({ file: error.source.fileName, offset: error.start }, ...repaired);
      byFix.set(key, { observation, errors: [...(byFix.get(key)?.errors ?? []), error] });
    }
    return [...byFix.values()];
  },
});
