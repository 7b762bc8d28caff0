// The options of the `@tsconfig/*` bases that bear on errors, so that a config which extends one reads the same before an install.

const COMMON = { strict: true, esModuleInterop: true, skipLibCheck: true };

const forNode = (library: string, module: string): object => ({
  ...COMMON,
  lib: [library],
  target: 'es2022',
  module,
  types: ['node'],
});

const BASES = new Map<string | undefined, object>([
  ['recommended', { ...COMMON, target: 'es2016', module: 'commonjs' }],
  ['node16', forNode('es2021', 'node16')],
  ['node18', forNode('es2023', 'node16')],
  ['node20', forNode('es2023', 'nodenext')],
  ['node22', forNode('es2024', 'nodenext')],
  ['node24', forNode('es2024', 'nodenext')],
  [
    'strictest',
    {
      ...COMMON,
      allowUnusedLabels: false,
      allowUnreachableCode: false,
      exactOptionalPropertyTypes: true,
      isolatedModules: true,
      noFallthroughCasesInSwitch: true,
      noImplicitOverride: true,
      noImplicitReturns: true,
      noPropertyAccessFromIndexSignature: true,
      noUncheckedIndexedAccess: true,
      noUnusedLocals: true,
      noUnusedParameters: true,
    },
  ],
]);

/** The text of the base that a path in node_modules names. */
export function publishedBaseAt(file: string): string | undefined {
  const compilerOptions = BASES.get(/\/node_modules\/@tsconfig\/([\w-]+)\/tsconfig\.json$/.exec(file)?.[1]);
  return compilerOptions && JSON.stringify({ compilerOptions });
}
