/** SHOW FUNCTIONS and DESCRIBE FUNCTION, from the functions' declarations. */
import type { Overload } from "../../functions/declare.ts";
import { BUILT_IN_FUNCTIONS, type FunctionRegistry } from "../../functions/registry.ts";
import { patternText, signatureText } from "../../functions/signature.ts";
import type { Identifier } from "../../sql/ast-expression.ts";
import { refuse } from "../../sql/sql-error.ts";
import { didYouMean } from "../../types/nearest-name.ts";
import { byName, type Finding } from "./finding.ts";

export function showFunctions(registry: FunctionRegistry): Finding {
  const functions = [...registry].map(([name, { kind, category }]) => ({ name, type: kind, category }));
  return { type: "function_names", fields: { functions: functions.sort(byName) } };
}

export function describeFunction(identifier: Identifier, registry: FunctionRegistry): Finding {
  const name = identifier.name.toUpperCase();
  const hint = (): string => didYouMean(name, registry.keys()) ?? "SHOW FUNCTIONS; lists them.";
  const declared = registry.get(name) ?? refuse(identifier, `Function ${name} does not exist`, hint());
  const isBuiltIn = BUILT_IN_FUNCTIONS.includes(declared);
  const functions = declared.overloads.map((overload: Overload<unknown>) => ({
    arguments: overload.parameters.map((parameter) => ({
      name: parameter.name,
      type: patternText(parameter.pattern),
      description: "",
      isVariadic: Boolean(parameter.variadic),
    })),
    returnType: patternText(overload.returns),
    description: signatureText(declared, overload),
    argumentTypes: overload.parameters.map(({ pattern }) => patternText(pattern)),
  }));
  const fields = {
    name,
    description: declared.summary,
    author: isBuiltIn ? "Freshet" : "",
    version: "",
    path: isBuiltIn ? "internal" : "extension",
    functions,
    type: declared.kind,
    freshet: { examples: declared.examples },
  };
  return { type: "describe_function", fields };
}
