/** Records for a user's Avro schema, steered by `arg.properties` as in Confluent's random generator. */
import RandExp from "randexp";
import { avroMapping } from "../../formats/avro/avro-mapping.ts";
import { simpleName } from "../../formats/avro/avro-schema.ts";
import { numberIn } from "../../formats/registry/connect-types.ts";
import { decimalText } from "../../types/decimal.ts";
import { type Json, JsonNumber, parseJson } from "../../types/json.ts";
import { structOf } from "../../types/sql-type.ts";
import { DAY_MS } from "../../types/time.ts";
import { ValueError } from "../../types/value.ts";
import { ConnectorError } from "../errors.ts";
import { jsonNumber, plainText } from "../records/datum.ts";
import { Dice } from "./dice.ts";
import type { Model } from "./generator.ts";

type Node = ReadonlyMap<string, Json>;
type Draw<Result = Json> = (dice: Dice) => Result;

const ARGUMENTS = ["options", "range", "iteration", "regex", "length", "odds", "prefix", "suffix", "keys"];
/** The most items and characters that one record may take to make. */
const MAX_WORK = 2_000_000;
const LETTERS = [..."abcdefghijklmnopqrstuvwxyz"];

/** By logical type, or else by type. */
const USUAL_RANGES = new Map<unknown, readonly [number, number]>([
  ["int", [-(2 ** 31), 2 ** 31]],
  ["long", [-(2 ** 52), 2 ** 52]],
  ["float", [0, 1]],
  ["double", [0, 1]],
  ["decimal", [0, 1]],
  ["date", [18_000, 22_000]],
  ["time-millis", [0, DAY_MS]],
  ["timestamp-millis", [18_000 * DAY_MS, 22_000 * DAY_MS]],
]);

const nodeOf = (json: Json | undefined): Node => (json instanceof Map ? json : new Map());

/** The schema has been validated by then, so only `arg.properties` can be wrong. */
class Compiler {
  work = 0;
  /** A type is undefined while its own fields are compiled. */
  private readonly named = new Map<string, Draw | undefined>();

  compile(schema: Json | undefined, inherited?: Json): Draw {
    if (Array.isArray(schema)) return this.union(schema, inherited);
    const node: Node = schema instanceof Map ? schema : new Map([["type", schema ?? null]]);
    const args = nodeOf(node.get("arg.properties") ?? inherited);
    const unknown = [...args.keys()].find((name) => !ARGUMENTS.includes(name));
    if (unknown) throw new ValueError(`arg.properties has no ${unknown}; there are ${ARGUMENTS.join(", ")}`);
    const name = simpleName(String(node.get("name") ?? ""));
    if (name) this.named.set(name, undefined);
    const draw = args.has("options") ? this.options(args) : this.byType(node, args);
    if (name) this.named.set(name, draw);
    return draw;
  }

  /** With several types besides null, a union is a STRUCT with a field for each. */
  private union(branches: readonly Json[], inherited?: Json): Draw {
    const isStruct = branches.filter((branch) => branch !== "null").length > 1;
    const draws = branches.map((branch): Draw => {
      if (branch === "null") return () => null;
      const draw = this.compile(branch, inherited);
      const name = simpleName(String(nodeOf(branch).get("name") ?? nodeOf(branch).get("type") ?? branch));
      return isStruct ? (dice) => new Map([[name, draw(dice)]]) : draw;
    });
    return (dice) => dice.pick(draws)(dice);
  }

  private options(args: Node): Draw {
    const options = args.get("options");
    if (!Array.isArray(options) || options.length === 0) throw new ValueError("options must be a list of values");
    return (dice) => dice.pick(options);
  }

  private byType(node: Node, args: Node): Draw {
    const type = String(node.get("type"));
    const range = USUAL_RANGES.get(node.get("logicalType")) ?? USUAL_RANGES.get(type);
    if (range) {
      const draw = this.number(args, range, type === "int" || type === "long");
      if (node.get("logicalType") !== "decimal") return (dice) => jsonNumber(draw(dice));
      const scale = numberIn(node.get("scale")) ?? 0;
      return (dice) => new JsonNumber(decimalText(BigInt(Math.floor(draw(dice) * 10 ** scale)), scale));
    }
    switch (type) {
      case "null":
        return () => null;
      case "boolean":
        if (args.has("iteration")) {
          const startsTrue = nodeOf(args.get("iteration")).get("start") === true;
          return ({ index }) => (index % 2 === 0) === startsTrue;
        }
        return (dice) => dice.fraction() < (numberIn(args.get("odds")) ?? 0.5);
      case "string":
        return this.text(args);
      case "bytes":
      case "fixed": {
        const draw = this.repeated(node.get("size") ?? args.get("length"), (dice) => dice.whole(0, 256));
        return (dice) => Buffer.from(draw(dice)).toString("base64");
      }
      case "enum":
        return (dice) => dice.pick(node.get("symbols") as Json[]);
      case "array":
        return this.repeated(args.get("length"), this.compile(node.get("items")));
      case "map": {
        const [key, value] = [this.compile("string", args.get("keys")), this.compile(node.get("values"))];
        const entries = this.repeated(args.get("length"), (dice) => [plainText(key(dice)), value(dice)] as const);
        return (dice) => new Map(entries(dice));
      }
      case "record": {
        const fields = (node.get("fields") as Map<string, Json>[]).map(
          (field) => [String(field.get("name")), this.compile(field.get("type"), field.get("arg.properties"))] as const,
        );
        return (dice) => {
          this.spend(fields.length);
          return new Map(fields.map(([name, draw]) => [name, draw(dice)]));
        };
      }
      default: {
        const draw = this.named.get(simpleName(type));
        if (!draw) throw new ValueError(`the type ${type} contains itself`);
        return draw;
      }
    }
  }

  private number(args: Node, usual: readonly [number, number], isWhole: boolean): Draw<number> {
    if (args.has("iteration")) {
      const [start, restart, given, initial] = ["start", "restart", "step", "initial"].map((name) =>
        numberIn(nodeOf(args.get("iteration")).get(name)),
      );
      if (start === undefined) throw new ValueError("an iteration needs a start");
      const step = given ?? (restart !== undefined && restart < start ? -1 : 1);
      const span = (restart ?? (isWhole ? usual[step > 0 ? 1 : 0] : Math.sign(step) * Number.MAX_VALUE)) - start;
      if (!(span / step > 0)) throw new ValueError("an iteration's step must lead from its start to its restart");
      return ({ index }) => start + (((initial ?? start) - start + index * step) % span);
    }
    const [min = usual[0], max = usual[1]] = ["min", "max"].map((name) =>
      numberIn(nodeOf(args.get("range")).get(name)),
    );
    if (!(min < max)) throw new ValueError("a range's min must be below its max");
    return isWhole ? (dice) => dice.whole(min, max) : (dice) => min + dice.fraction() * (max - min);
  }

  private text(args: Node): Draw {
    const [prefix, suffix] = ["prefix", "suffix"].map((name) => plainText(args.get(name) ?? ""));
    const letters = this.repeated(args.get("length"), (dice) => dice.pick(LETTERS));
    let draw: Draw<string | number> = (dice) => letters(dice).join("");
    if (args.has("iteration")) draw = this.number(args, [-(2 ** 31), 2 ** 31], true);
    if (args.has("regex")) draw = this.matching(plainText(args.get("regex") ?? ""));
    return (dice) => `${prefix}${draw(dice)}${suffix}`;
  }

  private matching(pattern: string): Draw<string> {
    const maker = new RandExp(pattern);
    maker.max = 10;
    return (dice) => {
      maker.randInt = (least, most) => this.spend(dice.whole(least, most + 1));
      return maker.gen();
    };
  }

  /** `length` is a number, or has a `min` and a `max`. */
  private repeated<Item>(length: Json | undefined, item: Draw<Item>): Draw<Item[]> {
    const exact = numberIn(length);
    const min = exact ?? numberIn(nodeOf(length).get("min")) ?? (length === undefined ? 8 : 0);
    const max = exact ?? numberIn(nodeOf(length).get("max")) ?? min + 8;
    if (!(min >= 0 && min <= max)) throw new ValueError("a length cannot be negative, nor its min above its max");
    return (dice) => Array.from({ length: this.spend(dice.whole(min, max)) }, () => item(dice));
  }

  private spend(amount: number): number {
    this.work += amount + 1;
    if (this.work > MAX_WORK) throw new ValueError(`a record would take more than ${MAX_WORK} items and characters`);
    return amount;
  }
}

/** `setting` is where the schema came from. */
export function avroModel(schema: string, setting: string): Model {
  try {
    const root = nodeOf(parseJson(schema));
    if (root.get("type") !== "record") throw new ValueError("it must be a record");
    // Naming a schema id keeps the fields' letter case.
    const encoding = { format: "AVRO", options: { schemaId: 0 }, unwrapped: false, isKey: false };
    const type = structOf(avroMapping.toColumns({ schemaType: "AVRO", schema, id: 0, imports: [] }, encoding));
    const compiler = new Compiler();
    const draw = compiler.compile(root as Json);
    const row = (dice: Dice): Map<string, Json> => {
      compiler.work = 0;
      return draw(dice) as Map<string, Json>;
    };
    row(new Dice(0, 0));
    return { name: simpleName(String(root.get("name"))), type, row };
  } catch (error) {
    if (!(error instanceof ValueError || error instanceof SyntaxError)) throw error;
    throw new ConnectorError(`The Avro schema cannot be used: ${error.message}`, setting);
  }
}
