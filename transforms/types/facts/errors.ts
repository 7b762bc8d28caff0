// What the compiler finds wrong with one file.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { comesOfMissingTypes } from './missing-types.js';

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

/** Declarations are slow to work out, so they are only for the files that `isChanged`. */
export function errorsIn(program: ts.Program, file: string, isChanged: boolean): CompilerError[] {
  const source = program.getSourceFile(file);
  if (!source) return [];
  const diagnostics = [
    ...program.getSyntacticDiagnostics(source),
    ...program.getSemanticDiagnostics(source),
    ...(isChanged && program.getCompilerOptions().declaration ? program.getDeclarationDiagnostics(source) : []),
  ];
  return diagnostics
    .filter(({ file: about, category }) => about === source && category === ts.DiagnosticCategory.Error)
    .map(({ start = 0, length = 0, code, messageText }) => ({
      program,
      source,
      start,
      end: start + length,
      code,
      lines: ts.flattenDiagnosticMessageText(messageText, '\n').split('\n'),
    }))
    .filter((error) => !comesOfMissingTypes(error));
}
