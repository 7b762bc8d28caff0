import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // By default one core is spared, which on two cores leaves one worker, mostly waiting for servers.
    maxWorkers: '100%',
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
