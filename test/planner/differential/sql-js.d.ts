/** The part of sql.js, which ships no types, that the tests use. */
declare module "sql.js" {
  export class Database {
    exec(sql: string, parameters?: readonly unknown[]): { values: unknown[][] }[];
    close(): void;
  }
  export default function initSqlJs(): Promise<{ Database: typeof Database }>;
}
