import js from '@eslint/js';
import tseslint from 'typescript-eslint';

export default tseslint.config(
  { ignores: ['dist', 'fixtures', '.scratch'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { files: ['**/*.js'], languageOptions: { globals: { process: 'readonly', console: 'readonly' } } },
  {
    files: ['assets/**'],
    languageOptions: { globals: { document: 'readonly', window: 'readonly', FormData: 'readonly' } },
  },
  {
    files: ['**/*.cjs'],
    languageOptions: { globals: { __dirname: 'readonly', require: 'readonly', module: 'writable' } },
    rules: { '@typescript-eslint/no-require-imports': 'off' },
  },
  {
    files: ['src/**', 'transforms/**', 'runtime/**'],
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-restricted-imports': [
        'error',
        { name: 'ts-morph', allowTypeImports: true, message: 'It loads slowly. Use src/engine/syntax/compiler.js.' },
      ],
    },
  },
  {
    // The helpers are also copied into files that have no semicolons.
    files: ['runtime/**'],
    rules: { 'no-restricted-syntax': ['error', 'ExpressionStatement > AssignmentExpression > ArrayPattern.left'] },
  },
);
