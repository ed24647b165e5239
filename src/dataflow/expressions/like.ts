export type LikeMatcher = (text: string) => boolean;

/** The characters between two `%`; `null` stands for `_`. */
type Segment = (string | null)[];

/** Finds a segment at or after `from`, and gives where it ends, or -1. */
type Finder = (text: string, from: number) => number;

function splitPattern(pattern: string, escapeCharacter: string | undefined): Segment[] {
  let segment: Segment = [];
  const segments = [segment];
  const characters = [...pattern];
  for (let index = 0; index < characters.length; index++) {
    const character = characters[index];
    if (character === escapeCharacter && index + 1 < characters.length) segment.push(characters[++index]);
    else if (character !== "%") segment.push(character === "_" ? null : character);
    else {
      segment = [];
      segments.push(segment);
    }
  }
  return segments;
}

function plainFinder(part: string, isFirst: boolean, isLast: boolean): Finder {
  if (isFirst && isLast) return (text) => (text === part ? part.length : -1);
  if (isFirst) return (text) => (text.startsWith(part) ? part.length : -1);
  if (isLast) return (text, from) => (text.length - part.length >= from && text.endsWith(part) ? text.length : -1);
  return (text, from) => {
    const start = text.indexOf(part, from);
    return start < 0 ? -1 : start + part.length;
  };
}

/** The regular expression has no quantifier, so it cannot backtrack. */
function wildcardFinder(segment: Segment, isFirst: boolean, isLast: boolean): Finder {
  const parts = segment.map((character) => (character ? `\\u{${character.codePointAt(0)?.toString(16)}}` : "."));
  const expression = new RegExp(parts.join("") + (isLast ? "$" : ""), isFirst ? "suy" : "sug");
  return (text, from) => {
    expression.lastIndex = from;
    return expression.test(text) ? expression.lastIndex : -1;
  };
}

/** Each segment takes its leftmost place, which is always right, so time is at most text × pattern length. */
export function compileLike(pattern: string, escapeCharacter?: string): LikeMatcher {
  const finders = splitPattern(pattern, escapeCharacter).flatMap((segment, index, segments) => {
    const [isFirst, isLast] = [index === 0, index === segments.length - 1];
    if (segment.length === 0 && !(isFirst && isLast)) return [];
    return segment.includes(null)
      ? wildcardFinder(segment, isFirst, isLast)
      : plainFinder(segment.join(""), isFirst, isLast);
  });
  return (text) => {
    let at = 0;
    for (let index = 0; index < finders.length && at >= 0; index++) at = finders[index](text, at);
    return at >= 0;
  };
}

/** LIKE for one place in a query. A pattern is compiled again only when it differs from the last row's. */
export function likeOperation(escapeCharacter?: string): (text: string, pattern: string) => boolean {
  let compiled = "";
  let matches = compileLike(compiled);
  return (text, pattern) => {
    if (pattern !== compiled) {
      matches = compileLike(pattern, escapeCharacter);
      compiled = pattern;
    }
    return matches(text);
  };
}
