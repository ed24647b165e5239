/** Replaces the compiled `log/kafka/client.js` with one file that holds just the library code it exports. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "rolldown";

function licencesOf(moduleIds: readonly string[]): string {
  const packages = new Set(moduleIds.flatMap((id) => /^.*node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/.exec(id) ?? []));
  const notices = [...packages].map((directory) => {
    const { name, license } = JSON.parse(readFileSync(join(directory, "package.json"), "utf8"));
    const files = readdirSync(directory).filter((file) => /^(licen[sc]e|notice)/i.test(file));
    return [`${name} (${license})`, ...files.map((file) => readFileSync(join(directory, file), "utf8"))].join("\n\n");
  });
  return `/*!\nThis file bundles parts of these packages.\n\n${notices.join("\n\n").replaceAll("*/", "* /")}\n*/`;
}

await build({
  input: "src/log/kafka/client.ts",
  platform: "node",
  // It reads a WebAssembly file that lies beside it.
  external: ["@platformatic/wasm-utils"],
  // The schema validators check the options of the library's own clients, which we do not use.
  treeshake: { moduleSideEffects: false, manualPureFunctions: ["ajv", "Ajv2020"] },
  output: { file: "dist/log/kafka/client.js", format: "esm", footer: ({ moduleIds }) => licencesOf(moduleIds) },
});
