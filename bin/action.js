import { runAction } from '../dist/programs/cli/action.js';

process.exitCode = await runAction();
