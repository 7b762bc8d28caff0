import fs from 'node:fs';
import path from 'node:path';
import ts from 'typescript';
import { inject } from 'vitest';
import { ROOT, createProject, writeFiles, type Files } from './projects.js';

const V1 = '@modelcontextprotocol/sdk';

export function link(dir: string, name: string, source: string) {
  const target = path.join(dir, 'node_modules', name);
  fs.mkdirSync(path.dirname(target), { recursive: true });
  fs.symlinkSync(path.join(inject('packages'), source), target, 'junction');
}

/** SDK v1 shares the project's zod. Behind a link it would find this repository's zod 3. */
function copyV1(dir: string) {
  fs.cpSync(path.join(ROOT, 'node_modules', V1), dir, {
    recursive: true,
    filter: (file) => !/\.map$|examples$/.test(file),
  });
  const manifest = JSON.parse(fs.readFileSync(path.join(dir, 'package.json'), 'utf8'));
  // The compiler takes two packages of one name and version to be the same.
  writeFiles(dir, { 'package.json': JSON.stringify({ ...manifest, version: `${manifest.version}-zod4` }) });
  for (const name of Object.keys(manifest.dependencies))
    if (name !== 'zod' && !fs.existsSync(path.join(dir, 'node_modules', name))) link(dir, name, name);
}

/** Like an install of exactly what the manifest declares, from this repository's own packages. */
export function installed(files: Files) {
  const dir = createProject(files);
  const { dependencies, devDependencies, peerDependencies } = JSON.parse(files['package.json']);
  const declared: Files = { '@types/node': '', ...peerDependencies, ...devDependencies, ...dependencies };
  const hasZod4 = /^\D*4/.test(declared.zod ?? '');
  for (const name of Object.keys(declared)) {
    if (name === V1 && hasZod4) copyV1(path.join(dir, 'node_modules', V1));
    else link(dir, name, ['zod', 'express'].includes(name) && /^\D*4/.test(declared[name]) ? `${name}4` : name);
  }
  return dir;
}

/** Installs a project, and writes JavaScript beside its TypeScript. */
export function built(files: Files) {
  const dir = installed(files);
  const module = JSON.parse(files['package.json']).type === 'module' ? ts.ModuleKind.ES2022 : ts.ModuleKind.CommonJS;
  for (const [name, text] of Object.entries(files)) {
    if (!/(?<!\.d)\.ts$/.test(name)) continue;
    writeFiles(dir, {
      [name.replace(/ts$/, 'js')]: ts.transpileModule(text, {
        compilerOptions: { module, target: ts.ScriptTarget.ES2022, esModuleInterop: true },
      }).outputText,
    });
  }
  return dir;
}

/** The compiler's errors in each folder. One program checks them all, so that the SDK's types are read once. */
export function typeErrors(projects: { dir: string; files: Files }[], flags: ts.CompilerOptions = {}) {
  const sourcesOf = ({ dir, files }) =>
    Object.keys(files)
      .filter((name) => /\.[cm]?ts$/.test(name))
      .map((name) => path.join(dir, name));
  const program = ts.createProgram(projects.flatMap(sourcesOf), {
    strict: true,
    noUnusedLocals: true,
    declaration: true,
    skipLibCheck: true,
    esModuleInterop: true,
    target: ts.ScriptTarget.ES2022,
    module: ts.ModuleKind.NodeNext,
    types: ['node'],
    typeRoots: [path.join(ROOT, 'node_modules/@types')],
    ...flags,
  });
  return projects.map((project) =>
    sourcesOf(project)
      .flatMap((file) => program.getSemanticDiagnostics(program.getSourceFile(file)))
      .map(
        ({ file, start, messageText }) =>
          `${path.relative(project.dir, file!.fileName)}:${file!.getLineAndCharacterOfPosition(start!).line + 1} ${ts.flattenDiagnosticMessageText(messageText, '\n')}`,
      ),
  );
}
