// Written by `freshet types`.

export interface Catalog {
  ALARMS: {
    DEVICE: string | null;
    MESSAGE: string | null;
    MUTE_MS: number | null;
  };
  FILMS: {
    FILM: number;
    SPREAD: number | null;
    VOTES: bigint | null;
  };
  KSQL_PROCESSING_LOG: {
    LOGGER: string | null;
    LEVEL: string | null;
    TIME: bigint | null;
    MESSAGE: {
      TYPE: number | null;
      DESERIALIZATIONERROR: {
        TARGET: string | null;
        ERRORMESSAGE: string | null;
        RECORDB64: string | null;
        CAUSE: (string | null)[] | null;
        topic: string | null;
      } | null;
      RECORDPROCESSINGERROR: {
        ERRORMESSAGE: string | null;
        RECORD: string | null;
        CAUSE: (string | null)[] | null;
      } | null;
      PRODUCTIONERROR: {
        ERRORMESSAGE: string | null;
      } | null;
      SERIALIZATIONERROR: {
        TARGET: string | null;
        ERRORMESSAGE: string | null;
        RECORD: string | null;
        CAUSE: (string | null)[] | null;
        topic: string | null;
      } | null;
      KAFKASTREAMSTHREADERROR: {
        ERRORMESSAGE: string | null;
        THREADNAME: string | null;
        CAUSE: (string | null)[] | null;
      } | null;
    } | null;
  };
  NOTICES: {
    DEVICE: string | null;
    MESSAGE: string | null;
    REPEATS: number | null;
  };
  RATINGS: {
    FILM: number | null;
    STARS: number | null;
  };
  RATINGS_BY_FILM: {
    FILM: number | null;
    STARS: number | null;
  };
}
