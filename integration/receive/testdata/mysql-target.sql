CREATE TABLE kinds (
  id int PRIMARY KEY, tiny int2, small int, big int8, ubig numeric(20), price numeric(12,2), whole numeric(30,0),
  single float4, twice float8, flag boolean, bits bit(10), yr int2, day date, span interval, milli timestamp(3), micro timestamp(6),
  zoned timestamptz, name varchar(20) NOT NULL, body text, raw bytea, size text, tags text, doc jsonb, spot bytea
);
CREATE TABLE emptied (a int, b text, PRIMARY KEY (b, a));
CREATE TABLE keyless (a int, b text);
