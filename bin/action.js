import { runAction } from '../dist/src/cli/action.js';

process.exitCode = await runAction();
