import { ConfinedFile } from "../confined-file.ts";
import type { Plugin } from "../connector.ts";
import { ConnectorError } from "../errors.ts";
import { fieldOf, type Generation, generate, type Model } from "./generator.ts";
import { quickstart } from "./quickstarts.ts";

/** Makes up records. Its position is how many it has made. */
export const datagenSource: Plugin = {
  className: "io.confluent.kafka.connect.datagen.DatagenConnector",
  type: "SOURCE",

  configure(config, { permissions }) {
    const topic = config.required("kafka.topic");
    const origins = ["quickstart", "schema.string", "schema.filename"].filter((name) => config.optional(name));
    if (origins.length !== 1)
      throw new ConnectorError("Give one of quickstart, schema.string and schema.filename", origins[1]);
    const [origin] = origins;
    const given = config.required(origin);
    const keyField = config.optional("schema.keyfield");
    const iterations = config.integer("iterations", -1, -1, Number.MAX_SAFE_INTEGER);
    const maxIntervalMs = config.integer("max.interval", 500);
    const seed = config.integer("random.seed", Math.random(), Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER);

    async function loadModel(): Promise<Model> {
      if (origin === "quickstart") return quickstart(given);
      const schema = origin === "schema.string" ? given : await new ConfinedFile(given, origin, permissions).readText();
      return (await import("./avro-model.ts")).avroModel(schema, origin);
    }

    async function plan(): Promise<Generation> {
      const model = await loadModel();
      return {
        model,
        topic,
        keyField: keyField === undefined ? model.keyField : fieldOf(model, keyField, "schema.keyfield").name,
        seed,
        iterations: iterations > 0 ? iterations : Number.POSITIVE_INFINITY,
        maxIntervalMs,
        minIntervalMs: 0,
      };
    }

    return {
      check: async () => [(await plan()).topic],

      async *read(position, signal) {
        let made = Number(position.get(topic) ?? 0);
        for await (const records of generate(await plan(), made, signal)) {
          made += records.length;
          yield { records, position: new Map([[topic, String(made)]]) };
        }
      },
    };
  },
};
