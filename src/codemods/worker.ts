// The thread behind bin/jscodeshift.cjs. Each job comes with the port for its answer.
import { parentPort, type MessagePort } from 'node:worker_threads';
import { messageOf } from '../engine/errors.js';
import { logSafe } from '../report/text.js';
import { rewriteFile, type Job } from './single-file.js';

parentPort!.on('message', ({ job, port }: { job: Job; port: MessagePort }) =>
  rewriteFile(job).then(
    ({ source, notes }) => port.postMessage({ source, notes: notes.map(logSafe) }),
    (error: unknown) => port.postMessage({ problem: logSafe(messageOf(error)) }),
  ),
);
