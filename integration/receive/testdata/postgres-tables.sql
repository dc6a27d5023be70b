CREATE SCHEMA shop;
CREATE TYPE shop.size AS ENUM ('s', 'm');
CREATE TABLE shop.kinds (
  id int PRIMARY KEY, flag boolean, small int2, big int8, price numeric(12,2), free numeric, single float4, twice float8, bits bit(10),
  day date, clock time(6), coarse time(3), zoned_clock timetz, span interval, milli timestamp(3), micro timestamp(6), zoned timestamptz,
  name varchar(20), raw bytea, uid uuid, doc jsonb, size shop.size, address inet, period int4range, spot point,
  numbers int[], words text[], prices numeric(6,2)[], moments timestamptz[]
);
CREATE TABLE shop.toasted (id int PRIMARY KEY, n int, body text NOT NULL, raw bytea, numbers int[]);
ALTER TABLE shop.toasted ALTER body SET STORAGE EXTERNAL, ALTER raw SET STORAGE EXTERNAL, ALTER numbers SET STORAGE EXTERNAL;
CREATE TABLE shop.emptied (id int PRIMARY KEY);
CREATE TABLE shop.keyless (a int, b text);
ALTER TABLE shop.keyless REPLICA IDENTITY FULL;
