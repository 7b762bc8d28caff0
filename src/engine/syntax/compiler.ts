// An `import` of a CommonJS package makes Node scan it for its exports, which for this one takes 0.1 s.
// eslint-disable-next-line @typescript-eslint/no-require-imports
import morph = require('ts-morph');

export import ts = morph.ts;
