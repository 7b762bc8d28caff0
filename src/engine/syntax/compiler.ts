// `imports` in package.json gives this the types of ts-morph, and the code of `compiler-loader.ts`.
export { ts } from '#compiler';
