import type { Plugin } from "./connector.ts";
import { datagenSource } from "./datagen/datagen-source.ts";

/** The built-in connectors. */
export const PLUGINS: readonly Plugin[] = [datagenSource];
