export * from "./explode.ts";
