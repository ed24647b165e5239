export * from "./approx-count-distinct.ts";
export * from "./by-offset.ts";
export * from "./collect.ts";
export * from "./count.ts";
export * from "./min-max.ts";
export * from "./statistics.ts";
export * from "./sum.ts";
export * from "./top-k.ts";
