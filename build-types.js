// After `tsc`: writes out the SDK's inferred types, which each run that checks a result would otherwise do.
import { saveExpandedTypes } from './dist/transforms/sdk/facts/shipped-types.js';

saveExpandedTypes();
