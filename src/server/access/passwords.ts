/** Password hashes. The version in a hash fixes scrypt's cost, so that a users file cannot ask for more. */
import { randomBytes, scrypt, timingSafeEqual } from "node:crypto";

const HASH = /^scrypt-v1:([\w-]{22}):([\w-]{43})$/;
/** 32 MiB, and about a fifth of a second. */
const COST = { N: 2 ** 15, r: 8, p: 3, maxmem: 64 * 2 ** 20 };

function derive(password: string, salt: Buffer): Promise<Buffer> {
  return new Promise((resolve, reject) =>
    scrypt(password.normalize(), salt, 32, COST, (error, key) => (error ? reject(error) : resolve(key))),
  );
}

export async function hashPassword(password: string): Promise<string> {
  const salt = randomBytes(16);
  return `scrypt-v1:${salt.toString("base64url")}:${(await derive(password, salt)).toString("base64url")}`;
}

export function isPasswordHash(text: string): boolean {
  return HASH.test(text);
}

export async function matchesHash(password: string, hash: string): Promise<boolean> {
  const [salt, key] = (HASH.exec(hash) as RegExpExecArray).slice(1).map((part) => Buffer.from(part, "base64url"));
  return timingSafeEqual(await derive(password, salt), key);
}
