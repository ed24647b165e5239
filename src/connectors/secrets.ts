/** Keeps passwords out of replies and logs. */

/** What stands for a secret setting's value, as in ksqlDB and Kafka. */
export const HIDDEN = "[hidden]";

const SECRET_NAME =
  /passw(or)?d|passphrase|secret|credential(?!s\.source)|jaas\.config|user\.info|authorization|(^|[._-])(pass|pwd?|token|headers|(api|access|private|account|keystore)[._-]?key|keyfile)$/i;

/** The password in `scheme://user:password@host`, and in a parameter such as `?password=…`. */
const URL_SECRETS = [
  /(?<lead>:\/\/[^\s:/@'"]{0,200}:)(?<secret>(?:[^\s/']|''){1,1000})(?=@)/g,
  /(?<lead>[?&;][\w.-]{0,40}(?:password|pwd|secret|token|key|signature)=)(?<secret>(?:[^\s&;'"]|''){1,1000})/gi,
];

/** A name, perhaps quoted, up to where its value would start. */
const NAME = /(?<![\w.-])(?<name>[\w.-]+)(?:(?<quote>['"`’”])\s*(?:[=:]\s*|(?<=\s)(?=['"‘“]))|\s*=\s*)/g;
/** A quoted value ends only where the list could go on, so that a stray quote inside does not uncover the rest. */
const quotedValue = (quote: string): string =>
  String.raw`(?<=${quote})(?:${quote}{2}|[\s\S])*?(?=${quote}\s*(?:[,);]|--|/\*|$)|$)`;
const VALUE = new RegExp([...["'", '"', "`", "[‘’]", "[“”]"].map(quotedValue), String.raw`[^\s,;)]*`].join("|"), "y");

const stars = (secret: string): string => secret.replace(/[^\r\n]/g, "*");

export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name);
}

/** `text` with stars for the passwords inside its URLs. */
export function maskUrls(text: string): string {
  return URL_SECRETS.reduce(
    (masked, pattern) => masked.replace(pattern, (_, lead: string, secret: string) => lead + stars(secret)),
    text,
  );
}

/** A setting's value as it may be shown. */
export function maskValue(name: string, value: string): string {
  return isSecretName(name) ? HIDDEN : maskUrls(value);
}

/**
 * SQL with stars for its secrets, at the same offsets.
 * It does not use the lexer, since one missing quote would turn every later value into code.
 */
export function maskStatement(text: string): string {
  // Elsewhere a bare name is a column's.
  const hasBareNames = /\b(CONNECTOR|DEFINE)\b/i.test(text);
  let masked = "";
  for (const { 0: head, index, groups } of text.matchAll(NAME)) {
    if (index < masked.length || !(groups?.quote || hasBareNames) || !isSecretName(groups?.name ?? "")) continue;
    const start = index + head.length + Number(/['"`‘’“”]/.test(text.charAt(index + head.length)));
    VALUE.lastIndex = start;
    masked += text.slice(masked.length, start) + stars(VALUE.exec(text)?.[0] ?? "");
  }
  return maskUrls(masked + text.slice(masked.length));
}

/** `message` without the secrets of `config`, which another program may have repeated in it. */
export function withoutSecrets(message: string, config: Iterable<readonly [string, string]>): string {
  const secrets = [...config].flatMap(([name, value]) =>
    isSecretName(name)
      ? [value]
      : URL_SECRETS.flatMap((pattern) => [...value.matchAll(pattern)].map(({ groups }) => groups?.secret ?? "")),
  );
  return secrets.reduce((text, secret) => (secret ? text.replaceAll(secret, HIDDEN) : text), maskUrls(message));
}
