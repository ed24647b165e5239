import type { Log } from "../../log/log.ts";
import { ValueError } from "../../types/value.ts";
import { type Candidate, type CompatibilityLevel, DIALECTS, violations } from "./compatibility.ts";
import { type Decision, RegistryJournal } from "./registry-journal.ts";
import { REFUSAL, RegistryRefusal, type RegistryState, type SubjectVersion } from "./registry-state.ts";
import type { RegisteredSchema, Schema, SchemaRegistry } from "./schema-registry.ts";

/** With its subject, an entry must fit a broker's default limit of 1 MiB. */
const MAX_SCHEMA_BYTES = 1_000_000;
const SUBJECT = /^\P{Cc}{1,1000}$/u;

type Prepared = Readonly<{ schema: Schema; candidate: Candidate }>;

/** A schema registry that is stored in the log. Its topic is created by the first write. */
export class BuiltInRegistry implements SchemaRegistry {
  private readonly journal: RegistryJournal;
  private readonly state: RegistryState;

  constructor(log: Log, topic: string) {
    this.journal = new RegistryJournal(log, topic);
    this.state = this.journal.state;
  }

  /** Runs `view` on a state that has every write that finished before this call. */
  read<Result>(view: (state: RegistryState) => Result): Promise<Result> {
    return this.journal.transact((state) => ({ result: view(state) }));
  }

  async byId(id: number): Promise<RegisteredSchema | undefined> {
    return this.state.schemas.get(id) ?? this.read(({ schemas }) => schemas.get(id));
  }

  latest(subject: string): Promise<RegisteredSchema | undefined> {
    return this.read((state) => {
      const latest = state.versions(subject).at(-1);
      return latest && state.schema(latest.id);
    });
  }

  hasVersionWithId(subject: string, id: number): Promise<boolean> {
    return this.read((state) => state.versions(subject).some((version) => version.id === id));
  }

  register(subject: string, offered: Schema): Promise<number> {
    return this.journal.transact((state) => {
      const prepared = this.prepare(offered);
      const existing = this.versionHolding(subject, prepared.schema);
      if (existing) return { result: existing.id };
      const reasons = this.violationsOf(subject, prepared.candidate);
      if (reasons.length > 0) {
        throw new RegistryRefusal(
          REFUSAL.incompatible,
          `Schema being registered is incompatible with an earlier schema for subject "${subject}" (${state.level(subject)}): ${reasons.join("; ")}`,
        );
      }
      return this.addVersion(subject, prepared.schema, state.idOf(prepared.schema) ?? state.nextId);
    });
  }

  /** Imports a schema under an id that it has elsewhere, with no check of compatibility. */
  registerWithId(subject: string, offered: Schema, id: number): Promise<number> {
    return this.journal.transact((state) => {
      const { schema } = this.prepare(offered);
      if (state.schemas.has(id) && !state.holds(id, schema)) {
        throw new RegistryRefusal(REFUSAL.notPermitted, `Id ${id} already belongs to another schema`);
      }
      const isKnown = state.versions(subject).some((entry) => entry.id === id);
      return isKnown ? { result: id } : this.addVersion(subject, schema, id);
    });
  }

  /** With `version`, checks against that version alone (-1: the latest). */
  incompatibilities(subject: string, offered: Schema, version?: number): Promise<string[]> {
    return this.read((state) => {
      const against = version === undefined ? undefined : [state.version(subject, version)];
      try {
        const { schema, candidate } = this.prepare(offered);
        if (!against && this.versionHolding(subject, schema)) return [];
        return this.violationsOf(subject, candidate, against);
      } catch (error) {
        if (error instanceof RegistryRefusal) return [error.message];
        throw error;
      }
    });
  }

  /** Finds the version of a subject that has this schema, however it is printed. */
  lookUp(subject: string, offered: Schema, withDeleted: boolean): Promise<SubjectVersion> {
    return this.read((state) => {
      const versions = state.existingVersions(subject, withDeleted).reverse();
      const { schema, candidate } = this.prepare(offered);
      const exact = versions.find(({ id }) => state.holds(id, schema));
      if (exact) return exact;
      const { essence } = DIALECTS[schema.schemaType];
      const wanted = essence(candidate);
      for (const entry of versions) {
        const stored = this.state.schema(entry.id);
        const hasSameReferences = state.holds(entry.id, { ...schema, schema: stored.schema });
        if (hasSameReferences && essence(stored) === wanted) return entry;
      }
      throw new RegistryRefusal(REFUSAL.schemaNotFound, "Schema not found");
    });
  }

  deleteSubject(subject: string): Promise<void> {
    return this.journal.transact((state) => {
      const change = state.versions(subject).length > 0 ? this.deletion(subject, undefined, false).change : undefined;
      return { result: undefined, change };
    });
  }

  /** Deletes one version or all, and gives their numbers. Only what is already deleted can be deleted permanently. */
  deleteVersions(subject: string, version: number | undefined, permanent: boolean): Promise<number[]> {
    return this.journal.transact(() => this.deletion(subject, version, permanent));
  }

  /** Sets the level of a subject, or with null of the registry; a null level removes it. Gives the level before. */
  async configure(subject: string | null, level: CompatibilityLevel | null): Promise<CompatibilityLevel> {
    if (subject !== null) checkSubject(subject);
    return this.journal.transact((state) => ({
      result: state.level(subject),
      change: { kind: "configure", subject, level },
    }));
  }

  close(): Promise<void> {
    return this.journal.close();
  }

  /** Validates a schema and puts it in its stored form. */
  private prepare({ schemaType, schema: text, references = [] }: Schema): Prepared {
    const { state } = this;
    try {
      const pinned = references.map(({ name, subject, version }) => ({
        name,
        subject,
        version: state.version(subject, version).version,
      }));
      checkSize({ schemaType, schema: text, references: pinned });
      const imports = state.importsFor({ schemaType, schema: text, references: pinned });
      const normalized = DIALECTS[schemaType].normalize({ schema: text, imports });
      const schema: Schema = { schemaType, schema: normalized, ...(pinned.length > 0 && { references: pinned }) };
      checkSize(schema);
      return { schema, candidate: { ...schema, imports } };
    } catch (error) {
      if (!(error instanceof ValueError || error instanceof RegistryRefusal)) throw error;
      throw new RegistryRefusal(REFUSAL.invalidSchema, `Invalid schema: ${error.message}`);
    }
  }

  private versionHolding(subject: string, schema: Schema): SubjectVersion | undefined {
    return this.state.versions(subject).find(({ id }) => this.state.holds(id, schema));
  }

  private violationsOf(subject: string, next: Candidate, against?: SubjectVersion[]): string[] {
    const level = this.state.level(subject);
    for (const { id, version } of against ??
      this.state.versions(subject).slice(level.endsWith("TRANSITIVE") ? 0 : -1)) {
      const reasons = violations(level, next, this.state.schema(id), version);
      if (reasons.length > 0) return reasons;
    }
    return [];
  }

  private addVersion(subject: string, schema: Schema, id: number): Decision<number> {
    checkSubject(subject);
    const version = (this.state.versions(subject, true).at(-1)?.version ?? 0) + 1;
    return { result: id, change: { kind: "register", subject, version, id, schema } };
  }

  private deletion(subject: string, version: number | undefined, permanent: boolean): Decision<number[]> {
    const { state } = this;
    const isWhole = version === undefined;
    const named = isWhole
      ? state.existingVersions(subject, true)
      : [state.version(subject, version, permanent || version !== -1)];
    const live = named.filter(({ deleted }) => !deleted);
    const what = isWhole ? `Subject '${subject}'` : `Version ${named[0].version} of subject '${subject}'`;
    if (permanent && live.length > 0) {
      const code = isWhole ? REFUSAL.subjectNotSoftDeleted : REFUSAL.versionNotSoftDeleted;
      throw new RegistryRefusal(code, `${what} must be deleted before it is deleted permanently`);
    }
    if (!permanent && live.length === 0) {
      const code = isWhole ? REFUSAL.subjectSoftDeleted : REFUSAL.versionSoftDeleted;
      throw new RegistryRefusal(code, `${what} is already deleted; set permanent=true to remove it`);
    }
    const versions = (permanent ? named : live).map((entry) => entry.version);
    const referrers = state.referrers(subject, versions);
    if (referrers.length > 0) {
      throw new RegistryRefusal(REFUSAL.referenced, `${what} is referred to by schema ${referrers.join(", ")}`);
    }
    return { result: versions, change: { kind: "delete", subject, versions, permanent } };
  }
}

function checkSubject(subject: string): void {
  if (SUBJECT.test(subject)) return;
  throw new RegistryRefusal(REFUSAL.invalidSubject, "A subject has 1 to 1,000 characters, and no control character");
}

function checkSize(schema: Schema): void {
  if (Buffer.byteLength(JSON.stringify(schema)) <= MAX_SCHEMA_BYTES) return;
  throw new ValueError(`it is larger than ${MAX_SCHEMA_BYTES} bytes`);
}
