#!/usr/bin/env node
import { main } from '../dist/programs/cli/main.js';

process.exitCode = await main(process.argv.slice(2));
