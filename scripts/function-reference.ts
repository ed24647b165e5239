/** Writes docs/functions.md from the functions' declarations. With `--check`, fails instead if the page is stale. */
import { readFileSync, writeFileSync } from "node:fs";
import type { Example, SqlFunction } from "../src/functions/declare.ts";
import { BUILT_IN_FUNCTIONS } from "../src/functions/registry.ts";
import { signatureText } from "../src/functions/signature.ts";

const PAGE = new URL("../docs/functions.md", import.meta.url);

const INTRODUCTION = `# Functions

<!-- Generated from the declarations in src/functions by \`npm run docs\`. -->

\`SHOW FUNCTIONS;\` lists the functions, and \`DESCRIBE FUNCTION name;\` shows one.

- A NULL argument gives NULL unless the function says otherwise. A call that fails gives NULL and an entry in the
  processing log.
- Arguments widen as needed: INTEGER to BIGINT, DECIMAL and DOUBLE, and DATE to TIMESTAMP. ISO text can stand for a
  TIME, DATE or TIMESTAMP.
- \`T\`, \`U\`, \`K\` and \`V\` each stand for one type throughout a call, and \`ANY\` for any type. \`...\` marks a parameter
  that repeats. A \`TIME_UNIT\` is MILLISECONDS, SECONDS, MINUTES, HOURS or DAYS, without quotes.
- Results are shown as the REST API gives them. A table function's result is the list of its rows.`;

function categoryTitle(category: string): string {
  return category === "URL" || category === "JSON" ? category : category[0] + category.slice(1).toLowerCase();
}

function exampleLine({ sql, over, result }: Example): string {
  return `${sql}  -- ${over ? `where x is ${over.join(", ")} in turn: ` : ""}${JSON.stringify(result)}`;
}

function functionSection(declared: SqlFunction): string {
  const aliases = declared.aliases?.length ? ` Also called ${declared.aliases.join(" or ")}.` : "";
  return [
    `### ${declared.name}`,
    declared.summary + aliases,
    ["```", ...declared.overloads.map((overload) => signatureText(declared, overload)), "```"].join("\n"),
    ["```sql", ...declared.examples.map(exampleLine), "```"].join("\n"),
  ].join("\n\n");
}

function referencePage(): string {
  const sorted = BUILT_IN_FUNCTIONS.toSorted((left, right) => (left.name < right.name ? -1 : 1));
  const groups = [...new Set(sorted.map(({ category }) => category))].sort().map((category) => ({
    title: categoryTitle(category),
    members: sorted.filter((declared) => declared.category === category),
  }));
  const index = groups.map(
    ({ title, members }) =>
      `| ${title} | ${members.map(({ name }) => `[${name}](#${name.toLowerCase()})`).join(", ")} |`,
  );
  const sections = groups.flatMap(({ title, members }) => [`## ${title} functions`, ...members.map(functionSection)]);
  return `${[INTRODUCTION, ["| Category | Functions |", "| --- | --- |", ...index].join("\n"), ...sections].join("\n\n")}\n`;
}

if (!process.argv.includes("--check")) writeFileSync(PAGE, referencePage());
else if (readFileSync(PAGE, "utf8") !== referencePage()) {
  console.error("docs/functions.md is stale: run `npm run docs`");
  process.exitCode = 1;
}
