import type { CompatibilityLevel } from "./compatibility.ts";
import { importsOf } from "./dialect.ts";
import { type RegisteredSchema, RegistryError, type Schema } from "./schema-registry.ts";

/** The error codes of Confluent's REST API. Their first three digits are the HTTP status. */
export const REFUSAL = {
  subjectNotFound: 40401,
  versionNotFound: 40402,
  schemaNotFound: 40403,
  subjectSoftDeleted: 40404,
  subjectNotSoftDeleted: 40405,
  versionSoftDeleted: 40406,
  versionNotSoftDeleted: 40407,
  levelNotSet: 40408,
  incompatible: 409,
  invalidSchema: 42201,
  invalidVersion: 42202,
  invalidLevel: 42203,
  notPermitted: 42205,
  referenced: 42206,
  invalidSubject: 42208,
} as const;

export class RegistryRefusal extends RegistryError {
  constructor(
    readonly code: (typeof REFUSAL)[keyof typeof REFUSAL],
    message: string,
  ) {
    super(message, false);
  }
}

/** A decision already taken, so that replaying it never depends on today's rules of compatibility. */
export type Change =
  | Readonly<{ kind: "register"; subject: string; version: number; id: number; schema: Schema }>
  | Readonly<{ kind: "delete"; subject: string; versions: readonly number[]; permanent: boolean }>
  /** A null subject is the whole registry; a null level restores the default. */
  | Readonly<{ kind: "configure"; subject: string | null; level: CompatibilityLevel | null }>;

export type SubjectVersion = Readonly<{ subject: string; version: number; id: number; deleted: boolean }>;

function identityOf({ schemaType, schema, references = [] }: Schema): string {
  return JSON.stringify([schemaType, schema, references.map(({ name, subject, version }) => [name, subject, version])]);
}

/** What the built-in registry holds. An id names one schema for ever, so old records outlive their subject. */
export class RegistryState {
  /** How many changes have been applied. */
  revision = 0;
  nextId = 1;
  readonly schemas = new Map<number, RegisteredSchema>();
  readonly levels = new Map<string | null, CompatibilityLevel>();
  private readonly ids = new Map<string, number>();
  private readonly subjects = new Map<string, SubjectVersion[]>();

  apply(change: Change): void {
    this.revision++;
    if (change.kind === "configure") {
      if (change.level) this.levels.set(change.subject, change.level);
      else this.levels.delete(change.subject);
      return;
    }
    const { subject } = change;
    const versions = this.subjects.get(subject) ?? [];
    if (change.kind === "register") {
      const { id, version, schema } = change;
      versions.push({ subject, version, id, deleted: false });
      this.subjects.set(subject, versions);
      if (!this.schemas.has(id)) this.schemas.set(id, { ...schema, id, imports: this.importsFor(schema) });
      this.ids.set(identityOf(schema), id);
      this.nextId = Math.max(this.nextId, id + 1);
      return;
    }
    const doomed = new Set(change.versions);
    const remaining = versions.flatMap((entry) => {
      if (!doomed.has(entry.version)) return [entry];
      return change.permanent ? [] : [{ ...entry, deleted: true }];
    });
    this.subjects.set(subject, remaining);
  }

  importsFor({ references = [] }: Schema): RegisteredSchema["imports"] {
    return importsOf(
      references.map(({ name, subject, version }) => [name, this.schema(this.version(subject, version).id)]),
    );
  }

  idOf(schema: Schema): number | undefined {
    return this.ids.get(identityOf(schema));
  }

  holds(id: number, schema: Schema): boolean {
    return identityOf(this.schema(id)) === identityOf(schema);
  }

  schema(id: number): RegisteredSchema {
    const schema = this.schemas.get(id);
    if (!schema) throw new RegistryRefusal(REFUSAL.schemaNotFound, `Schema ${id} not found`);
    return schema;
  }

  level(subject: string | null): CompatibilityLevel {
    return this.levels.get(subject) ?? this.levels.get(null) ?? "BACKWARD";
  }

  allVersions(withDeleted = false): SubjectVersion[] {
    return [...this.subjects.keys()].sort().flatMap((subject) => this.versions(subject, withDeleted));
  }

  /** Oldest first; empty for an unknown subject. */
  versions(subject: string, withDeleted = false): SubjectVersion[] {
    return (this.subjects.get(subject) ?? []).filter(({ deleted }) => withDeleted || !deleted);
  }

  existingVersions(subject: string, withDeleted = false): SubjectVersion[] {
    const versions = this.versions(subject, withDeleted);
    if (versions.length === 0) throw new RegistryRefusal(REFUSAL.subjectNotFound, `Subject '${subject}' not found.`);
    return versions;
  }

  /** Version -1 is the latest. */
  version(subject: string, version: number, withDeleted = false): SubjectVersion {
    const found = this.existingVersions(subject, withDeleted).findLast(
      (entry) => version === -1 || entry.version === version,
    );
    if (!found) throw new RegistryRefusal(REFUSAL.versionNotFound, `Version ${version} not found.`);
    return found;
  }

  /** The ids of the live schemas that refer to any of these versions. */
  referrers(subject: string, versions: readonly number[]): number[] {
    const refers = (id: number): boolean | undefined =>
      this.schema(id).references?.some((target) => target.subject === subject && versions.includes(target.version));
    return [...new Set(this.allVersions().map(({ id }) => id))].filter(refers);
  }
}
