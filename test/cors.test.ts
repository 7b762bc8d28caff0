import { expect, test } from 'vitest';
import { fixture } from './support/fixtures.js';
import { expressHost, outcomeOf } from './support/hosts.js';
import { migrate } from './support/projects.js';

const CORS = "cors({ allowedHeaders: ['Content-Type'] })";
const ALLOW = "res.setHeader('Access-Control-Allow-Headers', 'Content-Type')";

const isExtended = async (code: string) =>
  (await outcomeOf('cors', expressHost({ end: `${code}\napp.listen(80);` }))).code.includes('Mcp-Method');

test.each([
  `app.use(${CORS});`,
  `app.use('/', ${CORS});`,
  `let names: any = ['Content-Type'];\nif (Array.isArray(names)) names = names.join(', ');\napp.use(cors({ allowedHeaders: names }));`,
  `app.options('/MCP/', ${CORS});`,
  `app.options('/{*any}', ${CORS});`,
  `app.options('/:name', ${CORS});`,
  `app.options(['/files', '/mcp'], ${CORS});`,
  `app.use(process.env.BASE!, ${CORS});`,
  `const shared = ${CORS};\napp.use('/files', shared);\napp.use('/mcp', shared);`,
  `const router = express.Router();\nrouter.options('/', ${CORS});\napp.use('/mcp', router);`,
  `const outer = express();\nouter.use(${CORS});\nouter.use('/v1', app);`,
  `app.use((req, res, next) => {\n  if (req.path.startsWith('/m')) ${ALLOW};\n  next();\n});`,
  `app.use((req, res, next) => {\n  if (req.path === '/files') return next();\n  ${ALLOW};\n  next();\n});`,
])("a list that MCP's route can meet is extended: %s", async (code) => {
  expect(await isExtended(code)).toBe(true);
});

test.each([
  `app.use('/files', ${CORS});`,
  `app.use('/mcp-docs', ${CORS});`,
  `app.options('/files/:name', ${CORS});`,
  `function allow(res: express.Response) {\n  ${ALLOW};\n}\napp.get('/files', (_req, res) => allow(res));`,
  `const router = express.Router();\nrouter.use(${CORS});\napp.use('/admin', router);`,
  `const step0 = (res) => ${ALLOW};
${Array.from({ length: 40 }, (_, n) => `const step${n + 1} = (res) => [step${n}(res), step${n}(res)];`).join('\n')}
app.use((req, res, next) => {\n  if (req.path === '/files') step40(res);\n  next();\n});`,
  `const admin = express();\nadmin.use(${CORS});\nadmin.listen(81);`,
  `app.use((req, res, next) => {\n  if (req.path === '/files') ${ALLOW};\n  next();\n});`,
])('a list of other routes stays: %s', async (code) => {
  expect(await isExtended(code)).toBe(false);
});

test.each([
  ['`${process.env.ALLOWED_HEADERS}, MCP-Protocol-Version, Mcp-Method, Mcp-Name`', ''],
  ['process.env.ALLOWED_HEADERS', '// mcp-migrate-ignore cors\n'],
  ['undefined', ''],
])('a list that is not in the code is no manual work as %s, after %j', async (list, comment) => {
  const { input } = fixture('cors/declines-open-and-hidden-lists');
  const code = input['src/index.ts']
    .replace('process.env.ALLOWED_HEADERS', list)
    .replace("app.use('/mcp'", `${comment}$&`);
  expect((await migrate({ ...input, 'src/index.ts': code })).plan.verdict).not.toBe('manual');
});
