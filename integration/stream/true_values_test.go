package stream

import (
	"testing"
)

func TestADateThatTheCalendarLacksStops(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ settings, date, want string }{
		"debezium":   {"format = 'debezium'", "1985-00-00", `"after":{"id":1,"born":null}`},
		"changefeed": {"format = 'changefeed'", "2023-02-30", `"after":{"id":1,"born":null}`},
		"connector":  {connectorFile, "1985-03-00", `"after":{"id":1,"born":null}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShaped(t, "CREATE TABLE t (id INT PRIMARY KEY, born DATE NOT NULL)")
			s.run(c.settings)
			s.Script(t, "SET sql_mode = 'ALLOW_INVALID_DATES'; INSERT INTO t VALUES (1, '"+c.date+"')")
			s.refuses("run", c.settings, "born", "REPLICANT_INVALID_DATES=null")
			requireParts(t, s.run(c.settings, "REPLICANT_INVALID_DATES=null"), c.want)
		})
	}
}

func TestTheZeroDate(t *testing.T) {
	t.Parallel()
	s := newShaped(t, "CREATE TABLE rate (valid_to DATE NOT NULL DEFAULT '2020-01-01' PRIMARY KEY, paid DATETIME NOT NULL)")
	streams := []struct{ dir, settings, want string }{
		{t.TempDir(), "format = 'debezium'", `"key":{"valid_to":-2147472691},"value":{"before":null,"after":{"valid_to":-2147472691,"paid":null}`},
		{t.TempDir(), "types.time = 'isostring'", `"after":{"valid_to":"-infinity","paid":null}`},
		{t.TempDir(), connectorFile, `"after":{"valid_to":-2147472691,"paid":0}`},
		{t.TempDir(), "format = 'changefeed'", `"after":{"valid_to":"-infinity","paid":null},"before":null,"key":["-infinity"]`},
		{t.TempDir(), "format = 'recordbus'", `[["0000-00-00","0000-00-00 00:00:00"]]`},
	}
	for _, stream := range streams {
		s.dir = stream.dir
		s.run(stream.settings)
	}
	s.Script(t, "SET sql_mode = ''; INSERT INTO rate VALUES (0, 0)")
	for _, stream := range streams {
		s.dir = stream.dir
		requireParts(t, s.run(stream.settings), stream.want)
	}
}

func TestAConnectorFileFalsifiesOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	const unwrap = "transforms=u\ntransforms.u.type=ExtractNewRecordState\ntransforms.u.delete.tombstone.handling.mode=rewrite\n"
	const base = connectorFile + "message.key.columns=DB.t:n\n"
	s := newShaped(t, "CREATE TABLE t (n INT DEFAULT 7); INSERT INTO t VALUES (NULL)")
	for more, want := range map[string]string{
		"": `"key":{"n":null},"value":{"before":null,"after":{"n":null}`,
		"key.converter.replace.null.with.default=true":   `"key":{"n":7},"value":{"before":null,"after":{"n":null}`,
		"value.converter.replace.null.with.default=true": `"key":{"n":null},"value":{"before":null,"after":{"n":7}`,
		unwrap: `"value":{"n":null,`,
		unwrap + "transforms.u.replace.null.with.default=true": `"value":{"n":7,`,
	} {
		s.dir = t.TempDir()
		requireParts(t, s.run(base+more), want)
	}

	s.dir = t.TempDir()
	s.run(base)
	s.Script(t, "CREATE TABLE flag (id INT PRIMARY KEY, b BOOLEAN); INSERT INTO flag VALUES (1, 1), (2, 2)")
	s.requireRows(s.run(base), "flag", `{"id":1} {"id":1,"b":true}`, `{"id":2} {"id":2,"b":2}`)
	s.Exec(t, "INSERT INTO flag VALUES (3, 1)")
	s.requireRows(s.run(base), "flag", `{"id":3} {"id":3,"b":1}`)
}
