import { expect, test } from "vitest";
import { isSecretName, maskStatement, withoutSecrets } from "../../src/connectors/secrets.ts";

test.each([
  ["WITH ('connection.password'='abc', 'topics'='t');", "WITH ('connection.password'='***', 'topics'='t');"],
  [`WITH ("database.password" = 'a''b,c');`, `WITH ("database.password" = '******');`],
  ["WITH ('a'='b, 'password'='abc');", "WITH ('a'='b, 'password'='***');"],
  ["WITH ('password'='a'bc', 'x'='y');", "WITH ('password'='****', 'x'='y');"],
  [`WITH ('password'='a",b');`, "WITH ('password'='****');"],
  ["WITH ('password'='', 'x'='y');", "WITH ('password'='', 'x'='y');"],
  ["WITH ('password' 'abc');", "WITH ('password' '***');"],
  ["WITH ('password'=1234);", "WITH ('password'=****);"],
  ["WITH ('password'='abc", "WITH ('password'='***"],
  ["WITH (‘password’=’abc’);", "WITH (‘password’=’***’);"],
  ["DEFINE db_password = 'abc';", "DEFINE db_password = '***';"],
  ["'url'='postgresql://me:p@ss@host/db'", "'url'='postgresql://me:****@host/db'"],
  [
    "'url'='jdbc:postgresql://h:5432/d?password=abc&user=me'",
    "'url'='jdbc:postgresql://h:5432/d?password=***&user=me'",
  ],
  ["SELECT * FROM t WHERE token = 'abc' AND kind = 'password';", undefined],
])("masks %s", (text, masked) => {
  expect(maskStatement(text)).toBe(masked ?? text);
});

test("tells secret settings from others", () => {
  const secret = ["ssl.key.password", "sasl.jaas.config", "basic.auth.user.info", "ssl.keystore.key", "api.key"];
  const plain = ["key.converter", "key.ignore", "basic.auth.credentials.source", "ksql.persistence.default.format.key"];
  expect([...secret, ...plain].filter(isSecretName)).toEqual(secret);
});

test("takes secrets out of another program's message", () => {
  const config = Object.entries({ password: "hunter2", url: "http://me:swordfish@host" });
  expect(withoutSecrets("hunter2 and swordfish failed", config)).toBe("[hidden] and [hidden] failed");
});
