// For `jscodeshift -t`. Its runner sends every module that loads here through Babel, so the work is done in a thread.
const { once } = require('node:events');
const path = require('node:path');
const { MessageChannel, Worker } = require('node:worker_threads');

let worker;

module.exports = async function transform(file, api, options = {}) {
  worker ??= new Worker(path.join(__dirname, '../dist/programs/codemods/worker.js'));
  worker.unref();
  const { port1, port2: port } = new MessageChannel();
  worker.postMessage({ job: { path: file.path, source: file.source, isDry: Boolean(options.dry) }, port }, [port]);
  const [{ source, notes, problem }] = await once(port1, 'message');
  port1.close();
  if (problem) throw new Error(problem);
  for (const note of notes) api.report(note);
  return source;
};
