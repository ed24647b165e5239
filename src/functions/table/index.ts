export * from "./cube-explode.ts";
export * from "./explode.ts";
