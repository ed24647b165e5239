import type { RegisteredSchema, Schema, SchemaRegistry } from "../../formats/registry/schema-registry.ts";
import type { TopicConfig, TopicInfo, TopicSpec } from "../../log/log.ts";
import type { Environment } from "../../planner/query/context.ts";
import type { Resources } from "../../runtime/resources.ts";
import type { Command } from "../command-log.ts";
import { ERROR_CODE, RequestError } from "../errors.ts";
import type { Finding } from "../inspection/finding.ts";
import type { Metastore } from "../metastore.ts";
import type { Session } from "../session.ts";
import { Settings } from "../settings.ts";

/** What a statement that changes the catalog comes to. With no command, it has nothing to do and `warnings` say why. */
export type Outcome = Readonly<{
  command?: Command;
  warnings?: readonly string[];
  /** The statement as it is stored, if that says more than was written. */
  statementText?: string;
  /** The reply, where it is not the command's status. */
  reply?: Finding;
  /** Runs once the command has taken effect. */
  afterwards?(): Promise<void>;
}>;

/** The topics and schemas that the earlier statements of a rehearsal would have made, or deleted. */
export class Rehearsal {
  readonly topics = new Map<string, TopicSpec | undefined>();
  readonly schemas = new Map<string, RegisteredSchema>();
  /** Whether each would exist in Kafka Connect. */
  readonly connectors = new Map<string, boolean>();
}

export function environmentOf(
  metastore: Metastore,
  { functions, formats }: Resources,
  settings: Settings,
): Environment {
  return { catalog: metastore, functions, formats, settings: settings.run.functions };
}

/**
 * All that a statement sees and touches. In a rehearsal it touches nothing: every script is run that way first, so
 * that a bad statement changes nothing, and neither do the good ones around it.
 */
export class World {
  readonly settings: Settings;
  readonly environment: Environment;

  constructor(
    readonly metastore: Metastore,
    readonly resources: Resources,
    serverSettings: Settings,
    readonly session: Session,
    readonly rehearsal?: Rehearsal,
  ) {
    this.settings = new Settings(serverSettings.given, metastore.properties, session.properties);
    this.environment = environmentOf(metastore, resources, this.settings);
  }

  get registry(): SchemaRegistry {
    const { registry } = this.resources.schemas;
    if (registry) return registry;
    const remedy =
      "Set ksql.schema.registry.url, or freshet.schema.registry.built.in=true, in the server's configuration";
    throw new RequestError(
      ERROR_CODE.needsRegistry,
      `This format needs a schema registry, and none is configured. ${remedy}.`,
    );
  }

  /** Whether the topic exists only in the rehearsal, and so is empty. */
  isImagined(topic: string): boolean {
    return this.rehearsal?.topics.has(topic) ?? false;
  }

  async topic(name: string): Promise<TopicInfo | undefined> {
    if (!this.isImagined(name)) return this.resources.log.describeTopic(name);
    const spec = this.rehearsal?.topics.get(name);
    return (
      spec && {
        name,
        id: "",
        partitions: spec.partitions,
        replicas: typeof spec.replicas === "number" ? spec.replicas : 1,
      }
    );
  }

  async topicConfig(name: string): Promise<TopicConfig> {
    const spec = this.rehearsal?.topics.get(name);
    return spec
      ? { cleanupPolicy: spec.cleanupPolicy, retentionMs: spec.retentionMs ?? -1 }
      : this.resources.log.topicConfig(name);
  }

  async createTopic(spec: TopicSpec): Promise<void> {
    if (this.rehearsal) this.rehearsal.topics.set(spec.name, spec);
    else await this.resources.log.createTopic(spec);
  }

  async latestSchema(subject: string): Promise<RegisteredSchema | undefined> {
    return this.rehearsal?.schemas.get(subject) ?? this.registry.latest(subject);
  }

  /** Gives the schema's id; in a rehearsal there is none. */
  async register(subject: string, schema: Schema): Promise<number | undefined> {
    if (!this.rehearsal) return this.registry.register(subject, schema);
    const problems = this.isImagined(subject.replace(/-(key|value)$/, ""))
      ? []
      : await this.registry.incompatibilities(subject, schema);
    if (problems.length > 0) {
      throw new RequestError(
        ERROR_CODE.badStatement,
        `The schema does not fit the registry's subject ${subject}: ${problems.join("; ")}`,
      );
    }
    this.rehearsal.schemas.set(subject, { ...schema, id: -1, imports: [] });
    return undefined;
  }
}
