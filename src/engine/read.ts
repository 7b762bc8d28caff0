import { isUtf8 } from 'node:buffer';
import fs from 'node:fs';
import { messageOf } from './errors.js';

const MAX_FILE_BYTES = 4 * 1024 * 1024;
export const BYTE_ORDER_MARK = '\uFEFF';

export type Defect = 'too-big' | 'not-utf8' | 'outside-link' | 'cannot-read' | 'syntax-error' | 'too-deep';

/** A file that is left alone. `text` is as much as could be made out: enough to tell whether it matters. */
export interface Unreadable {
  defect: Defect;
  detail: string;
  text: string;
  offset?: number;
}

function head(file: string): string {
  const descriptor = fs.openSync(file, 'r');
  try {
    const bytes = Buffer.alloc(MAX_FILE_BYTES);
    return bytes.toString('latin1', 0, fs.readSync(descriptor, bytes));
  } finally {
    fs.closeSync(descriptor);
  }
}

export function readText(file: string, maxBytes: number = MAX_FILE_BYTES): string | Unreadable {
  try {
    if (fs.statSync(file).size > maxBytes)
      return { defect: 'too-big', detail: `is larger than ${maxBytes / 1024 / 1024} MiB`, text: head(file) };
    const bytes = fs.readFileSync(file);
    if (isUtf8(bytes)) return bytes.toString();
    return { defect: 'not-utf8', detail: 'is not UTF-8', text: bytes.toString('latin1').replaceAll('\0', '') };
  } catch (error) {
    return { defect: 'cannot-read', detail: `cannot be read (${messageOf(error)})`, text: '' };
  }
}

export const withoutByteOrderMark = (text: string): string => (text.startsWith(BYTE_ORDER_MARK) ? text.slice(1) : text);
