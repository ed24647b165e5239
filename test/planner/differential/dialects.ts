/** One text holds a query for both engines. They differ only where `either` says so. */

export const either = (freshet: string, sqlite: string) => `⟦${freshet}¦${sqlite}⟧`;

export const forFreshet = (text: string) => text.replace(/⟦(.*?)¦.*?⟧/g, "$1");

export const forSqlite = (text: string) => text.replace(/⟦.*?¦(.*?)⟧/g, "$1");

/** ksqlDB's rule: a comparison with NULL is false. */
export const comparison = (text: string) => `${either("(", "COALESCE(")}${text}${either(")", ", 0)")}`;
