/** HTTP Basic authentication against a file of users. */
import { createHmac, randomBytes } from "node:crypto";
import { ERROR_CODE, RequestError } from "../../engine/errors.ts";
import { readPropertiesFile } from "../../engine/properties-file.ts";
import type { Settings } from "../../engine/settings.ts";
import { HTTP_ERROR } from "../error-replies.ts";
import type { RequestHead } from "../transport/exchange.ts";
import { isPasswordHash, matchesHash } from "./passwords.ts";

const ALWAYS_OPEN = ["/healthcheck", "/v1/metadata", "/v1/metadata/id", "/chc/live", "/chc/ready"];
/** Hashes are checked one at a time, so that guessing takes one core and 32 MiB at most. */
const MAX_WAITING_CHECKS = 32;
const MAX_REMEMBERED = 10_000;

type User = Readonly<{ hash: string; roles: readonly string[] }>;

function readUsers(path: string | undefined): Map<string, User> {
  const remedy = 'Each line is "name: HASH,role", with a HASH from `freshet hash-password`.';
  if (!path) throw new Error(`authentication.method=BASIC needs freshet.authentication.users.file. ${remedy}`);
  const users = new Map<string, User>();
  for (const [name, value] of readPropertiesFile(path)) {
    const [hash, ...roles] = value.split(",").map((part) => part.trim());
    if (!isPasswordHash(hash)) throw new Error(`${path}: entry ${users.size + 1} has no password hash. ${remedy}`);
    users.set(name, { hash, roles });
  }
  if (users.size === 0) throw new Error(`${path} names no user. ${remedy}`);
  return users;
}

export class Login {
  /** The value of `WWW-Authenticate`. */
  readonly challenge: string;
  private readonly users: ReadonlyMap<string, User>;
  private readonly roles: readonly string[];
  private readonly openPaths: readonly string[];
  /** Keyed digests of credentials that were right, or are being checked. No password is kept. */
  private readonly checked = new Map<string, Promise<User | undefined>>();
  private readonly digestKey = randomBytes(32);
  private lastCheck: Promise<unknown> = Promise.resolve();
  private waitingChecks = 0;

  constructor(settings: Settings) {
    this.users = readUsers(settings.text("freshet.authentication.users.file"));
    this.roles = settings.list("authentication.roles");
    this.openPaths = [...ALWAYS_OPEN, ...settings.list("authentication.skip.paths")];
    const realm = settings.text("authentication.realm")?.replace(/[^\w .-]/g, "");
    this.challenge = `Basic realm="${realm}", charset="UTF-8"`;
  }

  /** Throws `RequestError`. */
  async check({ path, headers }: RequestHead): Promise<void> {
    if (this.openPaths.some((open) => (open.endsWith("*") ? path.startsWith(open.slice(0, -1)) : path === open)))
      return;
    const encoded = /^Basic +(\S+)$/i.exec(headers.authorization ?? "")?.[1];
    if (!encoded) throw new RequestError(HTTP_ERROR.unauthenticated, "This server needs a user name and password");
    const user = await this.userOf(Buffer.from(encoded, "base64").toString());
    if (!user) throw new RequestError(HTTP_ERROR.unauthenticated, "The user name or password is wrong");
    if (!this.roles.some((role) => role === "*" || role === "**" || user.roles.includes(role)))
      throw new RequestError(HTTP_ERROR.forbidden, "This user has none of the roles in authentication.roles");
  }

  private userOf(credentials: string): Promise<User | undefined> {
    const digest = createHmac("sha256", this.digestKey).update(credentials).digest("base64");
    const known = this.checked.get(digest);
    if (known) return known;
    if (this.waitingChecks >= MAX_WAITING_CHECKS)
      throw new RequestError(ERROR_CODE.tooManyRequests, "Too many logins are waiting to be checked. Try again.");
    if (this.checked.size >= MAX_REMEMBERED) this.checked.clear();
    this.waitingChecks++;
    const check = this.lastCheck.then(() => this.verify(credentials));
    this.checked.set(digest, check);
    const settled = (user?: User): void => {
      this.waitingChecks--;
      if (!user) this.checked.delete(digest);
    };
    this.lastCheck = check.then(settled, () => settled());
    return check;
  }

  private async verify(credentials: string): Promise<User | undefined> {
    const [name, ...password] = credentials.split(":");
    const user = this.users.get(name);
    // An unknown name takes as long as a wrong password.
    const [anyone] = this.users.values();
    return (await matchesHash(password.join(":"), (user ?? anyone).hash)) ? user : undefined;
  }
}
