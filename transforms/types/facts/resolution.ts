// What each import will mean once the migrated project is installed.
import semver from 'semver';
import { isInstalled, type CompilerFiles } from '../../../src/analysis/compiler/files.js';
import { resolverOf } from '../../../src/analysis/resolve.js';
import { providersOf, specifierIn, versionOrRangeOf } from '../../../src/analysis/versions.js';
import { memoize } from '../../../src/engine/collections.js';
import { dependencyNames, packageNameOf, parseJsonObject } from '../../../src/engine/manifest.js';
import { extname, isTypeScript, join } from '../../../src/engine/paths.js';
import type { Project } from '../../../src/engine/project.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import type { Package } from '../../../src/engine/workspace.js';
import { V1, isV1 } from '../../../src/mcp/sdk/routes.js';
import { NODE_TYPES, entryOf, isShippedFile, isShippedModule, resolveShipped } from '../../../src/mcp/types/shipped.js';
import { zodOf } from '../../../src/mcp/zod.js';
import { isChanged } from './changes.js';

const LIKE_SHIPPED_V1 = '>=1.25.0';

/** The dependencies of a package whose range the run has changed. */
const raisedBy = memoize((project: Project) =>
  memoize((owner: Package): string[] => {
    const file = join(owner.dir, 'package.json');
    if (!isChanged(project, file)) return [];
    const migrated = { ...owner, manifest: parseJsonObject(project.texts.get(file)!, file) };
    return dependencyNames(migrated.manifest).filter(
      (name) => specifierIn(migrated, name) !== (specifierIn(owner, name) ?? specifierIn(migrated, name)),
    );
  }),
);

export class Resolution {
  private readonly cache: ts.ModuleResolutionCache;

  /** `home` is the package whose build this is. */
  constructor(
    private readonly files: CompilerFiles,
    private readonly options: ts.CompilerOptions,
    private readonly home: Package,
    private readonly takesAnyV1: boolean,
  ) {
    this.cache = ts.createModuleResolutionCache(home.dir, String, options);
  }

  module(specifier: string, from: string, mode: ts.ResolutionMode): ts.ResolvedModuleFull | undefined {
    if (isShippedFile(from))
      return resolveShipped(specifier, from) ?? this.byCompiler(specifier, join(this.home.dir, 'index.ts'), mode);
    if (isShippedModule(specifier)) return this.shipped(specifier, from, mode);
    if (isV1(specifier)) return this.byCompiler(specifier, from, mode) ?? this.shippedV1(specifier, from);
    if (!isInstalled(from) && this.isRaised(packageNameOf(specifier), from)) return undefined;
    return this.inWorkspace(specifier, from) ?? this.byCompiler(specifier, from, mode);
  }

  /** Node's types are the project's own if they are installed. */
  typeReference(name: string, from: string): ts.ResolvedTypeReferenceDirective | undefined {
    const asked = isShippedFile(from) ? join(this.home.dir, 'index.ts') : from;
    const found = ts.resolveTypeReferenceDirective(
      name,
      asked,
      this.options,
      this.files,
    ).resolvedTypeReferenceDirective;
    return found?.resolvedFileName === undefined && name === 'node'
      ? { primary: true, resolvedFileName: entryOf(NODE_TYPES), isExternalLibraryImport: true }
      : found;
  }

  /** One copy of zod serves all, as the compiler takes the classes of two copies for different ones. */
  private shipped(specifier: string, from: string, mode: ts.ResolutionMode): ts.ResolvedModuleFull | undefined {
    if (specifier !== 'zod') return resolveShipped(specifier);
    const { project } = this.files;
    const own = zodOf(project, project.packageOf(from));
    const installed = isInstalled(from) || own.isAmbiguous ? this.byCompiler('zod', from, mode) : undefined;
    const version = installed?.packageId?.version ?? (own.isAmbiguous ? undefined : own.version);
    return version === undefined ? undefined : resolveShipped(`zod/v${semver.major(version)}`);
  }

  /** An earlier release took more, so an error with these types would excuse one that is new. */
  private shippedV1(specifier: string, from: string): ts.ResolvedModuleFull | undefined {
    const { project } = this.files;
    const version = versionOrRangeOf(project, project.packageOf(from), V1) ?? '*';
    return this.takesAnyV1 || semver.subset(version, LIKE_SHIPPED_V1) ? resolveShipped(specifier) : undefined;
  }

  /** The sources of another member, since its built types are those from before the migration. */
  private inWorkspace(specifier: string, from: string): ts.ResolvedModuleFull | undefined {
    const { project, texts } = this.files;
    const isMember = project.packages.some(({ manifest }) => manifest.name === packageNameOf(specifier));
    const file = isMember && !isInstalled(from) ? resolverOf(project).resolve(from, specifier) : undefined;
    return file !== undefined && texts.has(file) && isTypeScript(file)
      ? { resolvedFileName: file, extension: extname(file) }
      : undefined;
  }

  private byCompiler(specifier: string, from: string, mode: ts.ResolutionMode): ts.ResolvedModuleFull | undefined {
    return ts.resolveModuleName(specifier, from, this.options, this.files, this.cache, undefined, mode).resolvedModule;
  }

  /** The installed release of such a package is not the one that the migrated code gets. Neither side has it, so that they compare. */
  private isRaised(name: string, from: string): boolean {
    const { project } = this.files;
    return providersOf(project, project.packageOf(from)).some((provider) => raisedBy(project)(provider).includes(name));
  }
}
