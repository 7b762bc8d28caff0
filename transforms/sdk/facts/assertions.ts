// What a test asserts of a value, in the words of `expect`, chai or `node:assert`.
import { ts } from '../../../src/engine/syntax/compiler.js';

/** Whether a call is inside `expect(…).rejects`, `assert.rejects(…)` or the like. */
export const isExpectedToReject = (call: ts.Node): boolean =>
  /\b(rejects|rejected(With)?|throwsAsync)\b|\.catch\(/.test(ts.findAncestor(call, ts.isStatement)!.getText());
