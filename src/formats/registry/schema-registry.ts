import { ValueError } from "../../types/value.ts";

export type SchemaReference = Readonly<{ name: string; subject: string; version: number }>;

export type Schema = Readonly<{
  schemaType: "AVRO" | "PROTOBUF" | "JSON";
  schema: string;
  references?: readonly SchemaReference[];
}>;

/** `imports` holds the text of every schema referred to, directly or not, by reference name, dependencies first. */
export type RegisteredSchema = Schema & Readonly<{ id: number; imports: readonly (readonly [string, string])[] }>;

/** The registry refused a request, or could not be reached; only the latter is `retriable`. */
export class RegistryError extends Error {
  constructor(
    message: string,
    readonly retriable: boolean,
  ) {
    super(message);
  }
}

/** A remote Schema Registry or the built-in one. Every method may reject with `RegistryError`. */
export interface SchemaRegistry {
  byId(id: number): Promise<RegisteredSchema | undefined>;
  latest(subject: string): Promise<RegisteredSchema | undefined>;
  /** Whether any version of the subject, not only the latest, is that schema. */
  hasVersionWithId(subject: string, id: number): Promise<boolean>;
  /** Gives the schema's id, which is the old one if the subject already has this schema. */
  register(subject: string, schema: Schema): Promise<number>;
  /** Why `register` would refuse the schema; empty if it would not. */
  incompatibilities(subject: string, schema: Schema): Promise<string[]>;
  deleteSubject(subject: string): Promise<void>;
  close(): Promise<void>;
}

/** How to reach a registry, as data that can be sent to a worker thread. */
export type RegistrySettings =
  /** `properties` are the settings under `ksql.schema.registry.`, without that prefix. */
  | Readonly<{ kind: "remote"; url: string; properties: Readonly<Record<string, string>> }>
  | Readonly<{ kind: "built-in"; topic: string }>
  | Readonly<{ kind: "none" }>;

/** A decoder met a schema id that is not loaded. The caller awaits `SchemaCache.load` and reads the record again. */
export class SchemaPending extends Error {
  constructor(readonly id: number) {
    super(`Schema ${id} is not loaded yet`);
  }
}

/** How long an id that the registry does not know is taken to be unknown, and how many such ids are kept. */
const UNKNOWN_FOR_MS = 10_000;
const MAX_UNKNOWN_IDS = 10_000;

/** Schemas by id for codecs, which cannot wait. */
export class SchemaCache {
  private readonly known = new Map<number, RegisteredSchema>();
  private readonly unknownUntil = new Map<number, number>();

  constructor(readonly registry: SchemaRegistry | undefined) {}

  get(id: number): RegisteredSchema {
    const schema = this.known.get(id);
    if (schema) return schema;
    if ((this.unknownUntil.get(id) ?? 0) > Date.now()) throw new ValueError(`the registry has no schema with id ${id}`);
    throw new SchemaPending(id);
  }

  /** Rejects if the registry cannot answer, so that a record is never taken for unreadable on that account. */
  async load(id: number): Promise<void> {
    if (this.known.has(id)) return;
    if (!this.registry)
      throw new RegistryError("No schema registry is configured: set ksql.schema.registry.url", false);
    const schema = await this.registry.byId(id);
    if (this.unknownUntil.size >= MAX_UNKNOWN_IDS) this.unknownUntil.clear();
    if (schema) this.known.set(id, schema);
    else this.unknownUntil.set(id, Date.now() + UNKNOWN_FOR_MS);
  }

  /** Runs `attempt`, loading each schema that it turns out to need. */
  async withSchemas<Result>(attempt: () => Result): Promise<Result> {
    for (;;) {
      try {
        return attempt();
      } catch (error) {
        if (!(error instanceof SchemaPending)) throw error;
        await this.load(error.id);
      }
    }
  }
}
