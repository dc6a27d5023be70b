-- Every form of statement that replicant sends to CockroachDB. TestGoldenFilesHoldAllThatIsSent compares this file with
-- what the binary sends to a proxy that passes for v24.3.0 and for v26.2.0. None of it has run on CockroachDB itself.
-- To review it, read part 1. It has the forms that most need someone who knows CockroachDB, the most doubtful first.
-- UNCONFIRMED marks what the cited pages and source files do not settle. A page shows the syntax, seldom the whole statement.
--   tbl is "schema"."table"; name is any other quoted name; N, '…' and $n are a number, a text and a parameter.
--   A list shows one of its items, and a CREATE TABLE one of its parts.
--   T, ROWS, CHUNK and RANGE stand for what the lines "T = ..." and so on give. In verify, name may be what "name = ..." gives.
--   A line that ends in a release is sent to only that one. Before v25.1, a table that is written by its primary key gets the hint
--   @{NO_FULL_SCAN}.
-- After a change, run go test ./integration/target -run Golden -update, and move each new line under its page.

-- PART 1: forms to review.

-- UNCONFIRMED: that row_security_active exists. A release without it is taken to have no policies, so if one has
-- policies (v25.2 and later) but not the function, a policy could hide rows from updates and deletes unnoticed.
-- https://www.cockroachlabs.com/docs/stable/row-level-security
SELECT n.nspname, c.relname, current_user FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid IN ('…'::T) AND row_security_active(c.oid) ORDER BY 1, N LIMIT 1

-- UNCONFIRMED: that each of these gets a plan without a full scan. The hint fails a statement that has none.
-- Hints on INSERT and UPSERT are in the pull request. The pages show them on SELECT, UPDATE and DELETE.
-- https://www.cockroachlabs.com/docs/stable/table-expressions#force-index-selection
-- https://www.cockroachlabs.com/docs/stable/update#force-index-selection-for-updates
-- https://www.cockroachlabs.com/docs/stable/delete#force-index-selection-for-deletes
-- https://github.com/cockroachdb/cockroach/pull/119104
UPSERT INTO tbl@{NO_FULL_SCAN} (name) SELECT u.c::T FROM ROWS -- v24.3.0
INSERT INTO tbl@{NO_FULL_SCAN} AS t (name) SELECT u.c::T FROM ROWS ON CONFLICT (name) DO UPDATE SET name = excluded.name -- v24.3.0
UPDATE tbl@{NO_FULL_SCAN} AS t SET name = u.c::T FROM ROWS WHERE t.name = u.c::T -- v24.3.0
DELETE FROM tbl@{NO_FULL_SCAN} WHERE (name) IN (SELECT u.c::T FROM ROWS) -- v24.3.0
SELECT u.c::T, 1 FROM ROWS WHERE EXISTS (SELECT 1 FROM tbl@{NO_FULL_SCAN} AS t WHERE (t.name) = (u.c::T)) -- v24.3.0

-- UNCONFIRMED: that ROW(...)::text is equal exactly when the rows are, for each type. A reload skips equal rows by it.
-- https://www.cockroachlabs.com/docs/stable/insert
-- https://www.cockroachlabs.com/docs/stable/delete
DELETE FROM tbl AS w WHERE NOT EXISTS (SELECT 1 FROM tbl AS s WHERE (s.name) = (w.name) AND ROW(s.name)::text = ROW(w.name)::text) AND CHUNK
INSERT INTO tbl AS t (name) SELECT w.name FROM tbl AS w WHERE CHUNK ON CONFLICT (name) DO UPDATE SET name = excluded.name WHERE ROW(t.name)::text <> ROW(excluded.name)::text

-- A table without a key: equal rows are found by their text, and deleted by rowid. The doubt about ROW(...)::text holds here too.
-- https://www.cockroachlabs.com/docs/stable/common-table-expressions
-- https://www.cockroachlabs.com/docs/stable/window-functions
WITH given AS (SELECT * FROM ROWS) DELETE FROM tbl WHERE (name) IN (SELECT name FROM ( SELECT t.name, g._copies, row_number() OVER (PARTITION BY g.image) AS _nth FROM tbl AS t JOIN (SELECT ROW(u.c::T)::text AS image, count(*) AS _copies FROM given AS u GROUP BY 1) AS g ON g.image = ROW(t.name)::text WHERE true AND t.name IN (SELECT u.c::T FROM given AS u)) AS twins WHERE _nth <= _copies)
WITH given AS (SELECT * FROM ROWS) SELECT g.place, count(*) FROM tbl AS t JOIN (SELECT u.c::T AS place, ROW(u.c::T)::text AS image FROM given AS u) AS g ON g.image = ROW(t.name)::text WHERE true AND t.name IN (SELECT u.c::T FROM given AS u) GROUP BY 1

-- New rows, in bulk. After a rollback to a savepoint, INSERT takes its place.
-- UNCONFIRMED: that the INSERT privilege is enough. The page of v24.1 allows COPY only to the admin role.
-- https://www.cockroachlabs.com/docs/stable/copy
COPY tbl (name) FROM STDIN BINARY

-- Schema changes. TYPE without USING only widens. The page rules it out on an indexed column, but reports in CockroachDB's tracker show it working.
-- https://www.cockroachlabs.com/docs/stable/alter-table
-- https://www.cockroachlabs.com/docs/stable/comment-on
ALTER TABLE IF EXISTS tbl DROP CONSTRAINT IF EXISTS name
ALTER TABLE tbl ADD COLUMN name T
ALTER TABLE tbl ADD COLUMN name T DEFAULT '…'::T NOT NULL
ALTER TABLE tbl ADD CONSTRAINT name PRIMARY KEY (name)
ALTER TABLE tbl ALTER COLUMN name DROP DEFAULT
ALTER TABLE tbl ALTER COLUMN name DROP NOT NULL
ALTER TABLE tbl ALTER COLUMN name SET DEFAULT '…'::T
ALTER TABLE tbl ALTER COLUMN name SET DEFAULT (N)::T
ALTER TABLE tbl ALTER COLUMN name SET NOT NULL
ALTER TABLE tbl ALTER COLUMN name TYPE T
ALTER TABLE tbl ALTER COLUMN name TYPE T USING name::T -- v26.2.0
ALTER TABLE tbl DROP COLUMN IF EXISTS name
ALTER TABLE tbl DROP COLUMN name
ALTER TABLE tbl DROP CONSTRAINT name, ADD CONSTRAINT name PRIMARY KEY (name)
ALTER TABLE tbl DROP CONSTRAINT name, ADD CONSTRAINT name PRIMARY KEY (name) USING HASH WITH (bucket_count = N)
ALTER TABLE tbl RENAME COLUMN name TO name
ALTER TABLE tbl RENAME TO name
ALTER TABLE tbl SET SCHEMA name
COMMENT ON COLUMN tbl.name IS '…'

-- Triggers. pg_trigger is empty before v25.3.
-- https://www.cockroachlabs.com/docs/stable/show-triggers
-- https://www.cockroachlabs.com/docs/stable/pg-catalog
SELECT 1 FROM pg_trigger WHERE NOT tgisinternal LIMIT 1 -- v26.2.0
SHOW TRIGGERS FROM tbl -- v24.3.0
WITH RECURSIVE reach (root, rel) AS ( SELECT root, to_regclass(root)::oid FROM unnest($n::text[]) AS u (root) UNION SELECT r.root, e.child FROM reach r JOIN (SELECT inhparent AS parent, inhrelid AS child FROM pg_inherits UNION ALL SELECT confrelid, conrelid FROM pg_constraint WHERE contype = 'f' AND (confdeltype NOT IN ('a', 'r') OR confupdtype NOT IN ('a', 'r')) ) AS e ON e.parent = r.rel) SELECT h.root, h.kind, n.nspname, c.relname, h.name, h.enabled, h.con FROM ( SELECT r.root, r.rel, t.tgname::text AS name, t.tgenabled::text AS enabled, k.conname::text AS con, CASE WHEN k.oid IS NULL THEN 'trigger' WHEN k.confupdtype = 'c' AND k.confrelid = r.rel AND t.tgtype::int & N > 0 THEN 'cascade' ELSE 'constraint' END AS kind FROM reach r JOIN pg_trigger t ON t.tgrelid = r.rel LEFT JOIN pg_constraint k ON k.oid = t.tgconstraint AND k.contype <> 't' UNION ALL SELECT r.root, r.rel, w.rulename::text, w.ev_enabled::text, NULL, CASE WHEN w.ev_type = '2' AND r.rel = to_regclass(r.root)::oid THEN 'update rule' ELSE 'rule' END FROM reach r JOIN pg_rewrite w ON w.ev_class = r.rel ) AS h JOIN pg_class c ON c.oid = h.rel JOIN pg_namespace n ON n.oid = c.relnamespace ORDER BY N -- v26.2.0

-- The catalog. The page lists the tables. The source files have each column, format_type and the pg_get_... functions.
-- UNCONFIRMED: that the columns hold what PostgreSQL's do, above all for hidden columns and hash-sharded indexes.
-- https://www.cockroachlabs.com/docs/stable/pg-catalog
-- https://github.com/cockroachdb/cockroach/blob/master/pkg/sql/vtable/pg_catalog.go
-- https://github.com/cockroachdb/cockroach/blob/master/pkg/sql/sem/builtins/fixed_oids.go
SELECT 1 FROM pg_index i JOIN pg_class t ON t.oid = i.indrelid JOIN pg_class x ON x.oid = i.indexrelid JOIN pg_namespace n ON n.oid = t.relnamespace WHERE n.nspname = $n AND $n IN (t.relname, x.relname) AND NOT i.indisvalid
SELECT 1 FROM pg_namespace WHERE nspname = $n
SELECT a.attname, pg_get_expr(d.adbin, d.adrelid) FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_namespace n ON n.oid = c.relnamespace LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum WHERE n.nspname = $n AND c.relname = $n AND a.attnum > 0
SELECT a.attnum, a.attname, format_type(a.atttypid, a.atttypmod), t.typname, a.attnotnull, a.attgenerated, a.attidentity, c.oid, t.typbasetype, t.oid, c.relkind, c.relnatts, a.atttypid, a.atttypmod, a.attcollation, c.relreplident FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_type t ON t.oid = a.atttypid WHERE n.nspname = $n AND c.relname = $n AND c.relkind IN ('r', 'p') AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum
SELECT a.attnum, a.attname, pg_get_expr(d.adbin, d.adrelid), e.description FROM pg_attribute a LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum LEFT JOIN pg_description e ON e.objoid = a.attrelid AND e.objsubid = a.attnum WHERE a.attrelid = $n AND a.attnum > 0 AND NOT a.attisdropped
SELECT attrelid, attname, atttypid, atttypmod, attcollation, true FROM pg_attribute WHERE attnum > 0 AND attrelid IN ('…'::T)
SELECT c.oid, n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind = 'r' AND c.oid = $n -- v26.2.0
SELECT c.oid, n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind = 'r' AND c.relname = $n ORDER BY n.nspname = $n DESC -- v26.2.0
SELECT c.relkind FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $n AND c.relname = $n
SELECT c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $n AND c.relkind IN ('r', 'p')
SELECT c.relname, i.indkey, i.indexprs IS NULL AND i.indpred IS NULL, pg_get_indexdef(i.indexrelid) FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid WHERE i.indrelid = $n AND NOT i.indisprimary ORDER BY c.relname
SELECT c.relname, i.indkey, i.indnkeyatts, i.indisunique, i.indisvalid, i.indexprs IS NULL AND i.indpred IS NULL, i.indcollation FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid WHERE i.indrelid = $n ORDER BY c.relname
SELECT conname, contype, conrelid, confrelid, conkey, confkey, confupdtype, condeferrable, pg_get_constraintdef(oid) FROM pg_constraint WHERE (conrelid = $n OR confrelid = $n) AND contype IN ('p', 'u', 'f') ORDER BY conname
SELECT current_database() FROM pg_database WHERE datname = $n
SELECT enumlabel FROM pg_enum WHERE enumtypid = $n
SELECT k.conname, k.contype, k.convalidated, pn.nspname, p.relname FROM pg_constraint k LEFT JOIN pg_class p ON p.oid = k.confrelid LEFT JOIN pg_namespace pn ON pn.oid = p.relnamespace WHERE k.conrelid = $n ORDER BY k.conname
SELECT k.contype::text, a.attname FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = ANY (k.conkey) WHERE n.nspname = $n AND c.relname = $n AND k.conname = $n ORDER BY a.attnum
SELECT n.nspname, c.relname, k.conname, k.confdeltype FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_class p ON p.oid = k.confrelid JOIN pg_namespace pn ON pn.oid = p.relnamespace WHERE pn.nspname = $n AND p.relname = $n AND k.contype = 'f' AND c.oid <> p.oid ORDER BY c.relkind, k.oid
SELECT n.nspname, c.relname, k.conname, k.contype, k.conrelid, k.conkey, k.confrelid, k.confkey, pg_get_constraintdef(k.oid) FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace n ON n.oid = c.relnamespace WHERE (k.conrelid = $n OR k.confrelid = $n) AND k.contype IN ('c', 'f', 'u') ORDER BY k.conname
SELECT n.nspname, t.typname FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace WHERE t.typtype = 'e' AND (t.oid = $n OR t.typarray = $n)
SELECT nspname FROM pg_namespace WHERE nspname LIKE $n ORDER BY nspname
T = oid
T = regclass

-- cutover: counters, defaults and foreign keys. is_called is not stored: setval(..., N, false) sets the value to N - 1.
-- https://www.cockroachlabs.com/docs/stable/create-sequence
-- https://www.cockroachlabs.com/docs/stable/functions-and-operators
-- https://www.cockroachlabs.com/docs/stable/alter-table
ALTER TABLE tbl ADD CONSTRAINT name FOREIGN KEY (name) REFERENCES tbl (name) ON DELETE CASCADE NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name FOREIGN KEY (name) REFERENCES tbl (name) ON DELETE CASCADE ON UPDATE CASCADE NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name FOREIGN KEY (name) REFERENCES tbl (name) ON DELETE SET NULL NOT VALID
ALTER TABLE tbl ALTER COLUMN name SET DEFAULT LOCALTIMESTAMP(N)
ALTER TABLE tbl ALTER COLUMN name SET DEFAULT nextval('…')::int4
ALTER TABLE tbl ALTER COLUMN name SET DEFAULT nextval('…')::numeric
ALTER TABLE tbl DROP CONSTRAINT IF EXISTS name
ALTER TABLE tbl VALIDATE CONSTRAINT name
CREATE SEQUENCE tbl CACHE 1 START WITH N OWNED BY tbl.name
DROP SEQUENCE IF EXISTS tbl
SELECT last_value, is_called FROM tbl
SELECT max(name) FROM tbl
SELECT pg_get_serial_sequence($n…)
SELECT setval('…', N, false)

-- cutover looks for the rows that would fail a constraint.
-- https://www.cockroachlabs.com/docs/stable/window-functions
SELECT count(*) OVER (), t.name FROM tbl AS t WHERE t.name IS NOT NULL AND NOT EXISTS (SELECT 1 FROM tbl AS p WHERE p.name = t.name) ORDER BY t.name LIMIT N

-- Locked tables: unlocked after 57000, and locked again.
-- https://www.cockroachlabs.com/docs/stable/online-schema-changes
ALTER TABLE tbl SET (schema_locked = false) -- v26.2.0
ALTER TABLE tbl SET (schema_locked = true) -- v26.2.0

-- PART 2: ordinary forms.

-- Each connection.
-- https://www.cockroachlabs.com/docs/stable/set-vars
SET bytea_output = 'hex'
SET datestyle = 'ISO,MDY'
SET default_transaction_use_follower_reads = off
SET extra_float_digits = 3
SET idle_in_transaction_session_timeout = '10s'
SET intervalstyle = 'postgres'
SET lock_timeout = 0
SET statement_timeout = 0
SET transaction_timeout = 0

-- Transactions. DDL never shares one.
-- https://www.cockroachlabs.com/docs/stable/transactions
-- https://www.cockroachlabs.com/docs/stable/savepoint
BEGIN
COMMIT
RELEASE SAVEPOINT part
ROLLBACK
ROLLBACK TO SAVEPOINT part
SAVEPOINT part

-- Types, in columns and in casts. Values are sent in binary, or as text with a cast. tbl is an enum of yours here.
-- https://www.cockroachlabs.com/docs/stable/data-types
T = bigint
T = bit(N)
T = bool
T = boolean
T = bytea
T = char(N)
T = character(N)
T = citext -- v26.2.0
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
T = tbl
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

-- Rows arrive as up to 500 tuples. The last form finds the value that a cast refuses.
-- https://www.cockroachlabs.com/docs/stable/selection-queries#values-clause
ROWS = (VALUES ($n::T)) AS u (c)
SELECT u.c::T FROM ROWS

-- Rows of a table whose only index is its key.
-- https://www.cockroachlabs.com/docs/stable/upsert
UPSERT INTO tbl (name) SELECT u.c::T FROM ROWS -- v26.2.0

-- Other new and changed rows. The form with convert_to refuses a second spelling of a citext key.
-- https://www.cockroachlabs.com/docs/stable/insert
INSERT INTO tbl AS t (name) SELECT u.c::T FROM ROWS
INSERT INTO tbl AS t (name) SELECT u.c::T FROM ROWS ON CONFLICT (name) DO UPDATE SET name = excluded.name -- v26.2.0
INSERT INTO tbl AS t (name) SELECT u.c::T FROM ROWS WHERE NOT EXISTS (SELECT 1 FROM tbl AS s WHERE s.name = u.c::T AND convert_to(s.name::T, 'UTF8') = convert_to(u.c::T, 'UTF8')) -- v26.2.0

-- Partial row images, changed keys, and what a foreign key does in MySQL without logging it.
-- https://www.cockroachlabs.com/docs/stable/update
UPDATE tbl AS t SET name = u.c::T FROM ROWS WHERE t.name = u.c::T -- v26.2.0
UPDATE tbl AS t SET name = u.c::T FROM ROWS WHERE t.name = u.c::T AND convert_to(t.name::T, 'UTF8') = convert_to(u.c::T, 'UTF8') -- v26.2.0
UPDATE tbl SET name = '…'::T WHERE (name) IN (SELECT u.c::T FROM ROWS)
UPDATE tbl SET name = NULL WHERE (name) IN (SELECT u.c::T FROM ROWS)

-- Deletes by key, and by a foreign key.
-- https://www.cockroachlabs.com/docs/stable/delete
DELETE FROM tbl WHERE (name) IN (SELECT u.c::T FROM ROWS)
DELETE FROM tbl WHERE (name, convert_to(name::T, 'UTF8')) IN (SELECT u.c::T, convert_to(u.c::T, 'UTF8') FROM ROWS) -- v26.2.0

-- Look-ups for foreign keys and row filters.
-- https://www.cockroachlabs.com/docs/stable/select-clause
-- https://www.cockroachlabs.com/docs/stable/subqueries
SELECT 1 FROM tbl LIMIT 1
SELECT 1 FROM tbl WHERE true LIMIT 1
SELECT $n::T, t.name FROM tbl AS t WHERE t.name >= $n::T AND t.name < $n::T ORDER BY t.name LIMIT 1
SELECT 1 FROM tbl LIMIT 1 OFFSET N
SELECT DISTINCT name::T FROM tbl WHERE name IS NOT NULL
SELECT DISTINCT name FROM tbl WHERE (name) IN (SELECT u.c::T FROM ROWS) LIMIT N
SELECT u.c::T, 1 FROM ROWS WHERE EXISTS (SELECT 1 FROM tbl AS t WHERE (t.name) = (u.c::T)) -- v26.2.0

-- A reload or a retyping works through a table in chunks, each a transaction. A chunk may have both bounds.
-- https://www.cockroachlabs.com/docs/stable/pagination
-- https://www.cockroachlabs.com/docs/stable/insert
-- https://www.cockroachlabs.com/docs/stable/update
-- https://www.cockroachlabs.com/docs/stable/delete
CHUNK = true
CHUNK = true AND (w.name) <= ($n::T)
CHUNK = true AND (w.name) > ($n::T)
CHUNK = true AND (w.name) > ($n::T) AND (w.name) <= ($n::T)
DELETE FROM tbl AS w WHERE CHUNK
DELETE FROM tbl AS w WHERE NOT EXISTS (SELECT 1 FROM tbl AS s WHERE (s.name) = (w.name)) AND CHUNK
INSERT INTO tbl (name) SELECT w.name FROM tbl AS w WHERE CHUNK
INSERT INTO tbl (name) SELECT w.name::T, w.name FROM tbl AS w WHERE CHUNK
INSERT INTO tbl AS t (name) SELECT w.name FROM tbl AS w WHERE CHUNK
INSERT INTO tbl AS t (name) SELECT w.name FROM tbl AS w WHERE CHUNK ON CONFLICT (name) DO NOTHING
SELECT w.name FROM tbl AS w WHERE CHUNK ORDER BY w.name LIMIT 1 OFFSET N
UPDATE tbl AS w SET name = w.name::T WHERE CHUNK -- v24.3.0
UPDATE tbl SET name = '-infinity' WHERE name IS NULL
UPDATE tbl SET name = NULL WHERE name = '-infinity'

-- One shard of a merged table, whose label is '…'. A new label changes the first column of the primary key.
-- https://www.cockroachlabs.com/docs/stable/delete
-- https://www.cockroachlabs.com/docs/stable/update
-- https://www.cockroachlabs.com/docs/stable/select-clause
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
-- https://www.cockroachlabs.com/docs/stable/update
-- https://www.cockroachlabs.com/docs/stable/insert
-- https://www.cockroachlabs.com/docs/stable/select-clause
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

-- verify scans at a fixed time, and confirms a difference in the present. A range may have both bounds.
-- https://www.cockroachlabs.com/docs/stable/as-of-system-time
-- https://www.cockroachlabs.com/docs/stable/select-clause
RANGE = 1 = 1
RANGE = 1 = 1 AND ((name) <= ('…'))
RANGE = 1 = 1 AND ((name) <= (N))
RANGE = 1 = 1 AND ((name) > ('…'))
RANGE = 1 = 1 AND ((name) > (N))
name = extract(epoch FROM name)
SELECT name FROM tbl AS OF SYSTEM TIME '-1ms' WHERE (name) >= ('…') AND (name) <= ('…') ORDER BY name LIMIT N
SELECT name FROM tbl AS OF SYSTEM TIME '-1ms' WHERE (name) IN (('…'))
SELECT name FROM tbl AS OF SYSTEM TIME '-1ms' WHERE RANGE
SELECT name FROM tbl AS OF SYSTEM TIME '-1ms' WHERE RANGE ORDER BY name LIMIT 1 OFFSET N
SELECT name FROM tbl WHERE (name) >= ('…') AND (name) <= ('…') ORDER BY name LIMIT N
SELECT name FROM tbl WHERE (name) IN (('…'))
SELECT name FROM tbl WHERE RANGE
SELECT name FROM tbl WHERE RANGE ORDER BY name LIMIT 1 OFFSET N

-- Schemas. check --rehearse creates one of its own, with an enum, and drops it.
-- https://www.cockroachlabs.com/docs/stable/create-schema
-- https://www.cockroachlabs.com/docs/stable/create-type
-- https://www.cockroachlabs.com/docs/stable/drop-schema
CREATE SCHEMA IF NOT EXISTS name
CREATE SCHEMA name
CREATE TYPE tbl AS ENUM ('…')
DROP SCHEMA IF EXISTS name CASCADE

-- Tables.
-- https://www.cockroachlabs.com/docs/stable/create-table
-- https://www.cockroachlabs.com/docs/stable/hash-sharded-indexes
CREATE TABLE tbl (CONSTRAINT name PRIMARY KEY (name) USING HASH WITH (bucket_count = N))
CREATE TABLE tbl (CONSTRAINT name PRIMARY KEY (name) USING HASH)
CREATE TABLE tbl (CONSTRAINT name PRIMARY KEY (name))
CREATE TABLE tbl (added timestamptz NOT NULL DEFAULT now())
CREATE TABLE tbl (amount int4 NOT NULL DEFAULT 0)
CREATE TABLE tbl (id int4 PRIMARY KEY)
CREATE TABLE tbl (label tbl)
CREATE TABLE tbl (name T DEFAULT '…'::T)
CREATE TABLE tbl (name T NOT NULL DEFAULT '…'::T)
CREATE TABLE tbl (name T NOT NULL)
CREATE TABLE tbl (name T)

-- Indexes. tbl is "schema"."index" where no @ follows.
-- https://www.cockroachlabs.com/docs/stable/create-index
-- https://www.cockroachlabs.com/docs/stable/drop-index
CREATE INDEX name ON tbl (name DESC)
CREATE INDEX name ON tbl (name)
CREATE UNIQUE INDEX name ON tbl (name)
DROP INDEX IF EXISTS tbl CASCADE
DROP INDEX IF EXISTS tbl@name CASCADE

-- Under the application profile, cutover gives indexes and keys MySQL's names.
-- https://www.cockroachlabs.com/docs/stable/alter-index
-- https://www.cockroachlabs.com/docs/stable/alter-table#rename-constraint
ALTER INDEX IF EXISTS tbl@name RENAME TO name
ALTER TABLE tbl RENAME CONSTRAINT name TO name

-- Whole tables. Statistics are collected after a copy.
-- https://www.cockroachlabs.com/docs/stable/truncate
-- https://www.cockroachlabs.com/docs/stable/drop-table
-- https://www.cockroachlabs.com/docs/stable/create-statistics
ANALYZE tbl
DROP TABLE IF EXISTS tbl
TRUNCATE tbl

-- check --rehearse tries what cutover has set up.
-- https://www.cockroachlabs.com/docs/stable/insert
INSERT INTO tbl (amount) VALUES (0) RETURNING id, true
INSERT INTO tbl (parent) VALUES (1) RETURNING id, created IS NOT NULL AND seen IS NOT NULL
INSERT INTO tbl (parent) VALUES (N)

-- Privileges and the session. The source file has the signatures of current_setting and the has_..._privilege functions.
-- https://www.cockroachlabs.com/docs/stable/functions-and-operators
-- https://github.com/cockroachdb/cockroach/blob/master/pkg/sql/sem/builtins/fixed_oids.go
SELECT current_user, current_database(), current_setting('transaction_read_only')
SELECT current_user, current_database(), extract(epoch FROM now())::int8
SELECT has_database_privilege(current_database(), 'CREATE')
SELECT has_schema_privilege($n::text, 'CREATE') AND has_schema_privilege($n::text, 'USAGE')
SELECT p FROM unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS p, pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $n AND c.relname = $n AND NOT (has_table_privilege(c.oid, p) AND has_schema_privilege(n.oid, 'USAGE'))

-- replicant's own tables. The zone settings may be refused.
-- https://www.cockroachlabs.com/docs/stable/create-table
-- https://www.cockroachlabs.com/docs/stable/alter-table#configure-zone
-- https://www.cockroachlabs.com/docs/stable/configure-replication-zones
ALTER TABLE _replicant.checkpoints CONFIGURE ZONE USING gc.ttlseconds = 4500
ALTER TABLE _replicant.cursors CONFIGURE ZONE USING gc.ttlseconds = 4500
ALTER TABLE _replicant.reports CONFIGURE ZONE USING gc.ttlseconds = 4500
ALTER TABLE _replicant.streams CONFIGURE ZONE USING gc.ttlseconds = 4500
ALTER TABLE _replicant.writers CONFIGURE ZONE USING gc.ttlseconds = 4500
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
-- https://www.cockroachlabs.com/docs/stable/insert
-- https://www.cockroachlabs.com/docs/stable/update
-- https://www.cockroachlabs.com/docs/stable/delete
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
INSERT INTO _replicant.leases (stream, epoch, owner, renewed_at) SELECT $n::text, coalesce(max(epoch), 0) + 1, $n::text, now() FROM _replicant.streams WHERE stream = $n ON CONFLICT (stream) DO NOTHING RETURNING epoch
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
UPDATE _replicant.cursors SET epoch = epoch + 1, owner = $n, committed_at = $n::timestamptz WHERE stream = $n AND entry IN ($n) RETURNING entry, value, epoch
UPDATE _replicant.cursors SET epoch = epoch + 1, owner = '' WHERE stream = $n AND left(entry, length($n::text)) = $n::text AND entry <> $n
UPDATE _replicant.cutovers SET state = $n WHERE stream = $n AND id = $n AND state = $n
UPDATE _replicant.leases SET epoch = epoch + 1, owner = $n, renewed_at = now() WHERE stream = $n AND epoch = $n RETURNING epoch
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
-- https://www.cockroachlabs.com/docs/stable/select-clause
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
SELECT entry, value FROM _replicant.tables WHERE stream = $n AND entry LIKE 'unlocked-%'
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
--   SELECT 1 FROM _replicant.leases or plans, and DELETE FROM _replicant.holds ... AND value = $n, for another stream of a merged table
--   SELECT 1 FROM pg_collation WHERE oid = $n AND NOT collisdeterministic
--   DROP TABLE ... CASCADE, DROP SEQUENCE and DROP TYPE, when check --rehearse may not drop its schema at once
--   SELECT format_type(d.typbasetype, d.typtypmod), ... FROM pg_type, for a column of a domain
--   CREATE TABLE ... LOCALITY REGIONAL BY ROW [AS name], and SELECT 1 FROM information_schema.statistics, for a regional table
--   verify's scans, and the UPDATEs of a shard's DDL, with (name) IN (SELECT ... FROM its key table); INSERT ... ON CONFLICT DO NOTHING and JOINs on that table
--   SELECT DISTINCT and a partition's DELETE with name = '…' before their other conditions, for a shard
--   UPDATE _replicant.dead_letters SET row_key = row_key, and SELECT value FROM _replicant.tables ... AND NOT EXISTS (SELECT 1 FROM _replicant.plans ...), for a shard's dead letters
--   DDL that names a table as "database"."schema"."table", where a database has the name of its schema

-- Marks in a table without a key.
-- https://www.cockroachlabs.com/docs/stable/update
-- https://www.cockroachlabs.com/docs/stable/common-table-expressions
-- https://www.cockroachlabs.com/docs/stable/window-functions
UPDATE tbl AS w SET name = now() WHERE w.name IS NULL AND (w.name) IN (SELECT l.name FROM (SELECT t.name AS id0, t.name AS id1, ROW(t.name)::text AS image, row_number() OVER (PARTITION BY ROW(t.name)::text ORDER BY t.name) AS nth FROM tbl AS t WHERE t.name IS NULL AND CHUNK) AS l LEFT JOIN (SELECT ROW(s.name)::text AS image, count(*) AS copies FROM tbl AS s GROUP BY 1) AS g ON g.image = l.image WHERE l.nth > COALESCE(g.copies, 0)) AND CHUNK
WITH given AS (SELECT * FROM ROWS) UPDATE tbl AS w SET name = g.deleted FROM ( SELECT t.name AS id0, t.name AS id1, ROW(t.name)::text AS image, row_number() OVER (PARTITION BY ROW(t.name)::text) AS nth FROM tbl AS t WHERE t.name IS NULL AND CHUNK AND t.name IN (SELECT u.c::T FROM given AS u) AND ROW(t.name)::text IN (SELECT ROW(u.c::T)::text FROM given AS u)) AS s JOIN (SELECT ROW(u.c::T)::text AS image, u.c::T AS deleted, row_number() OVER (PARTITION BY ROW(u.c::T)::text) AS nth FROM given AS u) AS g ON g.image = s.image AND g.nth = s.nth WHERE (w.name) = (s.name)

-- Reading live or marked rows.
-- https://www.cockroachlabs.com/docs/stable/select-clause
-- https://www.cockroachlabs.com/docs/stable/as-of-system-time
SELECT 1 FROM tbl WHERE name IS NOT NULL
SELECT 1 FROM tbl WHERE name IS NOT NULL LIMIT 1
SELECT name FROM tbl AS OF SYSTEM TIME '-1ms' WHERE name IS NULL AND (name) >= ('…') AND (name) <= ('…') ORDER BY name LIMIT N
SELECT name FROM tbl AS OF SYSTEM TIME '-1ms' WHERE name IS NULL AND (name) IN (('…'))
SELECT name FROM tbl AS OF SYSTEM TIME '-1ms' WHERE name IS NULL AND RANGE
SELECT name FROM tbl WHERE name IS NULL AND (name) >= ('…') AND (name) <= ('…') ORDER BY name LIMIT N
SELECT name FROM tbl WHERE name IS NULL AND (name) IN (('…'))
SELECT name FROM tbl WHERE name IS NULL AND RANGE
SELECT w.name FROM tbl AS w WHERE w.name IS NULL AND CHUNK ORDER BY w.name LIMIT 1 OFFSET N

-- Marking deleted rows, and moving marked ones.
-- https://www.cockroachlabs.com/docs/stable/update
-- https://www.cockroachlabs.com/docs/stable/insert
-- https://www.cockroachlabs.com/docs/stable/delete
DELETE FROM tbl AS w WHERE w.name IS NOT NULL AND CHUNK
DELETE FROM tbl AS w WHERE w.name IS NULL AND CHUNK
DELETE FROM tbl WHERE (name) IN (SELECT u.c::T FROM ROWS) AND name IS NOT NULL
INSERT INTO tbl (name) SELECT w.name FROM tbl AS w WHERE w.name IS NOT NULL AND CHUNK
INSERT INTO tbl AS t (name) SELECT '…'::T, name FROM tbl AS s WHERE name IS NULL AND (name) IN (SELECT u.c::T FROM ROWS) ON CONFLICT (name) DO UPDATE SET name = excluded.name
INSERT INTO tbl AS t (name) SELECT u.c::T, s.name, '…'::T FROM ROWS, tbl AS s WHERE s.name IS NULL AND s.name = u.c::T ON CONFLICT (name) DO NOTHING
UPDATE tbl AS t SET name = u.c::T FROM ROWS WHERE t.name IS NULL AND t.name = u.c::T -- v26.2.0
UPDATE tbl AS w SET name = '…'::T WHERE w.name IS NULL AND CHUNK
UPDATE tbl AS w SET name = now() WHERE w.name IS NULL AND NOT EXISTS (SELECT 1 FROM tbl AS s WHERE (s.name) = (w.name)) AND CHUNK
UPDATE tbl SET name = '…'::T WHERE name IS NULL AND (name) IN (SELECT u.c::T FROM ROWS)
UPDATE tbl SET name = '…'::T WHERE name IS NULL AND (name) IN (SELECT u.c::T FROM ROWS) AND (name <> '…'::T)
UPDATE tbl@{NO_FULL_SCAN} AS t SET name = u.c::T FROM ROWS WHERE t.name IS NULL AND t.name = u.c::T -- v24.3.0

-- A merged table without a shard column, and its key table h. An INSERT there must fail on the primary key, whose name
-- the error must hold, if the row has no conflict in the unique constraint that ON CONFLICT names.
-- https://www.cockroachlabs.com/docs/stable/create-table
-- https://www.cockroachlabs.com/docs/stable/insert#on-conflict-clause
-- https://www.cockroachlabs.com/docs/stable/subqueries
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
UPDATE tbl AS t SET name = u.c::T FROM ROWS WHERE t.name = u.c::T AND EXISTS (SELECT 1 FROM tbl AS h WHERE (h.name) = (t.name) AND h.name = u.c::T) -- v26.2.0
UPDATE tbl SET name = '…'::T WHERE (name) IN (SELECT h.name FROM tbl AS h WHERE h.name = '…') AND (name) IN (SELECT u.c::T FROM ROWS)
UPDATE tbl@{NO_FULL_SCAN} AS t SET name = u.c::T FROM ROWS WHERE t.name = u.c::T AND EXISTS (SELECT 1 FROM tbl AS h WHERE (h.name) = (t.name) AND h.name = u.c::T) -- v24.3.0

-- The records of a cutover, and of foreign keys that are set aside.
-- https://www.cockroachlabs.com/docs/stable/create-table
-- https://www.cockroachlabs.com/docs/stable/select-clause
CREATE TABLE IF NOT EXISTS _replicant.foreign_keys (id text NOT NULL PRIMARY KEY, value text NOT NULL)
DELETE FROM _replicant.foreign_keys WHERE id = '…'
INSERT INTO _replicant.foreign_keys (id, value) VALUES ('…') ON CONFLICT (id) DO NOTHING
SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $n AND c.relname = 'foreign_keys'
SELECT entry FROM _replicant.cutovers WHERE stream = $n AND id = 0
SELECT entry, value FROM _replicant.tables WHERE stream <> $n AND stream NOT IN (SELECT stream FROM _replicant.streams WHERE retired)
SELECT id, state, entry FROM _replicant.cutovers WHERE stream = $n AND id > 0 ORDER BY id
SELECT value FROM _replicant.foreign_keys

-- cutover carries comments over.
-- https://www.cockroachlabs.com/docs/stable/comment-on
COMMENT ON COLUMN tbl.name IS NULL
COMMENT ON TABLE tbl IS '…'
COMMENT ON TABLE tbl IS NULL

-- cutover carries checks, defaults and computed values over.
-- https://www.cockroachlabs.com/docs/stable/alter-table
-- https://www.cockroachlabs.com/docs/stable/functions-and-operators
ALTER TABLE tbl ADD COLUMN name T GENERATED ALWAYS AS (CAST(name AS int8) * N) STORED NOT NULL
ALTER TABLE tbl ADD CONSTRAINT name CHECK (char_length(rtrim(name)) <= N) NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name CHECK (char_length(rtrim(name::T)) <= N) NOT VALID -- v26.2.0
ALTER TABLE tbl ADD CONSTRAINT name CHECK (name > 0) NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name CHECK (name BETWEEN '…' AND '…') NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name CHECK (name BETWEEN 0 AND N) NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name CHECK (name IN ('…')) NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name CHECK (octet_length(name) <= N) NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name CHECK (octet_length(rtrim(name)) <= N) NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name CHECK (string_to_array(name, '…') <@ ARRAY['…']) NOT VALID
ALTER TABLE tbl ADD CONSTRAINT name FOREIGN KEY (name) REFERENCES tbl (name) NOT VALID
ALTER TABLE tbl ALTER COLUMN name DROP ON UPDATE
ALTER TABLE tbl ALTER COLUMN name DROP STORED
ALTER TABLE tbl ALTER COLUMN name SET DEFAULT '…'
ALTER TABLE tbl ALTER COLUMN name SET DEFAULT CAST(gen_random_uuid() AS text)
ALTER TABLE tbl ALTER COLUMN name SET DEFAULT date_trunc('…', CURRENT_TIMESTAMP(N))
ALTER TABLE tbl ALTER COLUMN name SET DEFAULT date_trunc('…', LOCALTIMESTAMP(N))
ALTER TABLE tbl ALTER COLUMN name SET ON UPDATE date_trunc('…', LOCALTIMESTAMP(N))

-- cutover builds indexes on expressions, also to keep text unique in any case.
-- https://www.cockroachlabs.com/docs/stable/create-index
-- https://www.cockroachlabs.com/docs/stable/expression-indexes
CREATE INDEX IF NOT EXISTS name ON tbl USING btree (doubled)
CREATE INDEX name ON tbl ((lower(name)))
CREATE UNIQUE INDEX name ON tbl ((lower(name::T))) -- v24.3.0
CREATE UNIQUE INDEX name ON tbl ((lower(rtrim(name::T, '…'))))
CREATE UNIQUE INDEX name ON tbl ((rtrim(translate(lower(name), '…'), '…')))

-- cutover proves its changes against the rows, and has statistics collected.
-- https://www.cockroachlabs.com/docs/stable/select-clause
-- https://www.cockroachlabs.com/docs/stable/window-functions
SELECT 1 FROM tbl AS t WHERE t.name IS NOT NULL AND NOT EXISTS (SELECT 1 FROM tbl AS p WHERE p.name = t.name) LIMIT 1
SELECT count(*) OVER (), t.name FROM (SELECT t.name, count(*) OVER (PARTITION BY (rtrim(translate(lower(name), '…'), '…'))) AS _replicant_alike, rank() OVER (ORDER BY (rtrim(translate(lower(name), '…'), '…'))) AS _replicant_rank FROM tbl AS t WHERE ((rtrim(translate(lower(name), '…'), '…'))) IS NOT NULL) AS t WHERE _replicant_alike > 1 ORDER BY _replicant_rank, t.name LIMIT N
SELECT count(*) OVER (), t.name FROM (SELECT t.name, count(*) OVER (PARTITION BY lower(name::T)) AS _replicant_alike, rank() OVER (ORDER BY lower(name::T)) AS _replicant_rank FROM tbl AS t WHERE (lower(name::T)) IS NOT NULL) AS t WHERE _replicant_alike > 1 ORDER BY _replicant_rank, t.name LIMIT N -- v24.3.0
SELECT count(*) OVER (), t.name FROM (SELECT t.name, count(*) OVER (PARTITION BY lower(rtrim(name::T, '…'))) AS _replicant_alike, rank() OVER (ORDER BY lower(rtrim(name::T, '…'))) AS _replicant_rank FROM tbl AS t WHERE (lower(rtrim(name::T, '…'))) IS NOT NULL) AS t WHERE _replicant_alike > 1 ORDER BY _replicant_rank, t.name LIMIT N
SELECT count(*) OVER (), t.name FROM tbl AS t WHERE NOT (name IS NOT NULL) ORDER BY t.name LIMIT N
SELECT count(CASE WHEN NOT (char_length(rtrim(name)) <= N) THEN 1 END) FROM tbl AS t
SELECT count(CASE WHEN NOT (char_length(rtrim(name)) <= N) THEN 1 END), count(CASE WHEN NOT (name IN ('…')) THEN 1 END), count(CASE WHEN NOT (string_to_array(name, '…') <@ ARRAY['…']) THEN 1 END), count(CASE WHEN NOT (name BETWEEN 0 AND N) THEN 1 END), count(CASE WHEN NOT (name IS NOT NULL) THEN 1 END) FROM tbl AS t
SELECT count(CASE WHEN NOT (char_length(rtrim(name::T)) <= N) THEN 1 END) FROM tbl AS t -- v26.2.0
SELECT count(CASE WHEN NOT (name > 0) THEN 1 END), count(CASE WHEN ((lower(name)) IS NULL AND (lower(name)) IS NOT NULL) THEN 1 END) FROM tbl AS t
SELECT count(CASE WHEN NOT (name BETWEEN '…' AND '…') THEN 1 END), count(CASE WHEN NOT (octet_length(name) <= N) THEN 1 END), count(CASE WHEN NOT (octet_length(rtrim(name)) <= N) THEN 1 END) FROM tbl AS t
SELECT count(CASE WHEN NOT (name BETWEEN 0 AND N) THEN 1 END), count(CASE WHEN NOT (name IS NOT NULL) THEN 1 END) FROM tbl AS t
SELECT count(CASE WHEN NOT (name IS NOT NULL) THEN 1 END) FROM tbl AS t
SELECT count(CASE WHEN name IS DISTINCT FROM (CAST(name AS int8) * N) THEN 1 END) FROM tbl AS t
SELECT lower('É')

-- What cutover reads of the catalog and the session. UNCONFIRMED: each column and function.
-- https://www.cockroachlabs.com/docs/stable/pg-catalog
SELECT 'comment', n.nspname, c.relname, a.attname FROM pg_description d JOIN pg_class c ON c.oid = d.objoid JOIN pg_namespace n ON n.oid = c.relnamespace LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = d.objsubid WHERE d.classoid = 'pg_catalog.pg_class'::regclass
SELECT c.oid, c.relkind, a.attnum, a.attname, n.nspname, c.relname, NULL FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid WHERE c.relkind IN ('r', 'p') AND a.attnum > 0 AND NOT a.attisdropped AND c.oid = $n
SELECT current_database(), current_user
SELECT k.conname, pg_get_constraintdef(k.oid), k.convalidated, d.description, c.relkind, k.conrelid, k.conkey, cn.nspname, c.relname, NULL, k.confrelid, k.confkey, pn.nspname, p.relname, NULL, false, true, NULL FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace cn ON cn.oid = c.relnamespace JOIN pg_class p ON p.oid = k.confrelid JOIN pg_namespace pn ON pn.oid = p.relnamespace LEFT JOIN pg_description d ON d.objoid = k.oid AND d.classoid = 'pg_catalog.pg_constraint'::regclass WHERE k.contype = 'f' ORDER BY cn.nspname, c.relname, k.conname
SELECT seqrelid, seqincrement, seqmin, seqmax FROM pg_sequence WHERE seqrelid = $n::regclass

-- check --rehearse makes tables with foreign keys, and tries the limits that cutover has carried over.
-- https://www.cockroachlabs.com/docs/stable/create-table
-- https://www.cockroachlabs.com/docs/stable/insert
-- https://www.cockroachlabs.com/docs/stable/update
CREATE TABLE tbl (CONSTRAINT name FOREIGN KEY (name) REFERENCES tbl (name))
CREATE TABLE tbl (PRIMARY KEY (name))
INSERT INTO tbl (id, amount) VALUES (N) RETURNING doubled, token IS NOT NULL
INSERT INTO tbl (name) VALUES ('…')
UPDATE tbl SET changed = NULL WHERE name = '…'
UPDATE tbl SET name = '…' WHERE name = '…'
UPDATE tbl SET size = '…' WHERE name = '…'
UPDATE tbl SET tags = '…' WHERE name = '…'
UPDATE tbl SET votes = N WHERE name = '…'
