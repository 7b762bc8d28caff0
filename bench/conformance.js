// Runs the general scenarios of the official conformance suite against a migrated Express server.
import { x } from 'tinyexec';
import { VARIANTS, withMigratedShop } from './migrated-shop.js';

const SCENARIOS = [
  'tools-list',
  'resources-list',
  'prompts-list',
  'caching',
  'http-header-validation',
  'dns-rebinding-protection',
  'sep-2164-resource-not-found',
];

for (const [variant, options] of Object.entries(VARIANTS)) {
  await withMigratedShop(options, async (url) => {
    for (const scenario of SCENARIOS) {
      const args = ['server', '--url', url, '--scenario', scenario, '--spec-version', '2026-07-28'];
      const { exitCode, stdout, stderr } = await x('conformance', args);
      const summary = /^Passed: .*/m.exec(stdout)?.[0];
      const hasPassed = exitCode === 0 && summary !== undefined;
      console.log(`${variant}, ${scenario}: ${hasPassed ? summary : `FAILED\n${stdout}${stderr}`}`);
      if (!hasPassed) process.exitCode = 1;
    }
  });
}
