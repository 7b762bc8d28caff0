import fc from 'fast-check';
import { ts } from 'ts-morph';
import { expect, test } from 'vitest';
import { DataFile } from '../dist/src/engine/data-edits.js';
import { Revision } from '../dist/src/engine/edits.js';
import { isPasted, nodesOf, parseSource } from '../dist/src/engine/syntax/parse.js';
import { insertAt, renameReference, replace } from '../dist/src/engine/syntax/rewrite.js';
import { scopesOf } from '../dist/src/engine/syntax/scopes.js';
import { formatPatch } from '../dist/src/index.js';
import { FIXTURES } from './support/fixtures.js';
import { commitAll, git, migrate, readFiles, type Files } from './support/projects.js';

const SEED = 20260728;
const anyFixture = fc
  .constantFrom(...FIXTURES.map(({ title }) => title))
  .map((title) => FIXTURES.find((found) => found.title === title)!);

const mapFiles = (files: Files, change: (text: string, name: string) => string) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [name, change(text, name)]));

/** Edits each file that is code and parses. */
const editCode = (files: Files, editsFor) =>
  mapFiles(files, (text, name) => {
    const source = /\.[jt]s$/.test(name) && parseSource(name, text);
    return source && !('defect' in source) ? new Revision(text, editsFor(source)).text : text;
  });

function foundIn({ plan }) {
  return {
    verdict: plan.verdict,
    findings: plan.findings
      .map(({ file, line, level, transform, reason }) => `${file}:${line} ${level} ${transform} ${reason}`)
      .sort(),
  };
}

/** Gives every variable that other files cannot see a new name. The names are those that a guess would go by. */
function renamed(source: ts.SourceFile, pool: string[]) {
  const { bindings, names } = scopesOf(source);
  const free = pool.filter((name) => !names.has(name));
  return bindings.flatMap(({ declarations: [declaration, ...others], references }, index) => {
    const isVariable =
      ts.isVariableDeclaration(declaration) ||
      ts.isParameter(declaration) ||
      ts.isBindingElement(declaration) ||
      ts.isImportSpecifier(declaration);
    if (
      !isVariable ||
      // A renamed helper is the owner's edit, which a run names.
      isPasted(declaration) ||
      others.length > 0 ||
      ts.getCombinedModifierFlags(declaration) ||
      declaration.flags & ts.NodeFlags.JSDoc ||
      ts.getJSDocTags(declaration).length > 0
    )
      return [];
    if (
      ts.isImportSpecifier(declaration) &&
      !declaration.parent.parent.parent.getText().includes('@modelcontextprotocol')
    )
      return [];
    const name = free[index] ?? `v${index}`;
    const isShorthand =
      !declaration.propertyName &&
      (ts.isImportSpecifier(declaration) ||
        (ts.isBindingElement(declaration) &&
          ts.isObjectBindingPattern(declaration.parent) &&
          !declaration.dotDotDotToken));
    const atDeclaration = isShorthand
      ? insertAt(declaration, declaration.name.end, ts.isImportSpecifier(declaration) ? ` as ${name}` : `: ${name}`)
      : replace(declaration.name, name);
    return [atDeclaration, ...references.map((reference) => renameReference(reference, name))];
  });
}

test('renaming variables does not change what is found', async () => {
  const pool = [
    'extra',
    'ctx',
    'server',
    'transport',
    'client',
    'args',
    'request',
    'signal',
    'schema',
    'tool',
    'createServer',
    'serveStdio',
    'fromZod3',
  ];
  await fc.assert(
    fc.asyncProperty(anyFixture, fc.shuffledSubarray(pool), async ({ input, options, migration }, names) => {
      // A renamed variable in a helper is the owner's edit, which a run names.
      const variant = editCode(input, (source) =>
        source.fileName.includes('mcp-compat') ? [] : renamed(source, names),
      );
      // A name that clashes with a helper's sends the helper to a module.
      const besidesHelpers = ({ verdict, findings }) => [
        verdict,
        findings.filter((line) => !line.includes(' fixed helpers ')),
      ];
      expect(besidesHelpers(foundIn(await migrate(variant, options)))).toEqual(
        besidesHelpers(foundIn(await migration())),
      );
    }),
    { seed: SEED, numRuns: 160, endOnFailure: true },
  );
});

const layouts = fc.record({
  crlf: fc.boolean(),
  mark: fc.boolean(),
  doubleQuotes: fc.boolean(),
  indent: fc.constantFrom('  ', '    ', '\t'),
  finalNewline: fc.boolean(),
});

function laidOut(files: Files, { crlf, mark, doubleQuotes, indent, finalNewline }) {
  const requoted = editCode(files, (source) =>
    nodesOf(source)
      .filter((node) => doubleQuotes && ts.isStringLiteral(node))
      .map((node) => replace(node, JSON.stringify(node.text))),
  );
  return mapFiles(requoted, (text, name) => {
    const indented = /\.ya?ml$/.test(name)
      ? text
      : text.replace(/^( {2})+/gm, (blanks) => indent.repeat(blanks.length / 2));
    return (
      (mark ? '\uFEFF' : '') +
      (finalNewline ? indented : indented.replace(/\n$/, '')).replaceAll('\n', crlf ? '\r\n' : '\n')
    );
  });
}

test('line endings, byte-order marks, quotes and indentation do not change what is found', async () => {
  await fc.assert(
    fc.asyncProperty(anyFixture, layouts, async ({ input, options, migration }, layout) => {
      const variant = laidOut(input, { ...layout, finalNewline: true });
      expect(foundIn(await migrate(variant, options))).toEqual(foundIn(await migration()));
    }),
    { seed: SEED, numRuns: 160, endOnFailure: true },
  );
});

test.each(FIXTURES)(
  '$title, saved on Windows, gives the same text as on Linux',
  async ({ input, options, migration }) => {
    const asOnWindows = (text: string) => `\uFEFF${text.replace(/\r?\n/g, '\r\n')}`;
    const { changed } = await migration();
    // A deleted file has no text.
    const expected = mapFiles(changed, (text, name) => text && asOnWindows(text).slice(name in input ? 0 : 1));
    expect((await migrate(mapFiles(input, asOnWindows), options)).changed).toEqual(expected);
  },
);

test('git turns the patch into exactly the planned files, however they are laid out', async () => {
  await fc.assert(
    fc.asyncProperty(anyFixture, layouts, async ({ input, options }, layout) => {
      const { plan, after } = await migrate(laidOut(input, layout), options);
      fc.pre(plan.files.length > 0);
      git(commitAll(plan.cwd), ['apply', '--whitespace=nowarn'], formatPatch(plan));
      expect(readFiles(plan.cwd)).toEqual(after);
    }),
    { seed: SEED, numRuns: 30, endOnFailure: true },
  );
});

test('edits to JSON text give what the same edits to its value give', () => {
  const keys = fc.constantFrom('@a/b', 'b', 'c', 'zod');
  const steps = fc.array(fc.tuple(fc.constantFrom('dependencies', 'devDependencies'), keys, fc.option(fc.string())));
  fc.assert(
    fc.property(
      fc.dictionary(keys, fc.string(), { noNullPrototype: true }),
      fc.constantFrom('', '  ', '\t'),
      fc.boolean(),
      steps,
      (dependencies, indent, crlf, changes) => {
        const value = { name: 'shop', dependencies };
        const text = JSON.stringify(value, null, indent).replaceAll('\n', crlf ? '\r\n' : '\n');
        const file = new DataFile('package.json', text);
        for (const [section, key, range] of changes) {
          if (range !== null) {
            file.set([section], key, range);
            value[section] = { ...value[section], [key]: range };
          } else if (key in (value[section] ?? {})) {
            file.remove([section], key);
            value[section] = Object.fromEntries(Object.entries(value[section]).filter(([other]) => other !== key));
            if (Object.keys(value[section]).length === 0) delete value[section];
          }
        }
        const edited = new Revision(text, file.edits()).text;
        expect(JSON.parse(edited)).toEqual(value);
        expect(edited).not.toMatch(crlf && indent ? /\r\r|[^\r]\n/ : /\r/);
      },
    ),
    { seed: SEED, numRuns: 500 },
  );
});
