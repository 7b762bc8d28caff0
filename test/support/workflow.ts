// Runs steps as GitHub's runner does, with GitHub's own evaluator for expressions.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { Evaluator, Lexer, Parser, data } from '@actions/expressions';
import YAML from 'yaml';
import { ROOT, createProject, resultOf } from './projects.js';
import { ISOLATED } from './repositories.js';

export const readYaml = (name: string) => YAML.parse(fs.readFileSync(path.join(ROOT, name), 'utf8'));

export const ACTION = readYaml('action.yml');

function evaluate(expression: string, contexts) {
  const parsed = new Parser(new Lexer(expression).lex().tokens, Object.keys(contexts), []).parse();
  return new Evaluator(parsed, JSON.parse(JSON.stringify(contexts), data.reviver)).evaluate().coerceString();
}

const expand = (template: string, contexts) =>
  template.replace(/\$\{\{(.*?)\}\}/g, (_, expression) => evaluate(expression, contexts));

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object ?? {}).map(([name, value]) => [name, change(value)]));

/** One job. Its steps share a workspace, a summary and the PATH. */
export function startJob(workspace: string, { token = '', env = {} } = {}) {
  const RUNNER_TEMP = createProject({ summary: '', path: '' });
  const read = (name: string) => fs.readFileSync(path.join(RUNNER_TEMP, name), 'utf8');
  const lines = (name: string) => read(name).split('\n').filter(Boolean);

  async function run(step, contexts, more = {}) {
    fs.writeFileSync(path.join(RUNNER_TEMP, 'output'), '');
    fs.writeFileSync(path.join(RUNNER_TEMP, 'step.sh'), expand(step.run, contexts));
    const flags = step.shell === 'bash' ? ['--noprofile', '--norc', '-eo', 'pipefail'] : ['-e'];
    const child = spawn('bash', [...flags, path.join(RUNNER_TEMP, 'step.sh')], {
      cwd: path.resolve(workspace, expand(step['working-directory'] ?? '.', contexts)),
      env: {
        ...{ ...process.env, ...ISOLATED, ...env, ...more, RUNNER_TEMP },
        PATH: [...lines('path'), env.PATH ?? process.env.PATH].join(path.delimiter),
        GITHUB_PATH: path.join(RUNNER_TEMP, 'path'),
        GITHUB_OUTPUT: path.join(RUNNER_TEMP, 'output'),
        GITHUB_STEP_SUMMARY: path.join(RUNNER_TEMP, 'summary'),
        ...mapValues(step.env, (value) => expand(value, contexts)),
      },
    });
    const result = await resultOf(child);
    return { ...result, outputs: Object.fromEntries(lines('output').map((line) => line.split(/=(.*)/))) };
  }

  /** Our action, from the folder `home`. */
  async function use(given = {}, home = ROOT) {
    const github = { token, action_path: home };
    const inputs = { ...mapValues(ACTION.inputs, (input) => expand(input.default, { github })), ...given };
    const contexts = { github, inputs, env, steps: {} };
    let last;
    for (const step of ACTION.runs.steps) {
      if (last?.status || evaluate(step.if ?? 'true', contexts) !== 'true') continue;
      last = contexts.steps[step.id] = await run(step, contexts, { GITHUB_ACTION_PATH: home });
    }
    return { ...last, outputs: mapValues(ACTION.outputs, ({ value }) => expand(value, contexts)) };
  }

  return { run, use, summary: () => read('summary') };
}
