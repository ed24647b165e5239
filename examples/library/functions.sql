--@test: our own functions and format
CREATE STREAM notes (id INT KEY, text STRING) WITH (VALUE_FORMAT='LOGFMT');
CREATE STREAM note_words AS SELECT id, WORDS(text) AS word, INITIALS(text) AS initials FROM notes;
INSERT INTO notes (id, text) VALUES (1, 'too hot');
ASSERT VALUES note_words (id, word, initials) VALUES (1, 'too', 'th');
ASSERT VALUES note_words (id, word, initials) VALUES (1, 'hot', 'th');
