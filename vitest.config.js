import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

const SLOWEST = /\/(behaviour|properties|compiles|http|shared-servers)\.test\.ts$/;

/** Vitest starts with the largest files. These are small, and would leave a core idle at the end. */
class SlowestFirst extends BaseSequencer {
  async sort(files) {
    const isSlow = ({ moduleId }) => Number(SLOWEST.test(moduleId));
    return (await super.sort(files)).sort((a, b) => isSlow(b) - isSlow(a));
  }
}

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // By default one core is spared, which on two cores leaves one worker, mostly waiting for servers.
    maxWorkers: '100%',
    sequence: { sequencer: SlowestFirst },
    // The compiler is loaded and warmed up once for each worker.
    isolate: false,
    globalSetup: 'test/support/scratch.ts',
    // No test speaks TLS, and each of the many Node processes would read these certificates.
    env: { NODE_EXTRA_CA_CERTS: '' },
    testTimeout: 120_000,
    hookTimeout: 480_000,
    // The tests run the built package as Node loads it.
    server: { deps: { external: [/\/dist\//] } },
  },
});
