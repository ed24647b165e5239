import type { Query } from "../queries/query.ts";
import type { Figures } from "../results.ts";
import type { Testbed } from "../testbed.ts";

/** `queries` are those named on the command line. A measure that needs no other takes the first commit interval. */
export type Measure = (testbed: Testbed, queries?: readonly Query[]) => AsyncGenerator<Figures>;
