// What the compiler finds wrong with one file.
import type { Project } from '../../../src/engine/project.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { isInvocation, type Invocation } from '../../../src/engine/syntax/nodes.js';
import { isChanged } from './changes.js';
import { deprecationsIn, forbidsDeprecated } from './deprecations.js';
import { isCausedByMissingTypes } from './missing-types.js';
import { nodeAround } from './positions.js';

export interface CompilerError {
  program: ts.Program;
  source: ts.SourceFile;
  start: number;
  end: number;
  code: number;
  /** The compiler's own words, from what is wrong to why. */
  lines: string[];
}

export const withoutLayout = (code: string): string => code.replace(/[\s,;'"]/g, '');

/** The code that an error marks. */
export const markedBy = ({ source, start, end }: CompilerError): string => withoutLayout(source.text.slice(start, end));

const NOT_ASSIGNABLE = [2322, 2345, 2353, 2589, 2739, 2740, 2741, 2769];

/** The call that fits no signature. The compiler marks its name or an argument, by how many signatures there are. */
export const mismatchedCallOf = ({ source, start, end, code }: CompilerError): Invocation | undefined =>
  NOT_ASSIGNABLE.includes(code)
    ? (ts.findAncestor(nodeAround(source, start, end).parent, (node) =>
        ts.isStatement(node) ? 'quit' : isInvocation(node),
      ) as Invocation | undefined)
    : undefined;

/** Declarations are slow to work out, so they are only for the files that have changed. */
export function errorsIn(project: Project, program: ts.Program, file: string): CompilerError[] {
  const source = program.getSourceFile(file);
  if (!source) return [];
  const diagnostics = [
    ...program.getSyntacticDiagnostics(source),
    ...program.getSemanticDiagnostics(source),
    ...(isChanged(project, file) && program.getCompilerOptions().declaration
      ? program.getDeclarationDiagnostics(source)
      : []),
  ].filter(({ file: about, category }) => about === source && category === ts.DiagnosticCategory.Error);
  return [...diagnostics, ...(forbidsDeprecated(project, file) ? deprecationsIn(program, source) : [])]
    .map(({ start = 0, length = 0, code, messageText }) => ({
      program,
      source,
      start,
      end: start + length,
      code,
      lines: ts.flattenDiagnosticMessageText(messageText, '\n').split('\n'),
    }))
    .filter((error) => !isCausedByMissingTypes(error));
}
