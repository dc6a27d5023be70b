package advice

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/settings"
)

func TestFindingTheApplicationsSchema(t *testing.T) {
	two := []string{"shop.a: id int key, x int", "shop.b: id int key, y int"}
	in := func(schema string) []string {
		return []string{schema + ".a: id int4, x int4", schema + ".b: id int4, y int4"}
	}
	seeded := map[string]int64{"public.a": 3}
	play(t, []scene{
		{name: "under the database's name", mysql: two, target: slices.Concat(in("shop"), in("public"))},
		{name: "under another", mysql: two, target: in("app"), adjust: withPublic, want: []string{`databases."shop" = "app"`}},
		{name: "with the rows of migrations", mysql: two, target: in("public"), rows: seeded, want: []string{`databases."shop" = "public"`, `!existing_rows = "replace"`}},
		{
			name: "with too many rows", mysql: two, target: in("shop"), rows: map[string]int64{"shop.a": seedRows + 1, "shop.b": 1},
			notes: []string{"rows in shop.a that do not look like the work of migrations"},
		},
		{
			name: "with those of an earlier migration", mysql: two, target: in("shop"), rows: map[string]int64{"shop.a": 1}, notes: []string{"do not look like"},
			adjust: func(in *Input) { in.Target.Tables[postgres.Name{Schema: "shop", Name: "a"}].Streamed = true },
		},
		{name: "where the user keeps rows", mysql: two, target: in("shop"), rows: map[string]int64{"shop.a": 1}, given: settings.Target{ExistingRows: "keep"}},
		{name: "not if two schemas match", mysql: two, target: slices.Concat(in("t1"), in("t2")), notes: []string{`schema "t1" and schema "t2"`}},
		{
			name: "unless the user names one", mysql: two, target: slices.Concat(in("t1"), in("t2")), rows: map[string]int64{"t2.a": 1},
			given: settings.Target{Databases: map[string]string{"shop": "t2"}}, want: []string{`!existing_rows = "replace"`},
		},
		{
			name: "not if two databases match", mysql: append([]string{"old.a: id int key, x int", "old.b: id int key, y int"}, two...),
			target: in("public"), rows: seeded, notes: []string{"those of old in", "those of shop in"},
		},
		{
			name: "not another program's, by its other tables", mysql: two[:1], rows: seeded,
			target: append(in("public"), "public.c: id int4"), notes: []string{"it is not clear"},
		},
		{
			name: "nor by its columns", mysql: two, rows: seeded,
			target: []string{"public.a: id int4, p int4", "public.b: id int4, q int4"}, notes: []string{"it is not clear"},
		},
		{
			name: "a namesake loses no rows", mysql: []string{"shop.a: id int key, x int, y int"}, target: []string{"shop.a: id int4, other text"},
			rows: map[string]int64{"shop.a": 1}, notes: []string{"do not look like", "lacks most columns of shop.a"},
		},
	})
}

func TestMatchingNames(t *testing.T) {
	long := strings.Repeat("n", 64)
	play(t, []scene{
		{name: "in lower case", mysql: []string{"shop.Orders: ID int key"}, target: []string{"shop.orders: id int4"}, want: []string{`names = "lower"`}},
		{
			name: "in mixed case", mysql: []string{"shop.Orders: ID int key, createdAt int, Total int, " + long + " int"},
			target: []string{"shop.orders: id int4, created_at int4, Total int4, " + long[:63] + " int4"},
			want: []string{
				`tables."shop.Orders" = "shop.orders"`, `columns."shop.Orders.ID" = "id"`, `columns."shop.Orders.createdAt" = "created_at"`,
				`columns."shop.Orders.` + long + `" = "` + long[:63] + `"`,
			},
		},
		{
			name:   "a table by its columns",
			mysql:  []string{"shop.a: id int key", "shop.user: user_id int key, name text, mail text", "shop.tag: id int key, name text"},
			target: []string{"shop.a: id int4", "shop.mwuser: user_id int4, name text, mail text", "shop.label: id int4, name text"},
			want:   []string{`tables."shop.user" = "shop.mwuser"`},
			notes:  []string{"no table for shop.tag, so replicant creates one", "goes to shop.label"},
		},
		{
			name:   "but not if two have them",
			mysql:  []string{"shop.a: id int key", "shop.b: x int, y int, z int", "shop.c: x int, y int, z int"},
			target: []string{"shop.a: id int4", "shop.d: x int4, y int4, z int4"},
			notes:  []string{"no table for shop.b and shop.c", "goes to shop.d"},
		},
		{
			name: "as the user has mapped them", mysql: []string{"shop.a: id int key, x int, took int"}, target: []string{"app.b: id int4, y int4, took interval"},
			given: settings.Target{Tables: map[string]string{"shop.a": "app.b"}, Columns: map[string]string{"shop.a.x": "y"}},
			want:  []string{`!convert."shop.a.took" = "seconds"`},
		},
	})
}

func TestWhatOneSideLacks(t *testing.T) {
	table := []string{"shop.t: id int key, a int, b int, c int, full int, sum int generated"}
	target := []string{"shop.t: id int4, a int4, b int4, c int4"}
	play(t, []scene{
		{
			name: "columns", mysql: table, target: target, values: map[string][]string{"shop.t.full": {"1"}, "shop.t.sum": {"1"}},
			want: []string{`!columns.exclude = ["shop\\.t\\.full"]`, `columns.exclude = ["shop\\.t\\.sum"]`},
		},
		{
			name: "under columns.include", mysql: table, target: target, given: settings.Target{ColumnRules: settings.Columns{Include: []string{".*"}}},
			notes: []string{"shop.t.full. Take it out of columns.include", "shop.t.sum"},
		},
		{name: "a key", mysql: []string{"shop.t: id int key, a int"}, target: []string{"shop.t: a int4"}, want: []string{`!columns.exclude = ["shop\\.t\\.id"]`}},
		{
			name: "a key that rows refer to", mysql: []string{"shop.t: id int key, parent int ->shop.t.id"}, target: []string{"shop.t: parent int4"},
			notes: []string{"It is not left out"},
		},
		{
			name: "the input of a column that is copied", mysql: []string{"shop.t: id int key, net int, gross int generated"}, target: []string{"shop.t: id int4, gross int4"},
			adjust: func(in *Input) { in.Tables[0].Columns[2].Inputs = []string{"net"} }, notes: []string{"shop.t.net. It is not left out"},
		},
		{
			name: "a record of one engine's scripts", mysql: []string{"shop.flyway_schema_history: installed_rank int key, checksum int, extra int"},
			target: []string{"shop.flyway_schema_history: installed_rank int4, checksum int4"}, rows: map[string]int64{"shop.flyway_schema_history": 4},
			want: []string{`source.exclude = ["shop.flyway_schema_history"]`},
		},
		{
			name: "some migrations", mysql: []string{"shop.schema_migrations: version varchar(255) key"}, values: map[string][]string{"shop.schema_migrations.version": {"1"}},
			target: []string{"shop.schema_migrations: version varchar(255)"}, rows: map[string]int64{"shop.schema_migrations": 2},
			want: []string{`!existing_rows = "replace"`}, notes: []string{"records 1 migration in MySQL and 2 in the target"},
		},
	})
}

func TestAnExclusionMatchesOneName(t *testing.T) {
	const name = "shop.a b,c;d/e`f.(g)*"
	expression := exactly(name)
	if matcher := regexp.MustCompile("^" + expression + "$"); !matcher.MatchString(name) || matcher.MatchString("shopXa"+name[6:]) || strings.ContainsAny(expression, " ,;/`") {
		t.Errorf("got %s", expression)
	}
}

func TestConversions(t *testing.T) {
	const wikiTable, wikiTarget = "wiki.updatelog: ul_key varchar(255) key, ul_value text", "wiki.updatelog: ul_key varchar(255), ul_value text"
	play(t, []scene{
		{
			name:   "Django",
			mysql:  []string{djangoTable, "shop.t: id char(32) key, wait bigint, paid tinyint(1)"},
			target: []string{"shop.django_migrations: id int8, app varchar(255), name varchar(255), applied timestamptz", "shop.t: id uuid, wait interval, paid bool"},
			values: map[string][]string{"shop.t.paid": {"2"}},
			adjust: inZone("SYSTEM (CET)"),
			want:   []string{djangoTimes, `types."char(32)" = "uuid"`, inUTC, `convert."shop.t.wait" = "microseconds"`},
		},
		{
			name: "MediaWiki, by rules and their exceptions",
			mysql: []string{
				wikiTable, "wiki.objectcache: keyname varbinary(255) key, value blob, exptime binary(14)",
				"wiki.t: a varbinary(32), b varbinary(32), c varbinary(32), token binary(32), touched binary(14), seen binary(14), expiry varbinary(14)",
			},
			target: []string{
				wikiTarget, "wiki.objectcache: keyname text, value text, exptime timestamptz",
				"wiki.t: a text, b text, c varchar(32), token text, touched timestamptz, seen timestamptz, expiry timestamptz",
			},
			values: map[string][]string{
				"wiki.objectcache.exptime": {"99991231235959"}, "wiki.t.expiry": {"infinity"}, "wiki.t.token": {strings.Repeat("\x00", 32)}, "wiki.objectcache.value": {"\x00\xff"},
			},
			adjust: inZone("SYSTEM (CET)"),
			want: []string{
				`convert."varbinary" = "utf8"`, `convert."binary(14)" = "utc:%Y%m%d%H%i%s"`, `convert."wiki.t.token" = "utf8"`,
				`convert."wiki.t.expiry" = "utc:%Y%m%d%H%i%s"`, `convert."wiki.objectcache.value" = "bytea_text"`,
			},
		},
		{
			name: "a FLOAT keeps its digits in a float8", mysql: []string{"shop.t: a float, b float, c double"},
			target: []string{"shop.t: a float8, b float4, c float8"}, want: []string{`convert."shop.t.a" = "shortest"`},
		},
		{
			name:  "no rule where some bytes stay bytes",
			mysql: []string{"shop.t: a blob, b blob, c blob, d blob"}, target: []string{"shop.t: a text, b text, c text, d bytea"},
			values: map[string][]string{"shop.t.a": {"\xff", "\x00\x01", "text", "", ""}, "shop.t.b": {"\xff", "mostly", "text"}},
			want:   []string{`!convert."shop.t.a" = "bytea_text"`, `convert."shop.t.b" = "utf8"`, `convert."shop.t.c" = "utf8"`},
		},
		{
			name: "nor one that would encode later columns", mysql: []string{wikiTable, "wiki.t: lc_value blob, img_metadata blob, us_props blob"},
			target: []string{wikiTarget, "wiki.t: lc_value text, img_metadata text, us_props text"},
			want:   []string{`convert."wiki.t.lc_value" = "bytea_text"`, `convert."wiki.t.img_metadata" = "bytea_text"`, `convert."wiki.t.us_props" = "bytea_text"`},
		},
		{
			name:   "the values tell the form of a time",
			mysql:  []string{"shop.t: s bigint, ms bigint, us bigint, digits bigint, compact char(14), iso varchar(30)"},
			target: []string{"shop.t: s timestamptz, ms timestamptz, us timestamptz, digits timestamp, compact timestamp, iso timestamptz"},
			values: map[string][]string{
				"shop.t.s": {"1700000000", "0", "0"}, "shop.t.ms": {"1700000000000"}, "shop.t.us": {"1700000000000000"},
				"shop.t.digits": {"20240229120000"}, "shop.t.compact": {"20240229120000"}, "shop.t.iso": {"2024-02-29T12:00:00Z"},
			},
			want: []string{
				`convert."shop.t.s" = "unix_seconds"`, `convert."shop.t.ms" = "unix_milliseconds"`, `convert."shop.t.us" = "unix_microseconds"`,
				`convert."shop.t.digits" = "local:%Y%m%d%H%i%s"`, `convert."shop.t.compact" = "local:%Y%m%d%H%i%s"`, `types."shop.t.iso" = "timestamptz"`,
			},
		},
		{
			name: "a name tells a unit", mysql: []string{"shop.t: took_ms int, wait_seconds bigint"}, target: []string{"shop.t: took_ms interval, wait_seconds interval"},
			want: []string{`convert."shop.t.took_ms" = "milliseconds"`, `convert."shop.t.wait_seconds" = "seconds"`},
		},
		{
			name: "the user's conversion stands", mysql: []string{"shop.t: a blob, b blob, c blob, d blob"}, target: []string{"shop.t: a text, b text, c text, d text"},
			given: settings.Target{Convert: map[string]string{"shop.t.*": "hex"}},
		},
		{name: "a type of another kind is confirmed", mysql: []string{"shop.t: n varchar(9)"}, target: []string{"shop.t: n integer"}, want: []string{`types."shop.t.n" = "integer"`}},
		{
			name: "NULL is no remedy for NOT NULL", mysql: []string{"shop.t: born date"}, target: []string{"shop.t: born date required"},
			values: map[string][]string{"shop.t.born": {"1985-02-30"}},
		},
	})
}

func TestOnlyAnotherConversionNeedsAnotherScan(t *testing.T) {
	draft, final := scene{
		mysql:  []string{"shop.s: at bigint", "shop.ms: at bigint"},
		target: []string{"shop.s: at timestamptz", "shop.ms: at timestamptz"},
		values: map[string][]string{"shop.s.at": {"1700000000"}, "shop.ms.at": {"1700000000000"}},
	}.advise(t)
	if got := final.Rejudge(draft); final.Route != FillsSchema || !slices.Equal(got, []events.TableName{{Database: "shop", Name: "ms"}}) {
		t.Errorf("got the route %q and the tables %v", final.Route, got)
	}
}

func TestTimeZones(t *testing.T) {
	in := func(server string, want, notes []string) scene {
		return scene{name: server, mysql: []string{"shop.t: at datetime"}, target: []string{"shop.t: at timestamptz"}, adjust: inZone(server), want: want, notes: notes}
	}
	play(t, []scene{
		in("UTC", []string{inUTC}, nil),
		in("Europe/Berlin", []string{`datetime_zone = "Europe/Berlin"`}, nil),
		in("EST", nil, []string{"set target.datetime_zone"}),
		in("SYSTEM (CET)", nil, []string{"set target.datetime_zone"}),
	})
}

func TestTriggers(t *testing.T) {
	with := func(name string, want, notes []string, triggers ...Trigger) scene {
		return scene{
			name: name, mysql: []string{"shop.t: id int key, title text"}, target: []string{"shop.t: id int4, title text, words tsvector"},
			triggers: map[string][]Trigger{"shop.t": triggers}, want: want, notes: notes,
		}
	}
	before := func(body string) Trigger {
		return Trigger{Name: "other", BeforeRow: true, Body: "BEGIN " + body + " RETURN NEW; END"}
	}
	fills := before("IF NEW.title = 'x' THEN NEW.Words = to_tsvector(NEW.title); END IF; -- delete from nothing\n")
	fills.Name = "fills"
	builtIn := Trigger{Name: "fills", BeforeRow: true, Definition: "CREATE TRIGGER ... EXECUTE FUNCTION tsvector_update_trigger('words', 'pg_catalog.english', 'title')"}
	fire, silenced := []string{`triggers = "fire"`}, []string{"must not act on copied rows: other on t."}
	play(t, []scene{
		with("that fill the target's own column", fire, nil, fills, builtIn),
		with("that also change MySQL's", nil, silenced, before("NEW.words := ''; NEW.title := lower(NEW.title);")),
		with("that also write elsewhere", nil, silenced, before("NEW.words := ''; UPDATE totals SET n = n + 1;")),
		with("that select into a column", nil, silenced, before("NEW.words := ''; SELECT 'x' INTO NEW.title;")),
		with("of both kinds", nil, []string{`ALTER TABLE "shop"."t" ENABLE ALWAYS TRIGGER "fills";`}, fills, Trigger{Name: "audit", Body: "BEGIN INSERT INTO log VALUES (1); END"}),
	})
}
