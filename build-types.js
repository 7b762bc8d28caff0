// Copies the declaration files that a run checks types with into dist/types, so that it needs nothing installed.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { globbySync } from 'globby';
import { ts } from 'ts-morph';
import { Revision } from './dist/src/engine/edits.js';
import { V1, V2_VERSIONS } from './dist/src/mcp/sdk/routes.js';

const OUT = 'dist/types';
const installed = (name) => path.resolve('node_modules', name);
const requireIn = (name) => createRequire(path.join(installed(name), 'package.json'));
const { getLibFiles } = requireIn('ts-morph')('@ts-morph/common');
// The SDK's own zod has the types of both majors.
const zod = requireIn('@modelcontextprotocol/server').resolve('zod/package.json');

const PACKAGES = [
  ...Object.keys(V2_VERSIONS).map((name) => [installed(name), 'dist/**/*.d.mts']),
  [installed(V1), 'dist/esm/{*,!(examples)/**/*}.d.ts'],
  [path.dirname(zod), '**/*.d.cts'],
  [installed('zod-to-json-schema'), 'dist/types/**/*.d.ts'],
  [installed('@types/node'), '**/*.d.ts'],
  [installed('undici-types'), '*.d.ts'],
];

function write(file, text) {
  fs.mkdirSync(path.dirname(path.join(OUT, file)), { recursive: true });
  fs.writeFileSync(path.join(OUT, file), text);
}

/** The SDK infers its message types from zod schemas, which takes each new checker most of a second. This spells them out. */
function withExpandedTypes(checker, source) {
  const inferred = source.statements
    .filter(ts.isTypeAliasDeclaration)
    .filter(({ typeParameters, type }) => !typeParameters && /<typeof \w+Schema\b/.test(type.getText()));
  const valuesIn = (type) => {
    const value = checker.isArrayType(type) ? type.getNumberIndexType() : type.getStringIndexType();
    return value?.isUnion() ? value.types : [];
  };
  const isJson = (type) => valuesIn(type).includes(type);
  const print = (type) => {
    if (type.isUnionOrIntersection()) return `(${type.types.map(print).join(type.isUnion() ? ' | ' : ' & ')})`;
    if (!(type.flags & ts.TypeFlags.Object)) return checker.typeToString(type);
    // Only those of JSON are recursive, and the SDK has names for them.
    if (isJson(type)) return `import('./index.mjs').${checker.isArrayType(type) ? 'JSONValue[]' : 'JSONObject'}`;
    if (checker.isArrayType(type)) return `${print(type.getNumberIndexType())}[]`;
    const members = [
      ...checker.getIndexInfosOfType(type).map((info) => `[key: ${print(info.keyType)}]: ${print(info.type)}`),
      ...type.getProperties().map((member) => {
        const mark = member.flags & ts.SymbolFlags.Optional ? '?' : '';
        return `${JSON.stringify(member.name)}${mark}: ${print(checker.getTypeOfSymbol(member))}`;
      }),
    ];
    return `{ ${members.join('; ')} }`;
  };
  const edits = inferred.map(({ type }) => ({
    start: type.getStart(),
    end: type.end,
    text: print(checker.getTypeFromTypeNode(type)),
  }));
  return new Revision(source.text, edits).text;
}

const sdk = ts.createProgram(
  ['server', 'client'].map((name) => installed(`@modelcontextprotocol/${name}/dist/index.d.mts`)),
  { module: ts.ModuleKind.Preserve, exactOptionalPropertyTypes: true },
  Object.assign(ts.createCompilerHost({}, true), {
    getDefaultLibLocation: () => installed('typescript/lib'),
    getDefaultLibFileName: () => installed('typescript/lib/lib.esnext.d.ts'),
  }),
);

fs.rmSync(OUT, { recursive: true, force: true });
for (const [dir, declarations] of PACKAGES) {
  const { name, version, type, types, exports } = JSON.parse(fs.readFileSync(path.join(dir, 'package.json'), 'utf8'));
  write(`${name}/package.json`, JSON.stringify({ name, version, type, types, exports }));
  for (const file of globbySync([declarations, '[Ll][Ii][Cc][Ee][Nn]*'], {
    cwd: dir,
    ignore: ['node_modules', 'ts5*'],
  })) {
    const source = name in V2_VERSIONS && sdk.getSourceFile(path.join(dir, file));
    write(
      `${name}/${file}`,
      source ? withExpandedTypes(sdk.getTypeChecker(), source) : fs.readFileSync(path.join(dir, file)),
    );
  }
}
for (const { fileName, text } of getLibFiles()) write(`typescript/lib/${fileName}`, text);
write('typescript/LICENSE.txt', fs.readFileSync(installed('typescript/LICENSE.txt')));
