import { expect, test } from 'vitest';
import { expressHost, outcomeOf } from './support/hosts.js';

const REFUSE = 'return void res.status(403).end();\n  next();';

test.each([
  { middleware: `if (req.headers.origin !== 'https://a.example') ${REFUSE}` },
  { middleware: "if (!req.get('Origin')) return next();\n  res.sendStatus(403);" },
  {
    top: "const isTrusted = ({ headers }: express.Request) => ['https://a.example'].includes(headers['origin'] ?? '');",
    middleware: `if (!isTrusted(req)) ${REFUSE}`,
  },
  { end: "app.use(cors({ origin: (origin, done) => done(origin ? new Error('No') : null) }));" },
])('a check of the origin is found: %j', async (parts) => {
  expect((await outcomeOf('origin', expressHost(parts))).reasons).toEqual([]);
});

test.each([
  {},
  { middleware: "if (req.headers.origin) res.set('Access-Control-Allow-Origin', req.headers.origin);\n  next();" },
  { middleware: `console.log(req.headers.origin);\n  if (!req.headers.authorization) ${REFUSE}` },
  { end: `app.use('/admin', (req, res, next) => {\n  if (req.headers.origin) ${REFUSE}\n});` },
])('what refuses no origin on this route is reported, for review: %j', async (parts) => {
  const { reasons, plan } = await outcomeOf('origin', expressHost(parts));
  expect([reasons, plan.verdict]).toEqual([['unchecked'], 'review']);
});
