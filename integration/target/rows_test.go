package target_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/apply"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
	"github.com/replicant-cdc/replicant/offsets"
)

func TestValuesSurviveCopyUpsertAndMatching(t *testing.T) {
	onEachEngine(t, func(_ *testing.T, s *site) {
		columns := []string{"u bigint unsigned", "d decimal 20.5", "f float", "g double", "b bit 11", "day date", "span time 0.6",
			"at datetime 0.6", "raw blob", "doc json", "word varchar", "none int null"}
		const values = `18446744073709551615|-12345.00067|0.1|1e-300|5|0001-01-01|-838:59:59.000001|9999-12-31 23:59:59.999999|00ff|{"a": [1.50]}||~`
		want := `(18446744073709551615,-12345.00067,0.1,1e-300,00000000101,0001-01-01,-838:59:59.000001,"9999-12-31 23:59:59.999999","\\x00ff","{""a"": [1.50]}","",,%d)`
		if s.engine == pgproxy.DSQL {
			want = strings.Replace(want, "00000000101", "5", 1)
		}
		const all = "SELECT u, d, f, g, b, day, span, at, raw, doc, word, none, count(*) FROM d.%s GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12"
		keyed, keyless := table("keyed", append(columns, "id int key")...), table("keyless", columns...)
		f := s.feed()
		f.copyIn(keyed, many(300, func(i int) string { return values + "|" + strconv.Itoa(i) })...)
		f.send(insert(keyed, values+"|301"))
		s.expect(fmt.Sprintf(all, "keyed"), fmt.Sprintf(want, 301))
		f.copyIn(keyless, many(300, func(int) string { return values })...)
		f.send(remove(keyless, values), remove(keyless, values), insert(keyless, values), remove(keyless, values))
		s.expect(fmt.Sprintf(all, "keyless"), fmt.Sprintf(want, 298))
	})
}

func TestFoldingKeepsTheMeaningOfSourceOrder(t *testing.T) {
	onEachEngine(t, func(t *testing.T, s *site) {
		seat := table("seat", "id int key", "place varchar unique", "guest varchar null =nobody")
		f := s.feed()
		f.copyIn(seat, "1|A|red", "2|B|green", "3|C|blue")
		rig.Must(t, f.sink.Finish(t.Context()))
		s.expect("SELECT count(*) FROM pg_index WHERE indrelid = 'd.seat'::regclass AND indisunique AND indisvalid", "(2)")
		s.proxy.InjectConflicts(2)
		f.send(update(seat, "1|A|red", "1|tmp|red"), update(seat, "2|B|green", "2|A|green"), update(seat, "1|tmp|red", "1|B|red"))
		f.send(update(seat, "3|?|?", "3|?|teal"), update(seat, "3|?|?", "30|?|?"), update(seat, "9|?|?", "9|Z|?"), insert(seat, "3|D|?"))
		f.send(update(seat, "2|A|green", "20|A|green"), remove(seat, "1|?|?"), update(seat, "1|?|?", "1|?|ghost"))
		s.expect("SELECT * FROM d.seat ORDER BY id", "(3,D,nobody) (20,A,green) (30,C,teal)")
	})
}

func TestReadsMayRepeatKeys(t *testing.T) {
	onEachEngine(t, func(_ *testing.T, s *site) {
		item := table("item", "id int key", "n int")
		f := s.feed()
		f.send(seen(item))
		f.send(mark(events.CopyStart, item), update(item, "7|0", "7|1"))
		f.read(item, 500, func(i int) string { return fmt.Sprintf("%d|2", i%400) })
		s.expect("SELECT count(*), sum(n) FROM d.item", "(400,800)")
	})
}

func TestHugeTransactionAppearsAtOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, pgproxy.PostgreSQL)
	item := table("item", "id int key", "n int unique")
	f := s.feed()
	f.copyIn(item, "-1|-1", "-2|-2")
	rig.Must(t, f.sink.Finish(t.Context()))
	write := func(changes ...events.Change) {
		// The size is overstated, to pass the bound on memory with few rows.
		rig.Must(t, f.sink.Write(t.Context(), &events.Batch{Changes: changes, Partial: true, Size: 9 << 20}))
	}
	for batch := range 8 {
		write(many(500, func(i int) events.Change { return insert(item, fmt.Sprintf("%d|%[1]d", batch*500+i)) })...)
	}
	write(update(item, "-1|-1", "-1|0"), update(item, "-2|-2", "-2|-1"), update(item, "-1|0", "-1|-2"))
	s.expect("SELECT count(*) FROM d.item", "(2)")
	rig.Must(t, f.sink.Commit(t.Context(), nil))
	s.expect("SELECT count(*), min(n) FILTER (WHERE id = -1) FROM d.item", "(4002,-2)")
}

func TestForeignKeyActions(t *testing.T) {
	onEachEngine(t, func(_ *testing.T, s *site) {
		forum := table("forum", "id int key", "code varchar unique")
		topic := table("topic", "id binary 2 key", "forum int null")
		post := table("post", "id int key", "topic binary 2 null", "reply_to int null")
		tag := table("tag", "code varchar key", "n int key")
		vote := table("vote", "code varchar null", "n int null")
		replies := &events.Reference{Child: post, Columns: []int{2}, ParentColumns: []int{0}, OnDelete: events.Cascade}
		replies.Next = []*events.Reference{replies}
		posts := &events.Reference{Child: post, Columns: []int{1}, ParentColumns: []int{0}, OnDelete: events.Cascade, Next: replies.Next}
		topics := &events.Reference{Child: topic, Columns: []int{1}, ParentColumns: []int{0}, OnDelete: events.Cascade, OnUpdate: events.Cascade, Next: []*events.Reference{posts}}
		votes := &events.Reference{Child: vote, Columns: []int{0, 1}, ParentColumns: []int{0, 1}, OnDelete: events.SetNull, OnUpdate: events.Cascade}
		tags := &events.Reference{Child: tag, Columns: []int{0}, ParentColumns: []int{1}, OnDelete: events.Cascade, OnUpdate: events.Cascade, Next: []*events.Reference{votes}}
		f := s.feed()
		f.copyIn(forum, "1|go", "2|sql", "3|big")
		f.copyIn(topic, "0001|1", "0002|2", "0003|3")
		f.copyIn(post, "1|0001|3", "2|~|1", "3|~|2", "4|0002|~")
		f.copyIn(tag, "GO|1", "Sql|1", "sql|2")
		f.copyIn(vote, "go|1", "SQL|2")

		f.send(insert(post, "5|0001|~"), remove(forum, "1|?", topics, tags), insert(forum, "1|again"), insert(topic, "0009|1"),
			update(forum, "2|sql", "20|o'q\\l", topics, tags))
		s.expect("SELECT forum FROM d.topic ORDER BY id", "(20) (3) (1)")
		s.expect("SELECT id FROM d.post", "(4)")
		s.expect("SELECT * FROM d.tag ORDER BY n", `("o'q\\l",1) ("o'q\\l",2)`)
		s.expect("SELECT code, n FROM d.vote ORDER BY n", `("o'q\\l",2) (,)`)
		f.expectReloads("")

		f.read(post, 3500, func(i int) string { return fmt.Sprintf("%d|0003|~", 100+i) })
		f.send(remove(forum, "3|big", topics))
		if s.engine == pgproxy.DSQL {
			f.expectReloads("post topic")
			return
		}
		s.expect("SELECT id FROM d.post", "(4)")
		f.send(insert(tag, "agaín|1"), insert(tag, "again |1"), remove(forum, "1|again", tags))
		s.expect("SELECT code FROM d.tag WHERE code LIKE 'ag%'", `("again ")`)
		f.expectReloads("")

		label := table("label", "code varchar key")
		label.Columns[0].Collation = "utf8mb4_zh_0900_as_cs" // which is not known
		f.copyIn(label, "x")
		f.send(remove(forum, "9|x", &events.Reference{Child: label, Columns: []int{0}, ParentColumns: []int{1}, OnDelete: events.Cascade}))
		f.expectReloads("label")
	})
}

func TestIgnoredDeleteStillClearsChildren(t *testing.T) {
	t.Parallel()
	s := newSite(t, pgproxy.PostgreSQL)
	a, b, c := table("a", "id int key"), table("b", "id int key", "a int"), table("c", "id int key", "b int null")
	toC := &events.Reference{Child: c, Columns: []int{1}, ParentColumns: []int{0}, OnDelete: events.SetNull}
	toB := &events.Reference{Child: b, Columns: []int{1}, ParentColumns: []int{0}, OnDelete: events.Cascade, Next: []*events.Reference{toC}}
	f := s.feed(func(o *apply.Options) { o.IgnoreDeletes = true })
	f.send(insert(a, "1"), insert(b, "2|1"), insert(c, "3|2"), remove(a, "1", toB))
	s.expect("SELECT * FROM d.a, d.b, d.c", "(1,2,1,3,)")
}

func TestKeptRowsOutlastStricterColumns(t *testing.T) {
	onEachEngine(t, func(_ *testing.T, s *site) {
		v1, v2 := table("t", "id int key", "n bigint", "m int null"), table("t", "id int key", "n smallint", "m int")
		v3 := table("t", "id int key", "n decimal 6.1", "m int")
		f := s.feed(func(o *apply.Options) { o.IgnoreDeletes = true })
		f.send(insert(v1, "1|5000000000|~"), remove(v1, "1|?|?"))
		f.send(ddl(v1, v2))
		f.send(ddl(v2, v3))
		f.send(insert(v3, "2|0.5|1"))
		s.expect("SELECT id, n, m FROM d.t ORDER BY id", "(1,5000000000.0,) (2,0.5,1)")
	})
}

func TestInsertWithoutARequiredValueWaitsForItsRead(t *testing.T) {
	onEachEngine(t, func(t *testing.T, s *site) {
		item := table("item", "id int key", "n int", "token varchar")
		item.Columns[2].Default.Kind = events.ExpressionDefault
		f := s.feed()
		f.copyIn(item)
		partial := insert(item, "2|2|?")
		partial.ReadFollows = true
		f.send(insert(item, "1|1|a"), partial, insert(item, "3|3|c"), update(item, "2|?|?", "2|5|?"))
		s.expect("SELECT id FROM d.item ORDER BY id", "(1) (3)")
		f.send(read(item, "2|5|b"))
		s.expect("SELECT * FROM d.item ORDER BY id", "(1,1,a) (2,5,b) (3,3,c)")
		expectError(t, f.try(insert(item, "4|4|?")), "NOT NULL", "token")
	})
}

func TestRepairsDeleteByKeyAlone(t *testing.T) {
	onEachEngine(t, func(_ *testing.T, s *site) {
		item := table("item", "id int key", "n int")
		repair := func(row string) events.Change {
			return events.Change{Op: events.Delete, Table: item, Before: image(item, row), Origin: copied}
		}
		f := s.feed()
		f.copyIn(item, "1|1", "2|2", "3|3", "4|4")
		s.exec("CREATE TABLE d.own (item int REFERENCES d.item ON DELETE CASCADE); INSERT INTO d.own VALUES (1)")
		f.reopen()
		f.send(repair("1|?"), read(item, "1|9"), repair("2|?"), read(item, "3|3"))
		s.expect("SELECT *, (SELECT count(*) FROM d.own) FROM d.item ORDER BY id", "(1,9,1) (3,3,1) (4,4,1)")

		f.send(mark(events.ReloadStart, item), read(item, "1|9"), read(item, "3|3"), read(item, "4|4"))
		f.send(repair("3|?"))
		s.expect("SELECT id FROM d.item ORDER BY id", "(1) (4)")
		f.send(mark(events.CopyEnd, item))
		s.expect("SELECT id FROM d.item ORDER BY id", "(1) (4)")
	})
}

func TestActionThroughUncopiedRowsReloadsLater(t *testing.T) {
	t.Parallel()
	s := newSite(t, pgproxy.PostgreSQL)
	a, b, c := table("a", "id int key"), table("b", "id int key", "a int"), table("c", "id int key", "b int")
	toC := &events.Reference{Child: c, Columns: []int{1}, ParentColumns: []int{0}, OnDelete: events.Cascade}
	toB := &events.Reference{Child: b, Columns: []int{1}, ParentColumns: []int{0}, OnDelete: events.Cascade, Next: []*events.Reference{toC}}
	f := s.feed()
	f.copyIn(a, "1")
	f.copyIn(c, "1|1")
	f.send(seen(b))
	f.send(mark(events.CopyStart, b), remove(a, "1", toB))
	f.expectReloads("")
	f.reopen()
	f.send(mark(events.CopyEnd, b))
	f.expectReloads("c")
}

func TestTablesThatTheUserMade(t *testing.T) {
	t.Parallel()
	s := newSite(t, pgproxy.PostgreSQL)
	s.exec(`CREATE SCHEMA app; CREATE TYPE app.mood AS ENUM ('sad', 'glad');
CREATE TABLE app.people (id int8 GENERATED ALWAYS AS IDENTITY PRIMARY KEY, active boolean, token uuid, humour app.mood,
  twice int8 GENERATED ALWAYS AS (id * 2) STORED, nick varchar(4), team int, note text DEFAULT 'extra');
CREATE TABLE app.team (id int PRIMARY KEY, boss int8 REFERENCES app.people ON UPDATE CASCADE);
ALTER TABLE app.people ADD CONSTRAINT in_team FOREIGN KEY (team) REFERENCES app.team ON UPDATE CASCADE ON DELETE CASCADE;
INSERT INTO app.team VALUES (99, NULL)`)
	person := table("person", "id int key", "active tinyint", "token binary 16", "mood enum", "twice int", "nick varchar", "team int null")
	team := table("team", "id int key", "boss int null")
	members := &events.Reference{Child: person, Columns: []int{6}, ParentColumns: []int{0}, OnUpdate: events.Cascade, OnDelete: events.Cascade}
	f := s.feed(func(o *apply.Options) {
		o.Databases, o.Tables, o.Columns = map[string]string{"d": "app"}, map[string]string{"d.person": "people"}, map[string]string{"d.person.mood": "humour"}
	})
	f.send(seen(person, team))
	expectError(t, f.try(mark(events.CopyStart, person)), `"app"."team" in the target is not empty`)
	f.reopen()

	const ann = "|1|000102030405060708090a0b0c0d0e0f|glad|0|ann|"
	f.send(insert(team, "1|~"), insert(person, "5"+ann+"1"), update(team, "1|~", "1|5"))
	s.exec("UPDATE app.people SET note = 'mine'")
	f.send(update(team, "1|5", "2|5", members), update(person, "5"+ann+"2", "5|0|?|sad|?|?|?"))
	s.expect("SELECT * FROM app.people", "(5,f,00010203-0405-0607-0809-0a0b0c0d0e0f,sad,10,ann,2,mine)")

	err := f.try(insert(person, "6|1|000102030405060708090a0b0c0d0e0f|secret|0|bob|~"))
	expectError(t, err, "insert of row id=6 of d.person at binlog.000007:4711", "of type app.mood", "22P02", "target.dead_letters")
	if strings.Contains(err.Error(), "secret") {
		t.Fatalf("the error shows a value: %v", err)
	}
	f.reopen()
	expectError(t, f.try(insert(person, "6|1|000102030405060708090a0b0c0d0e0f|sad|0|toolong|~")), "too long")
	f.reopen()
	expectError(t, f.try(mark(events.Truncate, team)), "refusing to truncate", "target.existing_rows")
	f.reopen()
	expectError(t, f.try(ddl(team, nil)), "refusing to drop")
}

func TestDomainsAndStrictColumnsOfTheUser(t *testing.T) {
	t.Parallel()
	s := newSite(t, pgproxy.PostgreSQL)
	s.exec(`CREATE SCHEMA d; CREATE DOMAIN d.raw AS bytea; CREATE DOMAIN d.photo AS d.raw; CREATE DOMAIN d.nick AS varchar(3); CREATE DOMAIN d.n AS int;
CREATE TABLE d.t (id d.n PRIMARY KEY, photo d.photo, nick d.nick);
CREATE TABLE d.counted (id int PRIMARY KEY, n int GENERATED ALWAYS AS IDENTITY, v int, twice int GENERATED ALWAYS AS (v * 2) STORED);
CREATE TABLE d.grows (id int GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY, n numeric(10,0));
CREATE TABLE d.bag (price numeric); CREATE TABLE d.late (id int PRIMARY KEY DEFERRABLE)`)
	v1, v2 := table("t", "id int key", "photo blob", "nick varchar"), table("t", "id bigint key", "photo blob", "nick varchar")
	counted := table("counted", "id int key", "n int", "v int", "twice int")
	bag, finer := table("bag", "price decimal 4.1"), table("bag", "price decimal 6.3")
	f := s.feed()
	f.copyIn(v1, "1|00ff|ann")
	f.send(ddl(v1, v2))
	s.expect("SELECT encode(photo, 'hex'), pg_typeof(id) FROM d.t", "(00ff,d.n)")
	expectError(t, f.try(insert(v2, "2|00|longer")), "too long for its column of type character varying(3)")
	f.reopen()

	f.copyIn(counted, "1|7|1|2")
	f.send(update(counted, "1|7|1|2", "2|7|1|2"))
	expectError(t, f.try(update(counted, "2|7|1|2", "2|8|1|2")), `ALTER COLUMN "n" SET GENERATED BY DEFAULT`)
	f.reopen()
	f.send(ddl(counted, table("counted", "id int key", "n int")))
	s.expect("SELECT * FROM d.counted", "(2,7)")

	narrow := table("grows", "id int key", "n int")
	f.copyIn(narrow, "1|2")
	wide := table("grows", "id bigint unsigned key", "n decimal 14.2")
	f.send(ddl(narrow, wide))
	f.send(insert(wide, "5000000000|0.25"))
	s.expect("SELECT * FROM d.grows ORDER BY id", "(1,2.00) (5000000000,0.25)")

	f.copyIn(bag, "1.5", "2.5")
	f.send(ddl(bag, finer))
	f.send(remove(finer, "1.500"))
	s.expect("SELECT * FROM d.bag", "(2.5)")
	f.expectReloads("")
	expectError(t, f.try(seen(table("late", "id int key"))), "NOT DEFERRABLE")
}

func TestChosenTypesFollowDDL(t *testing.T) {
	t.Parallel()
	s := newSite(t, pgproxy.PostgreSQL)
	var log strings.Builder
	f := s.feed(func(o *apply.Options) {
		o.Logger = slog.New(slog.NewTextHandler(&log, nil))
		o.Types = map[string]string{
			"d.t.on": "BOOLEAN", "d.t.span": "bigint", "d.t.zero": "character varying(10)", "d.u.token": "uuid", "d.bag.price": "text",
		}
	})
	v1 := table("t", "id int key")
	f.copyIn(v1, "1")
	f.send(ddl(v1, table("t", "id int key", "on bit 1 =1", "span time =00:00:01", "zero date", "day date")))
	s.expect("SELECT * FROM d.t", "(1,t,1000000,0000-00-00,)")
	f.expectReloads("")

	u, bag := table("u", "id int key"), table("bag", "price decimal 4.1")
	f.copyIn(u, "1")
	f.copyIn(bag, "1.5")
	f.send(ddl(u, table("u", "id int key", "token char 36 =")))
	f.send(ddl(bag, table("bag", "price decimal 6.3")))
	f.expectReloads("bag u")
	rig.Must(t, f.sink.Close())
	if !strings.Contains(log.String(), "column=day setting=target.zero_dates count=1") {
		t.Errorf("the zero date is not counted in:\n%s", &log)
	}
}

func TestForeignKeysAddedWhileStreaming(t *testing.T) {
	t.Parallel()
	s := newSite(t, pgproxy.PostgreSQL)
	s.exec("DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET bytea_output = escape', current_database()); END $$")
	top, mid, low := table("top", "id int key"), table("mid", "id binary 2 key", "top int"), table("low", "id int key", "mid binary 2")
	lows := &events.Reference{Child: low, Columns: []int{1}, ParentColumns: []int{0}, OnDelete: events.Cascade, OnUpdate: events.Cascade}
	mids := &events.Reference{Child: mid, Columns: []int{1}, ParentColumns: []int{0}, OnDelete: events.Cascade, Next: []*events.Reference{lows}}
	f := s.feed()
	f.copyIn(top, "1", "2")
	f.copyIn(mid, "6161|1", "6262|2")
	f.copyIn(low, "1|6161", "2|6262")
	f.send(remove(top, "1", mids))
	s.expect("SELECT id FROM d.low", "(2)")

	s.exec("ALTER TABLE d.mid ADD FOREIGN KEY (top) REFERENCES d.top ON DELETE CASCADE ON UPDATE CASCADE")
	f.send(update(top, "2", "3"))
	s.expect("SELECT top FROM d.mid", "(3)")
	f.send(update(mid, "6262|3", "6262|3"), update(low, "2|6262", "2|6262"))
	s.exec("ALTER TABLE d.low ADD FOREIGN KEY (mid) REFERENCES d.mid ON UPDATE CASCADE")
	f.send(update(mid, "6262|3", "6363|3", lows))
	s.expect("SELECT encode(mid, 'hex') FROM d.low", "(6363)")

	f.send(mark(events.Truncate, low))
	f.expectReloads("")
	f.send(mark(events.Truncate, top))
	f.expectReloads("mid")
	f.send(ddl(mid, nil, top, nil))
	s.expect(tablesSQL, "(d,low)")
}

func TestValuesThatTheTargetCannotHold(t *testing.T) {
	t.Parallel()
	s := newSite(t, pgproxy.DSQL)
	item := table("item", "day date key", "at datetime", "note text", "doc json null")
	f := s.feed()
	f.copyIn(item, `2020-01-01|0000-00-00 00:00:00|a|"\\u0000"`, "2020-01-02|~|b|~")
	for row, want := range map[string]string{
		"2020-02-30|~|c|~": "a key cannot be NULL", "2020-01-03|2020-02-30 00:00:00|c|~": "target.invalid_dates",
		"2020-01-03|~|c\x00|~": "target.nul", `2020-01-03|~|c|"\u0000"`: "target.nul",
		"2020-01-03|~|" + strings.Repeat("x", 1<<20+1) + "|~": "target.oversized",
	} {
		expectError(t, f.try(insert(item, row)), want, "d.item", "binlog.000007:4711")
		f.reopen()
	}
	rig.Must(t, f.sink.Close())
	log := filepath.Join(t.TempDir(), "applied")
	f = s.feed(func(o *apply.Options) { o.NUL, o.IgnoreDeletes, o.ApplyLog = "replace", true, log })
	f.send(insert(item, "2020-01-03|~|c\x00|\"\\u0000\""), remove(item, "2020-01-01|?|?|?"))
	f.send(mark(events.Truncate, item))
	f.send(mark(events.ReloadStart, item), mark(events.CopyEnd, item))
	s.expect("SELECT at, note, doc #>> '{}' FROM d.item ORDER BY day", "(,a,\"\\\\u0000\") (,b,) (,c\uFFFD,\uFFFD)")
	lines, err := os.ReadFile(log)
	rig.Must(t, err)
	const want = `{"table":"d.item","operation":"insert","key":{"day":"2020-01-03"},"outcome":"applied","position":"binlog.000007:4711"}
{"table":"d.item","operation":"delete","key":{"day":"2020-01-01"},"outcome":"ignored","position":"binlog.000007:4711"}
`
	if string(lines) != want {
		t.Fatalf("the apply log holds\n%swant\n%s", lines, want)
	}
}

func TestDeadLetters(t *testing.T) {
	onEachEngine(t, func(t *testing.T, s *site) {
		s.exec("CREATE SCHEMA d; CREATE TABLE d.item (id int PRIMARY KEY, n int CONSTRAINT small CHECK (n < 1000), note text)")
		item := table("item", "id int key", "n int", "note text")
		f := s.feed(func(o *apply.Options) { o.DeadLetters, o.MaxDeadLetters = true, 5 })
		changes := many(300, func(i int) events.Change { return insert(item, fmt.Sprintf("%d|1|a", i)) })
		changes[9], changes[19], changes[29] = insert(item, "10|1000|a"), insert(item, "20|2000|a"), insert(item, "30|1|\x00")
		f.send(append(changes, insert(item, "400|4000|a"), remove(item, "400|4000|a"))...)
		s.expect("SELECT count(*) FROM d.item", "(297)")
		f.reopen()
		f.send(update(item, "10|1000|a", "10|5|newer"), update(item, "20|?|?", "20|?|patched"))
		s.expect("SELECT count(*) FROM _replicant.dead_letters", "(3)")
		expectError(t, f.try(many(3, func(i int) events.Change { return insert(item, fmt.Sprintf("-%d|5000|a", i)) })...), "target.max_dead_letters")
		f.reopen()

		retry := func() (refused int) {
			rig.Must(t, f.sink.RetryDeadLetters(t.Context(), func(_ int64, err error) {
				if err != nil {
					refused++
				}
			}))
			return refused
		}
		before := retry()
		s.exec("ALTER TABLE d.item DROP CONSTRAINT small")
		if after := retry(); before != 3 || after != 1 {
			t.Fatalf("%d letters were refused before the repair and %d after, want 3 and 1", before, after)
		}
		f.send(update(item, "20|?|?", "20|7|?"))
		s.expect("SELECT * FROM d.item WHERE id IN (10, 20, 30, 400) ORDER BY id", "(10,5,newer) (20,7,patched)")
	})
}

func TestParallelWriters(t *testing.T) {
	onEachEngine(t, func(_ *testing.T, s *site) {
		item, ledger := table("item", "id int key", "n int"), table("ledger", "n int")
		f := s.feed(func(o *apply.Options) { o.Writers = 4 })
		f.copyIn(item)
		f.copyIn(ledger)
		s.proxy.InjectConflicts(7)
		s.proxy.LoseCommitReplies(23)
		for round := range 10 {
			f.send(append(many(400, func(i int) events.Change {
				return update(item, fmt.Sprintf("%d|0", i%300), fmt.Sprintf("%d|%d", i%300, round))
			}), insert(ledger, "1"), remove(item, "0|0"))...)
		}
		s.expect("SELECT count(*), min(n), (SELECT count(*) FROM d.ledger) FROM d.item", "(299,9,10)")
		s.expect("SELECT count(committed_at) FROM _replicant.writers", "(4)")
	})
}

func TestParallelRoundEndsBeforeItsSerialPartIsTooLarge(t *testing.T) {
	t.Parallel()
	s := newSite(t, pgproxy.DSQL)
	item, ledger := table("item", "id int key", "note text"), table("ledger", "n int")
	f := s.feed(func(o *apply.Options) { o.Writers, o.DeadLetters = 4, true })
	f.copyIn(item)
	f.copyIn(ledger)
	for batch := range 8 {
		changes := append(many(400, func(i int) events.Change { return insert(item, fmt.Sprintf("%d|a", batch*400+i)) }),
			many(450, func(int) events.Change { return insert(ledger, "1") })...)
		if batch == 7 {
			changes = append(changes, insert(item, "0|\x00"))
		}
		rig.Must(t, f.sink.Write(t.Context(), &events.Batch{Changes: changes, Checkpoint: offsets.Checkpoint{"batches": strconv.Itoa(batch + 1)}}))
	}
	s.expect("SELECT value, (SELECT count(*) FROM d.ledger) FROM _replicant.checkpoints WHERE entry = 'batches'", "(6,2700)")
	rig.Must(t, f.sink.Commit(t.Context(), nil))
	s.expect("SELECT count(*), (SELECT count(*) FROM d.ledger), (SELECT count(*) FROM _replicant.dead_letters) FROM d.item", "(3200,3600,1)")
}
