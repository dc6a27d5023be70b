-- Every form of statement that replicant sends to Aurora DSQL. TestGoldenFilesHoldAllThatIsSent compares this file with
-- what the binary sends to a proxy that passes for it. None of it has run on DSQL itself.
-- To review it, read part 1. It has the forms that most need someone who knows DSQL, the most doubtful first.
-- UNCONFIRMED marks what was not found in the user guide, whose list of supported SQL says that it is not exhaustive.
--   tbl is "schema"."table"; name is any other quoted name; N, '…' and $n are a number, a text and a parameter.
--   A list shows one of its items, and a CREATE TABLE one of its parts.
--   T, ROWS, CHUNK and RANGE stand for what the lines "T = ..." and so on give. In verify, name may be what "name = ..." gives.
-- After a change, run go test ./integration/target -run Golden -update, and move each new line under its page.

-- PART 1: forms to review.

-- UNCONFIRMED: row_number(). The page lists OVER with only RANK() and PARTITION BY. This deletes from a table without a key.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
WITH given AS (SELECT * FROM ROWS) DELETE FROM tbl WHERE (name) IN (SELECT name FROM ( SELECT t.name, g._copies, row_number() OVER (PARTITION BY g.image) AS _nth FROM tbl AS t JOIN (SELECT ROW(u.c::T)::text AS image, count(*) AS _copies FROM given AS u GROUP BY 1) AS g ON g.image = ROW(t.name)::text WHERE true AND t.name IN (SELECT u.c::T FROM given AS u)) AS twins WHERE _nth <= _copies)

-- UNCONFIRMED: the page lists COMMENT ON only for routines. It is sent only to put back a comment that the column had.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
COMMENT ON COLUMN tbl.name IS '…'

-- UNCONFIRMED: the page lists CREATE SCHEMA, but not DROP SCHEMA. check --rehearse drops its own schema with it.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
DROP SCHEMA IF EXISTS name CASCADE

-- UNCONFIRMED: the page does not list RETURNING. Leases and cursors rely on it.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
INSERT INTO _replicant.leases (stream, epoch, owner, renewed_at) SELECT $n::text, coalesce(max(epoch), 0) + 1, $n::text, now() FROM _replicant.streams WHERE stream = $n ON CONFLICT (stream) DO NOTHING RETURNING epoch
UPDATE _replicant.cursors SET epoch = epoch + 1, owner = $n, committed_at = $n::timestamptz WHERE stream = $n AND entry IN ($n) RETURNING entry, value, epoch
UPDATE _replicant.leases SET epoch = epoch + 1, owner = $n, renewed_at = now() WHERE stream = $n AND epoch = $n RETURNING epoch

-- The catalog and privileges. UNCONFIRMED: the functions, since the page lists only tables.
-- A missing pg_trigger or row_security_active is taken for no triggers or policies.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-systems-tables.html
SELECT $n::regtype::oid
SELECT 1 FROM pg_namespace WHERE nspname = $n
SELECT 1 FROM pg_trigger WHERE NOT tgisinternal LIMIT 1
SELECT a.attname, pg_get_expr(d.adbin, d.adrelid) FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_namespace n ON n.oid = c.relnamespace LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum WHERE n.nspname = $n AND c.relname = $n AND a.attnum > 0
SELECT a.attnum, a.attname, format_type(a.atttypid, a.atttypmod), t.typname, a.attnotnull, a.attgenerated, a.attidentity, c.oid, t.typbasetype, t.oid, c.relkind, c.relnatts, a.atttypid, a.atttypmod, a.attcollation, c.relreplident FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_type t ON t.oid = a.atttypid WHERE n.nspname = $n AND c.relname = $n AND c.relkind IN ('r', 'p') AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum
SELECT a.attnum, a.attname, pg_get_expr(d.adbin, d.adrelid), e.description FROM pg_attribute a LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum LEFT JOIN pg_description e ON e.objoid = a.attrelid AND e.objsubid = a.attnum WHERE a.attrelid = $n AND a.attnum > 0 AND NOT a.attisdropped
SELECT attrelid, attname, atttypid, atttypmod, attcollation, true FROM pg_attribute WHERE attnum > 0 AND attrelid IN ('…'::T)
SELECT c.relkind FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $n AND c.relname = $n
SELECT c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $n AND c.relkind IN ('r', 'p')
SELECT c.relname, i.indkey, i.indexprs IS NULL AND i.indpred IS NULL, pg_get_indexdef(i.indexrelid) FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid WHERE i.indrelid = $n AND NOT i.indisprimary ORDER BY c.relname
SELECT c.relname, i.indkey, i.indnkeyatts, i.indisunique, i.indisvalid, i.indexprs IS NULL AND i.indpred IS NULL, i.indcollation FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid WHERE i.indrelid = $n ORDER BY c.relname
SELECT conname, contype, conrelid, confrelid, conkey, confkey, confupdtype, condeferrable, pg_get_constraintdef(oid) FROM pg_constraint WHERE (conrelid = $n OR confrelid = $n) AND contype IN ('p', 'u', 'f') ORDER BY conname
SELECT current_user, current_database(), current_setting('transaction_read_only')
SELECT current_user, current_database(), extract(epoch FROM now())::int8
SELECT format_type(d.typbasetype, d.typtypmod), b.typname, d.typnotnull, b.typbasetype, b.oid FROM pg_type d JOIN pg_type b ON b.oid = d.typbasetype WHERE d.oid = $n
SELECT has_database_privilege(current_database(), 'CREATE')
SELECT has_schema_privilege($n::text, 'CREATE') AND has_schema_privilege($n::text, 'USAGE')
SELECT k.conname, k.contype, k.convalidated, pn.nspname, p.relname FROM pg_constraint k LEFT JOIN pg_class p ON p.oid = k.confrelid LEFT JOIN pg_namespace pn ON pn.oid = p.relnamespace WHERE k.conrelid = $n ORDER BY k.conname
SELECT k.contype::text, a.attname FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = ANY (k.conkey) WHERE n.nspname = $n AND c.relname = $n AND k.conname = $n ORDER BY a.attnum
SELECT n.nspname, c.relname FROM pg_namespace n LEFT JOIN pg_class c ON c.relnamespace = n.oid AND c.relkind = 'r' WHERE n.nspname NOT IN ('sys', 'information_schema') AND left(n.nspname, N) <> 'pg_'
SELECT n.nspname, c.relname, current_user FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid IN ('…'::T) AND row_security_active(c.oid) ORDER BY 1, N LIMIT 1
SELECT n.nspname, c.relname, k.conname, k.confdeltype FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_class p ON p.oid = k.confrelid JOIN pg_namespace pn ON pn.oid = p.relnamespace WHERE pn.nspname = $n AND p.relname = $n AND k.contype = 'f' AND c.oid <> p.oid ORDER BY c.relkind, k.oid
SELECT n.nspname, c.relname, k.conname, k.contype, k.conrelid, k.conkey, k.confrelid, k.confkey, pg_get_constraintdef(k.oid) FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace n ON n.oid = c.relnamespace WHERE (k.conrelid = $n OR k.confrelid = $n) AND k.contype IN ('c', 'f', 'u') ORDER BY k.conname
SELECT nspname FROM pg_namespace WHERE nspname LIKE $n ORDER BY nspname
SELECT p FROM unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS p, pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $n AND c.relname = $n AND NOT (has_table_privilege(c.oid, p) AND has_schema_privilege(n.oid, 'USAGE'))
T = oid
T = regclass

-- cutover: counters.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/create-sequence-syntax-support.html
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/sequence-functions-syntax-support.html
ALTER TABLE tbl ALTER COLUMN name SET DEFAULT nextval('…')::int4
ALTER TABLE tbl ALTER COLUMN name SET DEFAULT nextval('…')::numeric
CREATE SEQUENCE tbl CACHE 1 START WITH N OWNED BY tbl.name
DROP SEQUENCE IF EXISTS tbl
SELECT last_value, is_called FROM tbl
SELECT max(name) FROM tbl
SELECT pg_get_serial_sequence($n…)
SELECT setval('…', N, false)

-- cutover looks for the rows that would fail a constraint. UNCONFIRMED: count() with OVER, which the page lists only with RANK().
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
SELECT count(*) OVER (), t.name FROM tbl AS t WHERE t.name IS NOT NULL AND NOT EXISTS (SELECT 1 FROM tbl AS p WHERE p.name = t.name) ORDER BY t.name LIMIT N

-- Schema changes, and the defaults and foreign keys of cutover.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/alter-table-syntax-support.html
ALTER TABLE ASYNC tbl VALIDATE CONSTRAINT name
ALTER TABLE IF EXISTS tbl DROP CONSTRAINT IF EXISTS name
ALTER TABLE tbl ADD COLUMN name T
ALTER TABLE tbl ADD CONSTRAINT name FOREIGN KEY (name) REFERENCES tbl (name) ON DELETE CASCADE ON UPDATE CASCADE NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name FOREIGN KEY (name) REFERENCES tbl (name) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name FOREIGN KEY (name) REFERENCES tbl (name) ON DELETE CASCADE ON UPDATE CASCADE DEFERRABLE INITIALLY DEFERRED NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name FOREIGN KEY (name) REFERENCES tbl (name) ON DELETE SET NULL DEFERRABLE INITIALLY DEFERRED NOT VALID
ALTER TABLE tbl ALTER COLUMN name DROP DEFAULT
ALTER TABLE tbl ALTER COLUMN name DROP NOT NULL
ALTER TABLE tbl ALTER COLUMN name SET DEFAULT '…'::T
ALTER TABLE tbl ALTER COLUMN name SET DEFAULT (N)::T
ALTER TABLE tbl ALTER COLUMN name SET DEFAULT LOCALTIMESTAMP(N)
ALTER TABLE tbl DROP COLUMN name
ALTER TABLE tbl DROP CONSTRAINT IF EXISTS name
ALTER TABLE tbl RENAME COLUMN name TO name
ALTER TABLE tbl RENAME TO name
ALTER TABLE tbl SET SCHEMA name

-- PART 2: ordinary forms.

-- Detection, and the jobs of asynchronous DDL.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-systems-tables.html
SELECT status FROM sys.jobs WHERE job_id = $n
SELECT sys.dsql_major_version()

-- Transactions. DDL never shares one.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
BEGIN
COMMIT
ROLLBACK

-- Types, in columns and in casts. Rows arrive as a binary array for each column, and as VALUES after 0A000.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-data-types.html
ROWS = (SELECT unnest($n)) AS u (c)
ROWS = (VALUES ($n::T)) AS u (c)
SELECT (u.c::T)::tbl FROM ROWS
T = bigint
T = bool
T = boolean
T = bpchar
T = bytea
T = char(N)
T = character varying(N)
T = character(N)
T = date
T = double precision
T = float4
T = float8
T = int2
T = int4
T = int8
T = integer
T = interval
T = jsonb
T = numeric(N,N)
T = real
T = smallint
T = text
T = time(N)
T = time(N) without time zone
T = timestamp
T = timestamp with time zone
T = timestamp without time zone
T = timestamp(N)
T = timestamp(N) with time zone
T = timestamp(N) without time zone
T = timestamptz
T = timestamptz(N)
T = uuid
T = varchar(N)

-- Changed rows, and what a foreign key does in MySQL without logging it.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
DELETE FROM tbl WHERE (name) IN (SELECT u.c::T FROM ROWS)
INSERT INTO tbl AS t (name) SELECT u.c::T FROM ROWS
INSERT INTO tbl AS t (name) SELECT u.c::T FROM ROWS ON CONFLICT (name) DO NOTHING
INSERT INTO tbl AS t (name) SELECT u.c::T FROM ROWS ON CONFLICT (name) DO UPDATE SET name = excluded.name
SELECT 1 FROM tbl LIMIT 1
SELECT 1 FROM tbl WHERE true LIMIT 1
SELECT $n::T, t.name FROM tbl AS t WHERE t.name >= $n::T AND t.name < $n::T ORDER BY t.name LIMIT 1
SELECT 1 FROM tbl LIMIT 1 OFFSET N
SELECT DISTINCT name::T FROM tbl WHERE name IS NOT NULL
SELECT DISTINCT name FROM tbl WHERE (name) IN (SELECT u.c::T FROM ROWS) LIMIT N
SELECT u.c::T, 1 FROM ROWS WHERE EXISTS (SELECT 1 FROM tbl AS t WHERE (t.name) = (u.c::T))
UPDATE tbl AS t SET name = u.c::T FROM ROWS WHERE t.name = u.c::T
UPDATE tbl SET name = '…'::T WHERE (name) IN (SELECT u.c::T FROM ROWS)
UPDATE tbl SET name = NULL WHERE (name) IN (SELECT u.c::T FROM ROWS)
WITH given AS (SELECT * FROM ROWS) SELECT g.place, count(*) FROM tbl AS t JOIN (SELECT u.c::T AS place, ROW(u.c::T)::text AS image FROM given AS u) AS g ON g.image = ROW(t.name)::text WHERE true AND t.name IN (SELECT u.c::T FROM given AS u) GROUP BY 1

-- A reload or a retyping works through a table in chunks, each a transaction.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
CHUNK = true
CHUNK = true AND (w.name) <= ($n::T)
CHUNK = true AND (w.name) > ($n::T)
CHUNK = true AND (w.name) > ($n::T) AND (w.name) <= ($n::T)
DELETE FROM tbl AS w WHERE CHUNK
DELETE FROM tbl AS w WHERE NOT EXISTS (SELECT 1 FROM tbl AS s WHERE (s.name) = (w.name) AND ROW(s.name)::text = ROW(w.name)::text) AND CHUNK
DELETE FROM tbl AS w WHERE NOT EXISTS (SELECT 1 FROM tbl AS s WHERE (s.name) = (w.name)) AND CHUNK
INSERT INTO tbl (name) SELECT w.name FROM tbl AS w WHERE CHUNK
INSERT INTO tbl (name) SELECT w.name, COALESCE(w.name, '…') FROM tbl AS w WHERE CHUNK
INSERT INTO tbl (name) SELECT w.name, NULLIF(w.name, '…') FROM tbl AS w WHERE CHUNK
INSERT INTO tbl (name) SELECT w.name::T, w.name FROM tbl AS w WHERE CHUNK
INSERT INTO tbl AS t (name) SELECT w.name FROM tbl AS w WHERE CHUNK
INSERT INTO tbl AS t (name) SELECT w.name FROM tbl AS w WHERE CHUNK ON CONFLICT (name) DO NOTHING
INSERT INTO tbl AS t (name) SELECT w.name FROM tbl AS w WHERE CHUNK ON CONFLICT (name) DO UPDATE SET name = excluded.name WHERE ROW(t.name)::text <> ROW(excluded.name)::text
SELECT w.name FROM tbl AS w WHERE CHUNK ORDER BY w.name LIMIT 1 OFFSET N
UPDATE tbl AS w SET name = '…'::T WHERE CHUNK
UPDATE tbl AS w SET name = w.name::T WHERE CHUNK

-- One shard of a merged table, whose label is '…'. A new label changes the first column of the primary key.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
DELETE FROM tbl AS w WHERE w.name = '…' AND CHUNK
DELETE FROM tbl AS w WHERE w.name = '…' AND NOT EXISTS (SELECT 1 FROM tbl AS s WHERE (s.name) = (w.name)) AND CHUNK
DELETE FROM tbl WHERE name = '…' AND (name) IN (SELECT u.c::T FROM ROWS)
SELECT 1 FROM tbl WHERE name = '…' AND true LIMIT 1
SELECT name FROM tbl
SELECT w.name FROM tbl AS w WHERE w.name = '…' AND CHUNK ORDER BY w.name LIMIT 1 OFFSET N
UPDATE _replicant.owners SET owner = $n WHERE table_schema = $n AND table_name = $n AND owner = $n
UPDATE tbl AS w SET name = '…' WHERE w.name = '…' AND CHUNK
UPDATE tbl SET name = '…'::T WHERE name = '…' AND (name) IN (SELECT u.c::T FROM ROWS)

-- The definition that a merged table's shards share, and a shard's rows after its DDL.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
CREATE TABLE IF NOT EXISTS _replicant.holds (merged text NOT NULL, stream text NOT NULL, entry text NOT NULL, value text NOT NULL, PRIMARY KEY (merged, stream, entry))
CREATE TABLE IF NOT EXISTS _replicant.unions (merged text NOT NULL PRIMARY KEY, revision int8 NOT NULL, value text NOT NULL, progress text NOT NULL, builder text NOT NULL)
DELETE FROM _replicant.holds WHERE stream = $n AND merged = $n AND entry = $n
INSERT INTO _replicant.holds (stream, merged, entry, value) VALUES ($n…) ON CONFLICT (merged, stream, entry) DO UPDATE SET value = excluded.value
INSERT INTO _replicant.unions (merged, revision, value, progress, builder) VALUES ($n::int8 + 1, $n, '{}', '') ON CONFLICT (merged) DO NOTHING
SELECT DISTINCT merged FROM _replicant.holds WHERE stream = $n
SELECT builder FROM _replicant.unions WHERE merged = $n AND builder <> ''
SELECT entry, value FROM _replicant.holds WHERE stream = $n AND merged = $n
SELECT merged, revision FROM _replicant.unions
SELECT progress FROM _replicant.unions WHERE merged = $n
SELECT revision, CASE WHEN revision = $n::int8 THEN '' ELSE value END FROM _replicant.unions WHERE merged = $n
SELECT stream, entry, value FROM _replicant.holds WHERE stream <> $n AND merged = $n AND stream NOT IN ($n) ORDER BY stream, value
UPDATE _replicant.streams SET committed_at = NULL WHERE stream <> $n AND stream IN (SELECT stream FROM _replicant.holds WHERE merged = $n)
UPDATE _replicant.unions SET builder = $n WHERE merged = $n AND builder IN ('', $n) AND revision = $n::int8
UPDATE _replicant.unions SET builder = '' WHERE merged = $n AND builder = $n
UPDATE _replicant.unions SET progress = $n WHERE merged = $n AND revision = $n::int8
UPDATE _replicant.unions SET revision = revision + 1, value = $n WHERE merged = $n AND revision = $n::int8
UPDATE _replicant.unions SET revision = revision + 1, value = $n, progress = '{}' WHERE merged = $n AND revision = $n::int8
UPDATE tbl AS w SET name = w.name::T, name = NULL WHERE w.name = '…' AND CHUNK

-- verify. A range may have both bounds.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
RANGE = 1 = 1
RANGE = 1 = 1 AND ((name) <= ('…'))
RANGE = 1 = 1 AND ((name) <= (N))
RANGE = 1 = 1 AND ((name) > ('…'))
RANGE = 1 = 1 AND ((name) > (N))
name = extract(epoch FROM name)
SELECT name FROM tbl WHERE (name) >= ('…') AND (name) <= ('…') ORDER BY name LIMIT N
SELECT name FROM tbl WHERE (name) IN (('…'))
SELECT name FROM tbl WHERE RANGE
SELECT name FROM tbl WHERE RANGE ORDER BY name LIMIT 1 OFFSET N

-- Schemas and tables. check --rehearse creates and drops a schema of its own.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/create-table-syntax-support.html
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
CREATE SCHEMA IF NOT EXISTS name
CREATE SCHEMA name
CREATE TABLE tbl (CONSTRAINT name PRIMARY KEY (name))
CREATE TABLE tbl (_replicant_row uuid NOT NULL DEFAULT gen_random_uuid())
CREATE TABLE tbl (name T DEFAULT '…'::T)
CREATE TABLE tbl (name T NOT NULL DEFAULT '…'::T)
CREATE TABLE tbl (name T NOT NULL)
CREATE TABLE tbl (name T)
DROP TABLE IF EXISTS tbl

-- Indexes. tbl is "schema"."index" in DROP INDEX.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/create-index-syntax-support.html
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
CREATE INDEX ASYNC name ON tbl (name)
CREATE UNIQUE INDEX ASYNC name ON tbl (name)
DROP INDEX IF EXISTS tbl

-- Under the application profile, cutover gives keys and unique indexes MySQL's names, and takes that back if it fails.
-- UNCONFIRMED: that DROP CONSTRAINT takes a unique constraint, with its index.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/alter-table-syntax-support.html
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/create-index-syntax-support.html
ALTER TABLE tbl ADD CONSTRAINT name UNIQUE USING INDEX name
ALTER TABLE tbl DROP CONSTRAINT IF EXISTS name CASCADE
ALTER TABLE tbl RENAME CONSTRAINT name TO name
CREATE UNIQUE INDEX ASYNC IF NOT EXISTS name ON tbl (name)
SELECT c.relname, t.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace LEFT JOIN pg_index i ON i.indexrelid = c.oid LEFT JOIN pg_class t ON t.oid = i.indrelid WHERE n.nspname = $n

-- check --rehearse tries what cutover has set up.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
INSERT INTO tbl (amount) VALUES (0) RETURNING id, true
INSERT INTO tbl (parent) VALUES (1) RETURNING id, created IS NOT NULL AND seen IS NOT NULL
INSERT INTO tbl (parent) VALUES (N)

-- replicant's own tables.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/create-table-syntax-support.html
CREATE TABLE IF NOT EXISTS _replicant.checkpoints (stream text NOT NULL, entry text NOT NULL, value text NOT NULL, PRIMARY KEY (stream, entry))
CREATE TABLE IF NOT EXISTS _replicant.cursors (stream text NOT NULL, entry text NOT NULL, epoch int8 NOT NULL, owner text NOT NULL, value text NOT NULL, committed_at timestamptz, PRIMARY KEY (stream, entry))
CREATE TABLE IF NOT EXISTS _replicant.cutovers (stream text NOT NULL, id int8 NOT NULL, state text NOT NULL, entry text NOT NULL, PRIMARY KEY (stream, id))
CREATE TABLE IF NOT EXISTS _replicant.dead_letters (stream text NOT NULL, id int8 NOT NULL, table_id text NOT NULL, row_key text NOT NULL, old_key text NOT NULL, letter text NOT NULL, PRIMARY KEY (stream, id))
CREATE TABLE IF NOT EXISTS _replicant.leases (stream text NOT NULL PRIMARY KEY, epoch int8 NOT NULL, owner text NOT NULL, renewed_at timestamptz NOT NULL)
CREATE TABLE IF NOT EXISTS _replicant.owners (table_schema text NOT NULL, table_name text NOT NULL, stream text NOT NULL, owner text NOT NULL, PRIMARY KEY (table_schema, table_name))
CREATE TABLE IF NOT EXISTS _replicant.plans (stream text NOT NULL PRIMARY KEY, steps text NOT NULL, progress text NOT NULL)
CREATE TABLE IF NOT EXISTS _replicant.reports (stream text NOT NULL PRIMARY KEY, report text NOT NULL)
CREATE TABLE IF NOT EXISTS _replicant.requests (stream text NOT NULL, entry text NOT NULL, value text NOT NULL, PRIMARY KEY (stream, entry))
CREATE TABLE IF NOT EXISTS _replicant.segments (stream text NOT NULL, entry text NOT NULL, number int8 NOT NULL, data bytea NOT NULL, PRIMARY KEY (stream, entry, number))
CREATE TABLE IF NOT EXISTS _replicant.streams (stream text NOT NULL PRIMARY KEY, format int4 NOT NULL, epoch int8 NOT NULL, retired bool NOT NULL, committed_at timestamptz)
CREATE TABLE IF NOT EXISTS _replicant.tables (stream text NOT NULL, entry text NOT NULL, value text NOT NULL, PRIMARY KEY (stream, entry))
CREATE TABLE IF NOT EXISTS _replicant.writers (stream text NOT NULL, writer int4 NOT NULL, epoch int8 NOT NULL, committed_at timestamptz, PRIMARY KEY (stream, writer))

-- Their writes. Each commit ends with an UPDATE of streams, writers or cursors, which is its fence.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
DELETE FROM _replicant.checkpoints WHERE stream = $n AND entry = $n
DELETE FROM _replicant.cursors WHERE stream = $n AND entry = $n AND value = $n
DELETE FROM _replicant.cutovers WHERE stream = $n AND id = $n AND state = $n
DELETE FROM _replicant.dead_letters WHERE stream = $n AND id = $n
DELETE FROM _replicant.dead_letters WHERE stream = $n AND row_key = $n
DELETE FROM _replicant.dead_letters WHERE stream = $n AND table_id = $n
DELETE FROM _replicant.owners WHERE stream = $n AND table_schema = $n AND table_name = $n AND owner = $n
DELETE FROM _replicant.owners WHERE table_schema = '…' AND table_name = '…' AND stream = '…'
DELETE FROM _replicant.plans WHERE stream = $n
DELETE FROM _replicant.requests WHERE stream = $n AND entry = $n
DELETE FROM _replicant.tables WHERE stream = $n AND entry = $n
DELETE FROM _replicant.writers WHERE stream = $n
INSERT INTO _replicant.checkpoints (stream, entry, value) VALUES ($n…) ON CONFLICT (stream, entry) DO UPDATE SET value = excluded.value
INSERT INTO _replicant.cursors (stream, entry, epoch, owner, value) SELECT $n::text, u.entry, 0, '' FROM (VALUES ($n::text)) AS u (entry) WHERE u.entry NOT IN (SELECT entry FROM _replicant.cursors WHERE stream = $n) ON CONFLICT (stream, entry) DO NOTHING
INSERT INTO _replicant.cursors (stream, entry, epoch, owner, value) VALUES ($n, 'identity', 0, '', $n) ON CONFLICT (stream, entry) DO NOTHING
INSERT INTO _replicant.cursors (stream, entry, epoch, owner, value) VALUES ($n…, 0, '', $n) ON CONFLICT (stream, entry) DO UPDATE SET value = excluded.value
INSERT INTO _replicant.cutovers (stream, id, state, entry) VALUES ($n…)
INSERT INTO _replicant.dead_letters (stream, id, table_id, row_key, old_key, letter) VALUES ($n…)
INSERT INTO _replicant.owners (stream, table_schema, table_name, owner) VALUES ($n…) ON CONFLICT (table_schema, table_name) DO NOTHING
INSERT INTO _replicant.plans (stream, steps, progress) VALUES ($n…)
INSERT INTO _replicant.reports (stream, report) VALUES ($n…) ON CONFLICT (stream) DO UPDATE SET report = excluded.report
INSERT INTO _replicant.requests (stream, entry, value) VALUES ($n…) ON CONFLICT (stream, entry) DO UPDATE SET value = excluded.value
INSERT INTO _replicant.segments (stream, entry, number, data) VALUES ($n…)
INSERT INTO _replicant.streams (stream, format, epoch, retired) VALUES ($n, 1, 0, false) ON CONFLICT (stream) DO NOTHING
INSERT INTO _replicant.tables (stream, entry, value) VALUES ($n…) ON CONFLICT (stream, entry) DO NOTHING
INSERT INTO _replicant.tables (stream, entry, value) VALUES ($n…) ON CONFLICT (stream, entry) DO UPDATE SET value = excluded.value
INSERT INTO _replicant.writers (stream, writer, epoch) VALUES ($n…) ON CONFLICT (stream, writer) DO NOTHING
UPDATE _replicant.cursors AS c SET owner = '' FROM (VALUES ($n::text)) AS u (entry, epoch, value, last_stamp, next_stamp) WHERE c.stream = $n AND c.entry = u.entry AND c.epoch = u.epoch::int8 AND c.committed_at = u.last_stamp::timestamptz
UPDATE _replicant.cursors AS c SET value = u.value, committed_at = u.next_stamp::timestamptz FROM (VALUES ($n::text)) AS u (entry, epoch, value, last_stamp, next_stamp) WHERE c.stream = $n AND c.entry = u.entry AND c.epoch = u.epoch::int8 AND c.committed_at = u.last_stamp::timestamptz
UPDATE _replicant.cursors SET epoch = epoch + 1, owner = '' WHERE stream = $n AND left(entry, length($n::text)) = $n::text AND entry <> $n
UPDATE _replicant.cutovers SET state = $n WHERE stream = $n AND id = $n AND state = $n
UPDATE _replicant.leases SET renewed_at = '2000-01-01 00:00:00+00' WHERE stream = $n AND epoch = $n
UPDATE _replicant.leases SET renewed_at = now() WHERE stream = $n AND epoch = $n
UPDATE _replicant.plans SET progress = $n WHERE stream = $n
UPDATE _replicant.streams SET committed_at = $n::timestamptz WHERE stream = $n AND epoch = $n AND committed_at = $n::timestamptz AND NOT retired
UPDATE _replicant.streams SET committed_at = $n::timestamptz WHERE stream = $n AND epoch = $n AND committed_at = $n::timestamptz AND NOT retired AND (SELECT count(*) FROM _replicant.writers AS w WHERE w.stream = $n AND (false OR w.writer = N AND w.committed_at = $n::timestamptz)) = N
UPDATE _replicant.streams SET epoch = $n, committed_at = $n::timestamptz WHERE stream = $n AND epoch < $n
UPDATE _replicant.streams SET epoch = 0 WHERE stream = $n
UPDATE _replicant.streams SET retired = true WHERE stream = $n
UPDATE _replicant.writers SET committed_at = $n::timestamptz WHERE stream = $n AND epoch = $n AND writer = $n AND EXISTS (SELECT 1 FROM _replicant.streams WHERE stream = $n AND epoch = $n AND committed_at = $n::timestamptz AND NOT retired) AND committed_at = $n::timestamptz
UPDATE _replicant.writers SET committed_at = $n::timestamptz WHERE stream = $n AND epoch = $n AND writer = $n AND EXISTS (SELECT 1 FROM _replicant.streams WHERE stream = $n AND epoch = $n AND committed_at = $n::timestamptz AND NOT retired) AND committed_at IS NULL
UPDATE _replicant.writers SET epoch = $n, committed_at = NULL WHERE stream = $n
UPDATE _replicant.writers SET epoch = 0 WHERE stream = $n

-- Their reads.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
SELECT 1 FROM _replicant.cursors AS c, (VALUES ($n::text)) AS u (entry, epoch, value, last_stamp, next_stamp) WHERE c.stream = $n AND c.entry = u.entry AND c.epoch = u.epoch::int8 AND c.committed_at = u.last_stamp::timestamptz
SELECT 1 FROM _replicant.dead_letters WHERE stream = $n LIMIT 1 OFFSET N
SELECT 1 FROM _replicant.leases WHERE stream = $n AND renewed_at >= now() - interval '10 seconds'
SELECT 1 FROM _replicant.streams WHERE stream = $n AND epoch = $n AND committed_at = $n::timestamptz AND NOT retired
SELECT 1 FROM _replicant.streams WHERE stream = $n AND epoch = 0 AND EXISTS (SELECT 1 FROM _replicant.leases WHERE stream = $n)
SELECT count(*) FROM _replicant.dead_letters WHERE stream = $n
SELECT entry, value FROM _replicant.checkpoints WHERE stream = $n UNION ALL SELECT entry, value FROM _replicant.requests WHERE stream = $n
SELECT entry, value FROM _replicant.cursors WHERE stream = $n AND entry = 'identity'
SELECT entry, value FROM _replicant.cursors WHERE stream = $n AND left(entry, length($n::text)) = $n::text
SELECT entry, value FROM _replicant.requests WHERE stream = $n
SELECT entry, value FROM _replicant.tables WHERE stream = $n
SELECT entry, value FROM _replicant.tables WHERE stream = $n AND entry LIKE $n
SELECT entry, value FROM _replicant.tables WHERE stream = $n AND entry LIKE 'received-columns-origins-%'
SELECT epoch, owner, renewed_at < now() - interval '10 seconds' FROM _replicant.leases WHERE stream = $n
SELECT format, retired FROM _replicant.streams WHERE stream = $n
SELECT id FROM _replicant.cutovers WHERE stream = $n AND state = $n
SELECT id, table_id, row_key, old_key, letter FROM _replicant.dead_letters WHERE stream = $n AND id > $n ORDER BY id LIMIT N
SELECT number, data FROM _replicant.segments WHERE stream = $n AND entry = $n AND number >= $n ORDER BY number LIMIT N
SELECT report FROM _replicant.reports WHERE stream = $n
SELECT row_key = old_key FROM _replicant.dead_letters WHERE stream = $n AND (row_key = $n OR old_key = $n)
SELECT steps, progress FROM _replicant.plans WHERE stream = $n
SELECT stream, entry, value FROM _replicant.tables
SELECT table_schema, table_name, stream, owner FROM _replicant.owners WHERE stream = $n
SELECT table_schema, table_name, stream, owner FROM _replicant.owners WHERE table_schema = $n AND table_name = $n
SELECT value FROM _replicant.tables WHERE stream = $n AND entry = $n

-- The test does not reach these, which need Kafka, a failure or a rare table:
--   COMMENT ON CONSTRAINT name ON tbl IS '…', for a foreign key that was set aside and had a comment
--   SELECT n.nspname, pg_table_is_visible(c.oid) FROM pg_class ..., for a sequence that a default names as text
--   An empty statement on an idle connection, and SELECT 1 on a new one while a statement is silent
--   SELECT 1 FROM _replicant.cursors WHERE ... AND strpos(value, $n::text) > 0, and a few more look-ups by key in _replicant
--   verify's scans, and the UPDATEs of a shard's DDL, with (name) IN (SELECT ... FROM its key table); INSERT ... ON CONFLICT DO NOTHING and JOINs on that table
--   SELECT DISTINCT and a partition's DELETE with name = '…' before their other conditions, for a shard
--   UPDATE _replicant.dead_letters SET row_key = row_key, and SELECT value FROM _replicant.tables ... AND NOT EXISTS (SELECT 1 FROM _replicant.plans ...), for a shard's dead letters
--   SELECT 1 FROM _replicant.leases or plans, and DELETE FROM _replicant.holds ... AND value = $n, for another stream of a merged table
--   SELECT 1 FROM pg_collation WHERE oid = $n AND NOT collisdeterministic
--   DROP TABLE ... CASCADE, DROP SEQUENCE and DROP TYPE, when check --rehearse may not drop its schema at once
--   SELECT 1 FROM pg_index or pg_constraint, for indisvalid or convalidated, when sys.jobs has lost a job

-- Marks in a table without a key.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
UPDATE tbl AS w SET name = now() WHERE w.name IS NULL AND (w.name) IN (SELECT l.name FROM (SELECT t.name AS id0, ROW(t.name)::text AS image, row_number() OVER (PARTITION BY ROW(t.name)::text ORDER BY t.name) AS nth FROM tbl AS t WHERE t.name IS NULL AND CHUNK) AS l LEFT JOIN (SELECT ROW(s.name)::text AS image, count(*) AS copies FROM tbl AS s GROUP BY 1) AS g ON g.image = l.image WHERE l.nth > COALESCE(g.copies, 0)) AND CHUNK
WITH given AS (SELECT * FROM ROWS) UPDATE tbl AS w SET name = g.deleted FROM ( SELECT t.name AS id0, ROW(t.name)::text AS image, row_number() OVER (PARTITION BY ROW(t.name)::text) AS nth FROM tbl AS t WHERE t.name IS NULL AND CHUNK AND t.name IN (SELECT u.c::T FROM given AS u) AND ROW(t.name)::text IN (SELECT ROW(u.c::T)::text FROM given AS u)) AS s JOIN (SELECT ROW(u.c::T)::text AS image, u.c::T AS deleted, row_number() OVER (PARTITION BY ROW(u.c::T)::text) AS nth FROM given AS u) AS g ON g.image = s.image AND g.nth = s.nth WHERE (w.name) = (s.name)

-- Reading live or marked rows.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
SELECT 1 FROM tbl WHERE name IS NOT NULL
SELECT 1 FROM tbl WHERE name IS NOT NULL LIMIT 1
SELECT name FROM tbl WHERE name IS NULL AND (name) >= ('…') AND (name) <= ('…') ORDER BY name LIMIT N
SELECT name FROM tbl WHERE name IS NULL AND (name) IN (('…'))
SELECT name FROM tbl WHERE name IS NULL AND RANGE
SELECT w.name FROM tbl AS w WHERE w.name IS NULL AND CHUNK ORDER BY w.name LIMIT 1 OFFSET N

-- Marking deleted rows, and moving marked ones.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
DELETE FROM tbl AS w WHERE w.name IS NOT NULL AND CHUNK
DELETE FROM tbl AS w WHERE w.name IS NULL AND CHUNK
DELETE FROM tbl WHERE (name) IN (SELECT u.c::T FROM ROWS) AND name IS NOT NULL
INSERT INTO tbl (name) SELECT w.name FROM tbl AS w WHERE w.name IS NOT NULL AND CHUNK
INSERT INTO tbl AS t (name) SELECT '…'::T, name FROM tbl AS s WHERE name IS NULL AND (name) IN (SELECT u.c::T FROM ROWS) ON CONFLICT (name) DO UPDATE SET name = excluded.name
INSERT INTO tbl AS t (name) SELECT u.c::T, s.name, '…'::T FROM ROWS, tbl AS s WHERE s.name IS NULL AND s.name = u.c::T ON CONFLICT (name) DO NOTHING
UPDATE tbl AS t SET name = u.c::T FROM ROWS WHERE t.name IS NULL AND t.name = u.c::T
UPDATE tbl AS w SET name = '…'::T WHERE w.name IS NULL AND CHUNK
UPDATE tbl AS w SET name = now() WHERE w.name IS NULL AND NOT EXISTS (SELECT 1 FROM tbl AS s WHERE (s.name) = (w.name)) AND CHUNK
UPDATE tbl SET name = '…'::T WHERE name IS NULL AND (name) IN (SELECT u.c::T FROM ROWS)
UPDATE tbl SET name = '…'::T WHERE name IS NULL AND (name) IN (SELECT u.c::T FROM ROWS) AND (name <> '…'::T)

-- A merged table without a shard column, and its key table h. An INSERT there must fail on the primary key, whose name
-- the error must hold, if the row has no conflict in the unique constraint that ON CONFLICT names.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
CREATE TABLE IF NOT EXISTS tbl (CONSTRAINT name PRIMARY KEY (name))
CREATE TABLE IF NOT EXISTS tbl (CONSTRAINT name UNIQUE (name))
CREATE TABLE IF NOT EXISTS tbl (name int8 NOT NULL)
CREATE TABLE IF NOT EXISTS tbl (name text NOT NULL)
DELETE FROM tbl AS w WHERE (w.name) IN (SELECT u.c::T FROM ROWS) AND NOT EXISTS (SELECT 1 FROM tbl AS t WHERE (t.name) = (w.name))
DELETE FROM tbl AS w WHERE (w.name) IN (SELECT w.name FROM tbl AS w WHERE w.name = '…' AND CHUNK)
DELETE FROM tbl AS w WHERE NOT EXISTS (SELECT 1 FROM tbl AS s WHERE (s.name) = (w.name)) AND (w.name) IN (SELECT w.name FROM tbl AS w WHERE w.name = '…' AND CHUNK)
DELETE FROM tbl AS w WHERE w.name = '…' AND NOT EXISTS (SELECT 1 FROM tbl AS t WHERE (t.name) = (w.name)) AND CHUNK
DELETE FROM tbl WHERE (name) IN (SELECT h.name FROM tbl AS h WHERE h.name = '…') AND (name) IN (SELECT u.c::T FROM ROWS)
DELETE FROM tbl WHERE (name) IN (SELECT h.name FROM tbl AS h, ROWS WHERE (h.name) = (u.c::T) AND h.name = u.c::T)
INSERT INTO tbl (name) SELECT u.c::T FROM ROWS ON CONFLICT (name) DO NOTHING
INSERT INTO tbl (name) SELECT w.name, '…' FROM tbl AS w WHERE CHUNK ON CONFLICT (name) DO NOTHING
SELECT 1 FROM tbl WHERE (name) IN (SELECT h.name FROM tbl AS h WHERE h.name = '…') AND true LIMIT 1
SELECT DISTINCT name FROM tbl WHERE (name) IN (SELECT h.name FROM tbl AS h WHERE h.name = '…') AND (name) IN (SELECT u.c::T FROM ROWS) LIMIT N
SELECT u.c::T, h.name FROM tbl AS h, ROWS WHERE (h.name) = (u.c::T)
UPDATE tbl AS t SET name = u.c::T FROM ROWS WHERE t.name = u.c::T AND EXISTS (SELECT 1 FROM tbl AS h WHERE (h.name) = (t.name) AND h.name = u.c::T)
UPDATE tbl SET name = '…'::T WHERE (name) IN (SELECT h.name FROM tbl AS h WHERE h.name = '…') AND (name) IN (SELECT u.c::T FROM ROWS)

-- The records of a cutover, and of foreign keys that are set aside.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
CREATE TABLE IF NOT EXISTS _replicant.foreign_keys (id text NOT NULL PRIMARY KEY, value text NOT NULL)
DELETE FROM _replicant.foreign_keys WHERE id = '…'
INSERT INTO _replicant.foreign_keys (id, value) VALUES ('…') ON CONFLICT (id) DO NOTHING
SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $n AND c.relname = 'foreign_keys'
SELECT entry FROM _replicant.cutovers WHERE stream = $n AND id = 0
SELECT entry, value FROM _replicant.tables WHERE stream <> $n AND stream NOT IN (SELECT stream FROM _replicant.streams WHERE retired)
SELECT id, state, entry FROM _replicant.cutovers WHERE stream = $n AND id > 0 ORDER BY id
SELECT value FROM _replicant.foreign_keys

-- cutover carries checks, defaults and computed values over.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/alter-table-syntax-support.html
ALTER TABLE tbl ADD CONSTRAINT name CHECK (char_length(rtrim(name)) <= N) NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name CHECK (name > 0) NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name CHECK (name BETWEEN '…' AND '…') NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name CHECK (name BETWEEN 0 AND N) NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name CHECK (name IN ('…')) NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name CHECK (name IS NOT NULL) NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name CHECK (octet_length(name) <= N) NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name CHECK (octet_length(rtrim(name)) <= N) NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name CHECK (string_to_array(name, '…') <@ ARRAY['…']) NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name FOREIGN KEY (name) REFERENCES tbl (name) NOT VALID
ALTER TABLE tbl ALTER COLUMN name SET DEFAULT '…'
ALTER TABLE tbl ALTER COLUMN name SET DEFAULT CAST(gen_random_uuid() AS text)
ALTER TABLE tbl ALTER COLUMN name SET DEFAULT date_trunc('…', CURRENT_TIMESTAMP(N))
ALTER TABLE tbl ALTER COLUMN name SET DEFAULT date_trunc('…', LOCALTIMESTAMP(N))

-- cutover builds indexes on expressions, also to keep text unique in any case.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/create-index-syntax-support.html
CREATE INDEX ASYNC name ON tbl ((lower(name)))
CREATE UNIQUE INDEX ASYNC name ON tbl ((lower(name::T)))
CREATE UNIQUE INDEX ASYNC name ON tbl ((lower(rtrim(name::T, '…'))))
CREATE UNIQUE INDEX ASYNC name ON tbl ((rtrim(translate(lower(name), '…'), '…')))

-- cutover proves its changes against the rows, and has statistics collected.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
ANALYZE tbl
SELECT 1 FROM tbl AS t WHERE t.name IS NOT NULL AND NOT EXISTS (SELECT 1 FROM tbl AS p WHERE p.name = t.name) LIMIT 1
SELECT count(*) OVER (), t.name FROM (SELECT t.name, count(*) OVER (PARTITION BY (rtrim(translate(lower(name), '…'), '…'))) AS _replicant_alike, rank() OVER (ORDER BY (rtrim(translate(lower(name), '…'), '…'))) AS _replicant_rank FROM tbl AS t WHERE ((rtrim(translate(lower(name), '…'), '…'))) IS NOT NULL) AS t WHERE _replicant_alike > 1 ORDER BY _replicant_rank, t.name LIMIT N
SELECT count(*) OVER (), t.name FROM (SELECT t.name, count(*) OVER (PARTITION BY lower(name::T)) AS _replicant_alike, rank() OVER (ORDER BY lower(name::T)) AS _replicant_rank FROM tbl AS t WHERE (lower(name::T)) IS NOT NULL) AS t WHERE _replicant_alike > 1 ORDER BY _replicant_rank, t.name LIMIT N
SELECT count(*) OVER (), t.name FROM (SELECT t.name, count(*) OVER (PARTITION BY lower(rtrim(name::T, '…'))) AS _replicant_alike, rank() OVER (ORDER BY lower(rtrim(name::T, '…'))) AS _replicant_rank FROM tbl AS t WHERE (lower(rtrim(name::T, '…'))) IS NOT NULL) AS t WHERE _replicant_alike > 1 ORDER BY _replicant_rank, t.name LIMIT N
SELECT count(*) OVER (), t.name FROM tbl AS t WHERE NOT (name IS NOT NULL) ORDER BY t.name LIMIT N
SELECT count(CASE WHEN NOT (char_length(rtrim(name)) <= N) THEN 1 END) FROM tbl AS t
SELECT count(CASE WHEN NOT (char_length(rtrim(name)) <= N) THEN 1 END), count(CASE WHEN NOT (name IN ('…')) THEN 1 END), count(CASE WHEN NOT (string_to_array(name, '…') <@ ARRAY['…']) THEN 1 END), count(CASE WHEN NOT (name BETWEEN 0 AND N) THEN 1 END), count(CASE WHEN NOT (name IS NOT NULL) THEN 1 END) FROM tbl AS t
SELECT count(CASE WHEN NOT (name > 0) THEN 1 END), count(CASE WHEN ((lower(name)) IS NULL AND (lower(name)) IS NOT NULL) THEN 1 END) FROM tbl AS t
SELECT count(CASE WHEN NOT (name BETWEEN 0 AND N) THEN 1 END), count(CASE WHEN NOT (name BETWEEN '…' AND '…') THEN 1 END), count(CASE WHEN NOT (octet_length(name) <= N) THEN 1 END), count(CASE WHEN NOT (octet_length(rtrim(name)) <= N) THEN 1 END) FROM tbl AS t
SELECT count(CASE WHEN NOT (name BETWEEN 0 AND N) THEN 1 END), count(CASE WHEN NOT (name IS NOT NULL) THEN 1 END) FROM tbl AS t
SELECT count(CASE WHEN NOT (name IS NOT NULL) THEN 1 END) FROM tbl AS t
SELECT lower('É')

-- What cutover reads of the catalog and the session. UNCONFIRMED: each column and function.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-systems-tables.html
SELECT c.oid, c.relkind, a.attnum, a.attname, n.nspname, c.relname, NULL FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid WHERE c.relkind IN ('r', 'p') AND a.attnum > 0 AND NOT a.attisdropped AND c.oid = $n
SELECT current_database(), current_user
SELECT k.conname, pg_get_constraintdef(k.oid), k.convalidated, d.description, c.relkind, k.conrelid, k.conkey, cn.nspname, c.relname, NULL, k.confrelid, k.confkey, pn.nspname, p.relname, NULL, false, true, NULL FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace cn ON cn.oid = c.relnamespace JOIN pg_class p ON p.oid = k.confrelid JOIN pg_namespace pn ON pn.oid = p.relnamespace LEFT JOIN pg_description d ON d.objoid = k.oid AND d.classoid = 'pg_catalog.pg_constraint'::regclass WHERE k.contype = 'f' ORDER BY cn.nspname, c.relname, k.conname
SELECT t.typdefault FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid WHERE a.attrelid = $n::regclass AND a.attname = $n

-- check --rehearse makes tables with foreign keys, and tries the limits that cutover has carried over.
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/create-table-syntax-support.html
-- https://docs.aws.amazon.com/aurora-dsql/latest/userguide/working-with-postgresql-compatibility-supported-sql-features.html
CREATE TABLE tbl (CONSTRAINT name FOREIGN KEY (name) REFERENCES tbl (name))
CREATE TABLE tbl (PRIMARY KEY (name))
INSERT INTO tbl (id, amount, doubled) VALUES (N) RETURNING doubled, token IS NOT NULL
INSERT INTO tbl (name) VALUES ('…')
UPDATE tbl SET changed = NULL WHERE name = '…'
UPDATE tbl SET name = '…' WHERE name = '…'
UPDATE tbl SET size = '…' WHERE name = '…'
UPDATE tbl SET tags = '…' WHERE name = '…'
UPDATE tbl SET votes = N WHERE name = '…'
