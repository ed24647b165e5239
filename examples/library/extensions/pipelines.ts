import { DOUBLE, INTEGER, STRING, stream } from "freshet";

/** Gives the records of an Avro topic a key. */
export const rekeyed = stream("RATINGS", { value: { FILM: INTEGER, STARS: DOUBLE } })
  .selectKey("FILM")
  .to("RATINGS_BY_FILM");

/** Passes an alarm on once, mutes its repeats for a while, and then says how many there were. */
export const deduplicated = stream("ALARMS", { key: { DEVICE: STRING }, value: { MESSAGE: STRING, MUTE_MS: INTEGER } })
  .process({
    output: { MESSAGE: STRING, REPEATS: INTEGER },
    stores: { muted: { REPEATS: INTEGER } },

    onRecord({ value }, context) {
      if (!value?.MESSAGE) return;
      const { muted } = context.stores;
      const earlier = muted.get(value.MESSAGE);
      muted.set(value.MESSAGE, { REPEATS: earlier ? (earlier.REPEATS ?? 0) + 1 : 0 });
      if (earlier) return;
      context.forward({ MESSAGE: value.MESSAGE, REPEATS: 0 });
      context.setTimer("wall", context.wallClockMs + (value.MUTE_MS ?? 60_000), value.MESSAGE);
    },

    onTimer({ name }, context) {
      const repeats = context.stores.muted.get(name)?.REPEATS;
      if (repeats) context.forward({ MESSAGE: name, REPEATS: repeats });
      context.stores.muted.delete(name);
    },
  })
  .to("NOTICES", { VALUE_FORMAT: "JSON" });
