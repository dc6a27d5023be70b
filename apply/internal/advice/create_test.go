package advice

import (
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/settings"
)

const (
	djangoTable  = "shop.django_migrations: id bigint key, app varchar(255), name varchar(255), applied datetime(6)"
	laravelTable = "shop.migrations: id int key, migration varchar(255), batch int"
	railsTable   = "shop.ar_internal_metadata: key varchar(255) key, value varchar(255), created_at datetime(6)"

	djangoTimes = `types."datetime" = "timestamptz"`
	inUTC       = `datetime_zone = "UTC"`
	randomUUID  = "6f1c2b0e9d4a4c3b8a7e5d2f1b0c9e8d"
	digest      = "d41d8cd98f00b204e9800998ecf8427e"
)

func withPublic(in *Input) { in.Target.PublicIsUsable = true }

func inZone(name string) func(*Input) { return func(in *Input) { in.ServerZone = name } }

func TestExceptionsToTheProfile(t *testing.T) {
	play(t, []scene{
		{
			name:   "values at the limits fit",
			mysql:  []string{"shop.t: id bigint unsigned key, paid tinyint(1), at time(6)"},
			values: map[string][]string{"shop.t.id": {"9223372036854775807"}, "shop.t.paid": {"0", "1", "NULL"}, "shop.t.at": {"23:59:59.999999", "00:00:00"}},
			notes:  []string{"TINYINT(1) becomes boolean in shop.t.paid."},
		},
		{
			name:  "values past them do not",
			mysql: []string{"shop.t: id bigint unsigned key, two tinyint(1), minus tinyint(1), long time, early time, level tinyint(1) =3"},
			values: map[string][]string{
				"shop.t.id": {"9223372036854775808"}, "shop.t.two": {"1", "2"}, "shop.t.minus": {"-1"}, "shop.t.long": {"24:00:00"}, "shop.t.early": {"-00:00:01"},
			},
			want: []string{
				`types."shop.t.id" = "numeric(20,0)"`, `types."shop.t.two" = "int2"`, `types."shop.t.minus" = "int2"`,
				`types."shop.t.long" = "interval"`, `types."shop.t.early" = "interval"`, `types."shop.t.level" = "int2"`,
			},
		},
		{
			name: "an exception follows foreign keys both ways",
			mysql: []string{
				"shop.c: id int key, b bigint unsigned ->shop.b.id, free bigint unsigned", "shop.b: id bigint unsigned key ->shop.a.id", "shop.a: id bigint unsigned key",
			},
			values: map[string][]string{"shop.b.id": {"18446744073709551615"}},
			want:   []string{`types."shop.a.id" = "numeric(20,0)"`, `types."shop.b.id" = "numeric(20,0)"`, `types."shop.c.b" = "numeric(20,0)"`},
		},
		{
			name:   "one shard decides for a merged table",
			mysql:  []string{"s1.t: id int key, paid tinyint(1)", "s2.t: id int key, paid tinyint(1)"},
			values: map[string][]string{"s1.t.paid": {"1"}, "s2.t.paid": {"2"}},
			given:  settings.Target{Merge: []settings.Merge{{From: "s*.t", Into: "all.t", ShardColumn: "shard"}}},
			adjust: withPublic,
			want:   []string{`types."all.t.paid" = "int2"`},
		},
		{
			name:   "the user's own rule stands",
			mysql:  []string{"shop.t: id int key, paid tinyint(1)"},
			values: map[string][]string{"shop.t.paid": {"2"}},
			given:  settings.Target{Types: map[string]string{"*.paid": "boolean"}},
		},
		{
			name:   "the replica profile needs none, and suits no framework",
			mysql:  []string{djangoTable, "shop.t: id int key, paid tinyint(1)"},
			values: map[string][]string{"shop.t.paid": {"2"}},
			given:  settings.Target{Profile: "replica"},
		},
	})
}

func TestOddValues(t *testing.T) {
	table := []string{"shop.t: id int key, note text, doc json, raw blob, born date"}
	play(t, []scene{
		{name: "none", mysql: table, values: map[string][]string{"shop.t.raw": {"\x00\xff"}, "shop.t.doc": {`"\\u0000"`}, "shop.t.born": {"2024-02-29"}}},
		{name: "NUL in JSON", mysql: table, values: map[string][]string{"shop.t.doc": {`"\u0000"`}}, want: []string{`!nul = "replace"`}},
		{
			name: "PHP's objects", mysql: table, values: map[string][]string{"shop.t.note": {"O:3:\"Job\":1:{s:5:\"\x00*\x00id\";i:1;}"}},
			want: []string{`!nul = "replace"`}, notes: []string{"serialized PHP objects with NULs in shop.t.note"},
		},
		{
			name: "dates", mysql: table, values: map[string][]string{"shop.t.born": {"0000-00-00", "1985-00-00"}},
			want: []string{`!zero_dates = "null"`, `!invalid_dates = "null"`},
		},
		{
			name: "the user has chosen", mysql: table, values: map[string][]string{"shop.t.born": {"0000-00-00", "1985-02-30"}, "shop.t.note": {"\x00"}},
			given: settings.Target{ZeroDates: "stop", InvalidDates: "stop", NUL: "strip"},
		},
		{name: "no setting helps a key", mysql: []string{"shop.t: day date key"}, values: map[string][]string{"shop.t.day": {"1985-02-30"}}},
		{
			name: "a begun stream gets only these", mysql: []string{djangoTable, "shop.T: id int key, paid tinyint(1), note text"},
			values: map[string][]string{"shop.T.paid": {"2"}, "shop.T.note": {"\x00"}},
			adjust: func(in *Input) { in.Target.Begun, in.Target.PublicIsUsable = true, true },
			want:   []string{`!nul = "replace"`}, notes: []string{"has begun"},
		},
	})
}

func TestReasonsCountValuesAndShowNone(t *testing.T) {
	s := scene{
		mysql:  []string{"shop.t: id int key, note text, paid tinyint(1), fine text, name varchar(9)"},
		values: map[string][]string{"shop.t.note": {"secret\x00", "b", "\x00"}, "shop.t.paid": {"77"}},
	}
	a := New(s.input())
	s.scan(t, a)
	o := a.Observer(a.in.Tables[0])
	o.ObserveInvalidText(4)
	o.Close()
	advice := a.Advice()
	for name, want := range map[string]string{
		"target.nul": "a NUL character: 2 values in shop.t.note.", "shop.t.paid": "shop.t.paid has 1 value other than 0 and 1", "source.invalid_text": "1 value in shop.t.name.",
	} {
		if reason := advice.reasonFor(t, name); !strings.Contains(reason, want) || strings.Contains(reason, "secret") || strings.Contains(reason, "77") {
			t.Errorf("%s has the reason %q, want %q and no value", name, reason, want)
		}
	}
	if advice.Mend("shop.t.note").Setting != "target.nul" || advice.Mend("shop.t.paid").Value != "int2" || advice.Mend("shop.t.fine") != nil {
		t.Errorf("the mends are wrong in %+v", advice.Recommendations)
	}
	if advice.Route != CreatesSchema || advice.Settings.Profile != "application" {
		t.Errorf("got the route %q and the profile %q", advice.Route, advice.Settings.Profile)
	}
}

func TestObserverPassesOverWhatDDLHasChanged(t *testing.T) {
	a := New(scene{mysql: []string{"shop.t: id int key, paid tinyint(1), sent tinyint(1)"}}.input())
	for _, changed := range []string{"shop.t: added int, sent tinyint(1), paid varchar(5)", "shop.new: a int, b int, c varchar(5)"} {
		o := a.Observer(parseTable(changed))
		o.Observe([]events.Value{events.IntValue(9), events.IntValue(2), events.BytesValue([]byte("yes"))})
		o.Close()
	}
	if types := a.Advice().Settings.Types; len(types) != 1 || types["shop.t.sent"] != "int2" {
		t.Errorf("got the types %v", types)
	}
}

func TestNamesOfNewTables(t *testing.T) {
	plain, capitals := "shop.t: id int key", "shop.Orders: id int key, createdAt int"
	play(t, []scene{
		{name: "a lone database goes to public", mysql: []string{plain}, adjust: withPublic, want: []string{`databases."shop" = "public"`}},
		{name: "but not without the privilege", mysql: []string{plain}},
		{name: "nor with another database", mysql: []string{plain, "crm.u: id int key"}, adjust: withPublic},
		{name: "nor beside other tables", mysql: []string{plain}, target: []string{"public.other: id int4"}, adjust: withPublic},
		{name: "nor if its schema is prepared", mysql: []string{plain}, adjust: func(in *Input) { withPublic(in); in.Target.Schemas["shop"] = nil }},
		{name: "nor against the user's wish", mysql: []string{plain}, adjust: withPublic, given: settings.Target{Databases: map[string]string{"shop": "app"}}},
		{name: "capitals are lowered", mysql: []string{capitals}, want: []string{`names = "lower"`}},
		{name: "but not for a framework that quotes", mysql: []string{capitals, railsTable}},
		{name: "nor where two would be one", mysql: []string{capitals, "shop.orders: id int key"}, notes: []string{"shop.Orders and shop.orders differ only in case"}},
	})
}

func TestFrameworks(t *testing.T) {
	play(t, []scene{
		{
			name: "Django's fields, whatever the server's zone",
			mysql: []string{
				djangoTable, "shop.shop_a: id char(32) key, ip char(39), paid tinyint(1)", "shop.shop_b: id bigint key, a_id char(32) ->shop.shop_a.id",
			},
			values: map[string][]string{
				"shop.django_migrations.app": {"shop"}, "shop.shop_a.id": {randomUUID, strings.Repeat("0", 32)}, "shop.shop_a.ip": {"::ffff:192.0.2.1", "2001:db8::1", "10.0.0.1"},
			},
			adjust: inZone("Asia/Tokyo"),
			want:   []string{djangoTimes, inUTC, `types."char(32)" = "uuid"`, `types."char(39)" = "inet"`, "defer_foreign_keys = true"},
		},
		{
			name:  "text that only looks like them",
			mysql: []string{djangoTable, "shop.legacy: md5 char(32), token char(32), upper char(32), ip char(39), long_ip char(39)"},
			values: map[string][]string{
				"shop.django_migrations.app": {"shop"}, "shop.legacy.md5": {digest}, "shop.legacy.token": {randomUUID}, "shop.legacy.upper": {strings.ToUpper(randomUUID)},
				"shop.legacy.ip": {"unknown"}, "shop.legacy.long_ip": {"2001:0db8::1"},
			},
			want:  []string{djangoTimes, inUTC, `types."shop.legacy.token" = "uuid"`},
			notes: []string{"UUIDs in shop.legacy.md5 and shop.legacy.upper", "in shop.legacy.ip and shop.legacy.long_ip"},
		},
		{
			name:  "Django's session keys, and what refers to them",
			mysql: []string{djangoTable, "shop.django_session: session_key varchar(40) key", "shop.cart: code varchar(8) key, s varchar(40) ->shop.django_session.session_key"},
			want: []string{
				djangoTimes, inUTC, "defer_foreign_keys = true", `types."shop.django_session.session_key" = "varchar(40)"`, `types."shop.cart.s" = "varchar(40)"`,
			},
		},
		{
			name:  "another database keeps its types",
			mysql: []string{djangoTable, "crm.t: id char(32) key, at datetime"},
			want:  []string{`types."shop.django_migrations.applied" = "timestamptz"`, inUTC},
		},
		{
			name:   "DSQL has no inet, and defers no key",
			mysql:  []string{djangoTable, "shop.t: id int key, ip char(39), parent int ->shop.t.id"},
			adjust: func(in *Input) { in.Dialect = postgres.DSQL },
			want:   []string{djangoTimes, inUTC}, notes: []string{"counts on deferred ones"},
		},
		{
			name: "durations",
			mysql: []string{
				djangoTable,
				"shop.job: id bigint key, duration bigint, took bigint, grace bigint, timeout bigint, duration_ms bigint, views bigint, call_duration bigint, size bigint, big bigint unsigned",
			},
			values: map[string][]string{
				"shop.job.took": {"-1500000", "0"}, "shop.job.grace": {"60000000", "3600000000", "86400000000"}, "shop.job.timeout": {"30"},
				"shop.job.duration_ms": {"5000000"}, "shop.job.views": {"60000000"}, "shop.job.call_duration": {"30", "45", "600"},
			},
			want: []string{
				djangoTimes, inUTC,
				`convert."shop.job.duration" = "microseconds"`, `convert."shop.job.took" = "microseconds"`, `convert."shop.job.grace" = "microseconds"`,
			},
			notes: []string{"Look up shop.job.timeout, shop.job.views and shop.job.call_duration in the models."},
		},
		{
			name:   "MariaDB's JSON",
			mysql:  []string{djangoTable, "shop.t: doc longtext utf8mb4_bin, body longtext, twice longtext utf8mb4_bin, nul longtext utf8mb4_bin"},
			values: map[string][]string{"shop.t.doc": {`{"a": "\\u0000"}`}, "shop.t.body": {"{}"}, "shop.t.twice": {`{"a":1,"a":2}`}, "shop.t.nul": {`"\u0000"`}},
			adjust: func(in *Input) {
				in.JSONColumns = map[string]bool{"shop.t.doc": true, "shop.t.twice": true, "shop.t.nul": true}
			},
			want: []string{djangoTimes, inUTC, `types."shop.t.doc" = "jsonb"`}, notes: []string{"in shop.t.twice and shop.t.nul"},
		},
		{
			name: "Laravel's timestamps", mysql: []string{laravelTable, "shop.t: created_at timestamp, seen timestamp(3)"}, adjust: inZone("+09:00"),
			want: []string{`types."timestamp(0)" = "timestamp(0)"`, `types."timestamp(3)" = "timestamp(3)"`, `datetime_zone = "+09:00"`},
		},
		{name: "keep their zone if the server's is not known", mysql: []string{laravelTable, "shop.t: created_at timestamp"}, adjust: inZone("SYSTEM (CET)")},
		{name: "the profile suits Rails", mysql: []string{railsTable, "shop.t: id bigint key, paid tinyint(1), token char(32)"}},
		{
			name: "but for its timestamps and floats", mysql: []string{railsTable, "shop.t: created_on timestamp, hours float, rate double"}, adjust: inZone("+02:00"),
			want: []string{`types."timestamp(0)" = "timestamp(0)"`, `convert."shop.t.hours" = "shortest"`, `datetime_zone = "+02:00"`},
		},
		{
			name: "whose zone is asked for", mysql: []string{railsTable, "shop.t: created_on timestamp"}, adjust: inZone("SYSTEM (CET)"),
			want: []string{`types."timestamp(0)" = "timestamp(0)"`}, notes: []string{"set target.datetime_zone"},
		},
		{name: "two frameworks in one database are none", mysql: []string{djangoTable, laravelTable}},
	})
}
